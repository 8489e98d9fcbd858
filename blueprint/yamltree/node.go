// Package yamltree reads YAML 1.1, as Cloudify does, into values that remember
// where they were written.
//
// Aliases and merge keys are resolved, and whatever passes a limit on size,
// depth or alias expansion is refused.
package yamltree

import (
	"fmt"
	"iter"

	"github.com/terrace/terrace/blueprint/value"
)

// The limits on one file.
const (
	MaxBytes = 16 << 20
	MaxDepth = 100
	// MaxExpansion bounds the total [Weight] that aliases repeat.
	MaxExpansion = 64 << 20
)

// Pos is a place in a file. Lines and columns count characters from 1.
type Pos struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// String returns FILE:LINE:COLUMN, or only the file if there is no line.
func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is the reason why a file cannot be read.
type Error struct {
	Pos           Pos
	Message, Hint string
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Message }

// Document is one file.
type Document struct {
	Root *Node
	// Repeated lists the keys that replaced an earlier one of the same map.
	Repeated []*Node
	// Surprises lists the unquoted scalars whose value is far from what they spell.
	Surprises []Surprise
}

// Surprise is an octal or base-60 number, a number such as 1.10, or a key such as on.
type Surprise struct {
	*Node
	Written string
}

// Node is a value with its position. The methods of a nil Node treat it as null.
type Node struct {
	Pos   Pos
	Value value.Value
	// Members holds a list's items or a map's values. Keys holds a map's keys,
	// which may be any scalar; Value spells them as JSON does.
	Members, Keys []*Node

	weight, height int
}

// Kind returns the shape of the value.
func (n *Node) Kind() value.Kind {
	if n == nil {
		return value.KindNull
	}
	return n.Value.Kind()
}

// IsNull reports whether the node is null or absent.
func (n *Node) IsNull() bool { return n.Kind() == value.KindNull }

// Data returns the value.
func (n *Node) Data() value.Value {
	if n == nil {
		return value.Null()
	}
	return n.Value
}

// Text returns a string, and "" for another kind.
func (n *Node) Text() string {
	if n.Kind() != value.KindString {
		return ""
	}
	return n.Value.Text()
}

// Name returns the text that the node has as a key.
func (n *Node) Name() string {
	if n.IsNull() {
		return "null"
	}
	return n.Value.Text()
}

// Get follows keys through maps, searching each in order. It returns nil if one is absent.
func (n *Node) Get(keys ...string) *Node {
	for _, name := range keys {
		var found *Node
		for key, member := range n.Entries() {
			if key.Name() == name {
				found = member
				break
			}
		}
		n = found
	}
	return n
}

// Entries yields a map's keys and values, and nothing for another kind.
func (n *Node) Entries() iter.Seq2[*Node, *Node] {
	return func(yield func(*Node, *Node) bool) {
		if n == nil {
			return
		}
		for at, key := range n.Keys {
			if !yield(key, n.Members[at]) {
				return
			}
		}
	}
}

// Items returns a list's items, and nothing for another kind.
func (n *Node) Items() []*Node {
	if n.Kind() != value.KindList {
		return nil
	}
	return n.Members
}

// Weight estimates the bytes of one value with this text, less any members.
func Weight(text string) int {
	const overhead = 16
	return overhead + len(text)
}
