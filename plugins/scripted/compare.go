package scripted

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/crud"
)

// compare says how today's settings differ from the record.
func (n *node) compare() (d crud.Difference, reasons []string) {
	was, is := n.record.Settings, n.today.Settings
	for _, key := range value.Merge(was, is).Keys() {
		changed := changedParts(key, was.Get(key), is.Get(key))
		switch {
		case len(changed) == 0:
		case key == triggersKey:
			d.Forced = true
		case n.today.Type != MultiverseType && slices.Contains(n.today.scriptKeys(), key):
			d.Scripts, d.Read = true, d.Read || !same(was.Get(key, "read"), is.Get(key, "read"))
		default:
			d.Inputs = true
		}
		for _, name := range changed {
			reasons = append(reasons, name+" changes")
		}
	}
	return d, reasons
}

func same(a, b value.Value) bool { return a.Equal(b) || a.IsEmpty() && b.IsEmpty() }

func changedParts(key string, was, is value.Value) (names []string) {
	switch {
	case key == dataKey && !was.Equal(is):
		return []string{key}
	case same(was, is):
		return nil
	case was.Kind() != value.KindMap && is.Kind() != value.KindMap || is.IsUnknown():
		return []string{key}
	}
	for _, name := range value.Merge(was, is).Keys() {
		// A variable that is empty differs from one that is not set; a script does not.
		if a, b := was.Get(name), is.Get(name); !a.Equal(b) && (key != commandsKey || !same(a, b)) {
			names = append(names, key+"."+name)
		}
	}
	return names
}

// compareFiles counts a file of the blueprint as part of each script that names it.
func (n *node) compareFiles(d *crud.Difference) (reasons []string, err error) {
	if n.record.Tree == n.today.Tree {
		return nil, nil
	}
	was, err := n.tree(n.record.Tree)
	if err != nil {
		return nil, err
	}
	is, err := n.tree(n.today.Tree)
	for event, names := range n.today.namedFiles() {
		for _, name := range names {
			before, _ := was.Lookup(name)
			if after, _ := is.Lookup(name); before.Digest != after.Digest {
				d.Scripts, d.Read = true, d.Read || event == "read"
				reasons = append(reasons, "file "+name+" changes")
			}
		}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons), err
}

// namedFiles returns, by event, each word of a script as a path in the blueprint.
func (d definition) namedFiles() map[string][]string {
	if d.Type == MultiverseType {
		return map[string][]string{"read": {path.Clean(d.Settings.Get(scriptKey).Text())}}
	}
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`;&|<>()=", r) }
	names := map[string][]string{}
	for event, script := range d.Settings.Get(commandsKey).Entries() {
		for word := range strings.FieldsFuncSeq(script.Text(), separates) {
			names[event] = append(names[event], path.Join(d.Settings.Get(directoryKey).Text(), word))
		}
	}
	return names
}

// drifted reports whether what read found calls for a repair.
func (r record) drifted(found *crud.Result) bool {
	if r.Type != MultiverseType {
		return !maps.Equal(r.Result.Strings, found.Strings)
	}
	// Such a result may move freely, unless it leaves a value that data asks for.
	asked, _ := value.ParseJSON([]byte(r.data())) // other data asks for nothing
	was, is := typed(r.Result), typed(found)
	for key, wanted := range asked.Entries() {
		agrees := func(v value.Value) bool { return v.Equal(wanted) || v.Text() != "" && v.Text() == wanted.Text() }
		before, had := was.Lookup(key)
		if now, has := is.Lookup(key); has && !agrees(now) && (!had || !now.Equal(before)) {
			return true
		}
	}
	return false
}
