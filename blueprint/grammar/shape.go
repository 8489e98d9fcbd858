// Package grammar says which keys a blueprint file may have, and of what kind
// their values are. The parser's first check and the JSON Schema for editors
// both come from one description.
package grammar

import (
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// Version is a version of the language. A later one has all that an earlier one has.
type Version int

// The versions.
const (
	DSL10 Version = iota
	DSL11
	DSL12
	DSL13
	DSL14
	DSL15
	Terrace10
)

// VersionNames lists the values of tosca_definitions_version, in the order of [Version].
func VersionNames() []string {
	return []string{"cloudify_dsl_1_0", "cloudify_dsl_1_1", "cloudify_dsl_1_2", "cloudify_dsl_1_3",
		"cloudify_dsl_1_4", "cloudify_dsl_1_5", "terrace_1_0"}
}

// ParseVersion reads a value of tosca_definitions_version.
func ParseVersion(name string) (Version, bool) {
	at := slices.Index(VersionNames(), name)
	return Version(at), at >= 0
}

// String returns the version as a blueprint spells it.
func (v Version) String() string { return VersionNames()[v] }

// shape is what may stand at one place. Null stands for an absent value anywhere.
type shape struct {
	// kinds is empty if anything will do.
	kinds []value.Kind
	// fields are a map's only keys. Otherwise each describes every member, if set.
	fields map[string]shape
	each   *shape
	// choices are a string's only values.
	choices []string
	// hint is the remedy for a value of another kind, and misplaced that for a key that belongs elsewhere.
	hint      string
	misplaced map[string]string
	// name is set on a shape that the JSON Schema defines once and refers to.
	name string

	// advisory marks a shape that only editors apply, since the parser checks it once inputs are known.
	advisory bool

	isRequired  bool
	first       Version
	description string
}

type fields = map[string]shape

func of(kinds ...value.Kind) shape { return shape{kinds: kinds} }

func oneOf(choices ...string) shape {
	return shape{kinds: []value.Kind{value.KindString}, choices: choices}
}

func record(f fields) shape { return shape{kinds: []value.Kind{value.KindMap}, fields: f} }

func mapOf(each shape) shape { return shape{kinds: []value.Kind{value.KindMap}, each: &each} }

func listOf(each shape) shape { return shape{kinds: []value.Kind{value.KindList}, each: &each} }

func (s shape) or(kinds ...value.Kind) shape {
	s.kinds = slices.Concat(s.kinds, kinds)
	return s
}

func (s shape) required() shape {
	s.isRequired = true
	return s
}

func (s shape) since(first Version) shape {
	s.first = first
	return s
}

func (s shape) named(name string) shape {
	s.name = name
	return s
}

func (s shape) doc(description string) shape {
	s.description = description
	return s
}

// Describe names kinds for a message, as in "a string or a map".
func Describe(kinds ...value.Kind) string {
	names := make([]string, len(kinds))
	for at, kind := range kinds {
		switch kind {
		case value.KindNull, value.KindUnknown:
			names[at] = kind.String()
		case value.KindInt:
			names[at] = "an " + kind.String()
		default:
			names[at] = "a " + kind.String()
		}
	}
	return strings.Join(names, " or ")
}
