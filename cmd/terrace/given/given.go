// Package given reads the values of -i and -p, and files of settings.
package given

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

const forms = "give a file, a directory, NAME=VALUE pairs joined by semicolons, or a YAML or JSON map"

// inline stands for the file of text that is itself the argument.
const inline = "(argument)"

// Read takes each argument as the first that fits of: an existing file or
// directory, a map in braces, NAME=TEXT pairs, a wildcard, and YAML text. A
// later top-level key replaces an earlier one. Since values may be secret, the
// error, which is [blueprint.Diagnostics], shows positions but no text.
func Read(arguments []string) (blueprint.Given, error) {
	r := readAll(arguments)
	if r.problems != nil {
		return blueprint.Given{}, r.problems
	}
	if r.entries == nil {
		return blueprint.Given{}, nil
	}
	values := value.Map(r.entries...)
	return blueprint.Given{Values: values, Pairs: slices.DeleteFunc(values.Keys(), func(name string) bool { return !r.paired[name] })}, nil
}

// Locate returns where the arguments last give a name. The position is empty unless that is in a file.
func Locate(arguments []string, name string) (_ blueprint.Pos, found bool) {
	pos, found := readAll(arguments).places[name]
	if pos.File == inline {
		pos = blueprint.Pos{}
	}
	return pos, found
}

func readAll(arguments []string) *reader {
	r := &reader{paired: map[string]bool{}, places: map[string]blueprint.Pos{}}
	for _, argument := range arguments {
		r.argument(argument)
	}
	return r
}

// File reads one YAML file into nodes that know their positions. Its error is [blueprint.Diagnostics].
func File(name string) (*yamltree.Node, error) {
	var r reader
	data, err := yamltree.ReadFile(os.Open(name))
	var text string
	var doc *yamltree.Document
	if err == nil {
		text, err = yamltree.Decode(name, data)
	}
	if err == nil {
		doc, err = yamltree.Parse(name, text)
	}
	if err != nil {
		r.refuse(err)
		return nil, r.problems
	}
	for _, key := range doc.Repeated {
		r.fail(key.Pos, "the key "+key.Value.String()+" is repeated", "remove one of them")
	}
	// An account's id with a leading zero must not become another number.
	for _, s := range doc.Surprises {
		if s.Kind() == value.KindInt {
			r.fail(s.Pos, "YAML reads "+s.Written+" as "+s.Value.String(), "put it in quotes, or write "+s.Value.String())
		}
	}
	if r.problems != nil {
		return nil, r.problems
	}
	return doc.Root, nil
}

type reader struct {
	entries []value.Entry
	// paired says whether a name's last value came as a pair.
	paired   map[string]bool
	places   map[string]blueprint.Pos
	problems blueprint.Diagnostics
}

func (r *reader) fail(pos blueprint.Pos, message, hint string) {
	r.problems = append(r.problems, blueprint.Diagnostic{Pos: pos, Severity: blueprint.SeverityError, Message: message, Hint: hint})
}

func (r *reader) refuse(err error) {
	if located, ok := errors.AsType[*yamltree.Error](err); ok {
		r.fail(located.Pos, located.Message, located.Hint)
	} else {
		r.fail(blueprint.Pos{}, err.Error(), "")
	}
}

func (r *reader) add(values value.Value, file string, paired bool) {
	for name, v := range values.Entries() {
		r.entries, r.paired[name] = append(r.entries, value.Entry{Key: name, Value: v}), paired
		r.places[name] = blueprint.Pos{File: file}
	}
}

func (r *reader) argument(argument string) {
	_, err := os.Lstat(argument)
	switch {
	case err == nil:
		r.path(argument)
	case strings.HasPrefix(strings.TrimSpace(argument), "{"):
		r.text(inline, []byte(argument))
	case isPair(argument):
		r.pairs(argument)
	default:
		matches, _ := filepath.Glob(argument) // a malformed pattern is just not one
		for _, match := range matches {
			r.path(match)
		}
		if matches == nil && strings.ContainsAny(argument, ":\n") || strings.TrimSpace(argument) == "" {
			r.text(inline, []byte(argument))
		} else if matches == nil {
			r.fail(blueprint.Pos{}, fmt.Sprintf("cannot read %q: %v", argument, errors.Unwrap(err)), forms)
		}
	}
}

func (r *reader) path(name string) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		r.directory(name)
	} else {
		r.file(name)
	}
}

// isPair tells NAME=TEXT from YAML text that has an equals sign in a value.
func isPair(text string) bool {
	name, _, found := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	return found && name != "" && !strings.Contains(name, ": ") && !strings.Contains(name, "\n")
}

func (r *reader) pairs(argument string) {
	var previous string
	for part := range strings.SplitSeq(argument, ";") {
		name, text, found := strings.Cut(part, "=")
		switch name = strings.TrimSpace(name); {
		case found && name != "":
			previous = name
			r.add(value.Map().With(name, value.String(strings.TrimSpace(text))), inline, true)
		case found || name != "":
			r.fail(blueprint.Pos{}, fmt.Sprintf("what follows the semicolon after %q is not NAME=VALUE", previous),
				`a value that holds a semicolon needs a file or a map, as in '{name: "a;b"}'`)
			return
		}
	}
}

// directory reads the files in name order, less hidden ones such as an editor's.
func (r *reader) directory(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.refuse(err)
	}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(name); !strings.HasPrefix(entry.Name(), ".") && (err != nil || !info.IsDir()) {
			r.file(name)
		}
	}
}

func (r *reader) file(name string) {
	data, err := yamltree.ReadFile(os.Open(name))
	if err != nil {
		r.refuse(err)
		return
	}
	r.text(name, data)
}

func (r *reader) text(name string, data []byte) {
	values, doc, err := parse(name, data)
	if err != nil {
		r.refuse(err)
	} else if !values.IsNull() && values.Kind() != value.KindMap {
		r.fail(blueprint.Pos{File: name}, "this must be a map of names to values, but its kind is "+values.Kind().String(), "write NAME: VALUE, with a space after the colon")
	}
	if r.add(values, name, false); doc == nil {
		return
	}
	for key := range doc.Root.Entries() {
		r.places[key.Name()] = key.Pos
	}
	// An account's id must not become another number. One such as 1.10 has kept its digits, for its declared type to decide.
	for _, s := range doc.Surprises {
		if s.Value.IsNumber() && s.Value.Text() != s.Written {
			r.fail(s.Pos, "YAML reads a number with a leading zero or a colon as another, such as 83 for 0123", "put it in quotes, or write the number plainly")
		}
	}
}

// parse tries JSON first, since YAML 1.1 takes a number such as 1e3 for a string. JSON has no document.
func parse(name string, data []byte) (value.Value, *yamltree.Document, error) {
	text, err := yamltree.Decode(name, data)
	if err != nil {
		return value.Null(), nil, err
	}
	if values, err := value.ParseJSON([]byte(text)); err == nil {
		return values, nil, nil
	}
	doc, err := yamltree.ParseGiven(name, text)
	if err != nil {
		return value.Null(), nil, err
	}
	return doc.Root.Value, doc, nil
}
