// Package value holds users' values: inputs, properties and outputs.
//
// A [Value] is immutable. Numbers keep their exact digits, and 2 differs from
// 2.0. Maps keep their order. Any part may be unknown, as in a preview, or
// sensitive; a part taken out of a sensitive value is sensitive too.
package value

import (
	"iter"
	"slices"
)

// Kind is the shape of a value.
type Kind uint8

// The kinds. The zero [Value] is null.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindString
	KindList
	KindMap
	KindUnknown
)

// String names the kind as a blueprint's author would.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "integer", "float", "string", "list", "map", "unknown"}[k]
}

// Value is one user value. Compare values with [Value.Equal].
type Value struct {
	kind      Kind
	sensitive bool
	text      string // a string, a number's digits, or "true" or "false"
	members   *members
}

// members are the items of a list or, with keys, of a map.
type members struct {
	items []Value
	keys  []string
	index map[string]int // only for maps too large to search
}

const largestSearchedMap = 8

// Entry is one key of a map with its value.
type Entry struct {
	Key   string
	Value Value
}

// Null returns the null value.
func Null() Value { return Value{} }

// Unknown returns a value that only an apply can determine.
func Unknown() Value { return Value{kind: KindUnknown} }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, text: "true"}
	}
	return Value{kind: KindBool, text: "false"}
}

// String returns a string.
func String(s string) Value { return Value{kind: KindString, text: s} }

// List returns a list. It keeps items, which the caller must not change.
func List(items ...Value) Value { return Value{kind: KindList, members: &members{items: items}} }

// Strings returns a list of strings.
func Strings(texts ...string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = String(text)
	}
	return List(items...)
}

// Map returns a map. A repeated key keeps its first place and its last value.
func Map(entries ...Entry) Value {
	m := &members{keys: make([]string, 0, len(entries)), items: make([]Value, 0, len(entries))}
	if len(entries) > largestSearchedMap {
		m.index = make(map[string]int, len(entries))
	}
	for _, entry := range entries {
		if at, ok := m.find(entry.Key); ok {
			m.items[at] = entry.Value
			continue
		}
		if m.index != nil {
			m.index[entry.Key] = len(m.keys)
		}
		m.keys = append(m.keys, entry.Key)
		m.items = append(m.items, entry.Value)
	}
	return Value{kind: KindMap, members: m}
}

func (m *members) find(key string) (int, bool) {
	if m.index != nil {
		at, ok := m.index[key]
		return at, ok
	}
	at := slices.Index(m.keys, key)
	return at, at >= 0
}

// Kind returns the value's shape.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// IsUnknown reports whether v as a whole is unknown.
func (v Value) IsUnknown() bool { return v.kind == KindUnknown }

// IsTrue reports whether v is the boolean true.
func (v Value) IsTrue() bool { return v.kind == KindBool && v.text == "true" }

// IsEmpty reports whether v is null, or a string, list or map of length zero.
func (v Value) IsEmpty() bool {
	return v.kind != KindUnknown && v.text == "" && v.Len() == 0
}

// Text returns a string as it is, a number's digits, or "true" or "false".
// Other kinds give "". The result is never masked.
func (v Value) Text() string { return v.text }

// Len counts the members of a list or map.
func (v Value) Len() int {
	if v.members == nil {
		return 0
	}
	return len(v.members.items)
}

func (v Value) member(at int) Value {
	return v.members.items[at].SensitiveIf(v.sensitive)
}

// Index returns a list's item, counting from the end if at is negative.
func (v Value) Index(at int) (Value, bool) {
	if at < 0 {
		at += v.Len()
	}
	if v.kind != KindList || at < 0 || at >= v.Len() {
		return Value{}, false
	}
	return v.member(at), true
}

// Items returns a list's items, and nothing for another kind.
func (v Value) Items() []Value {
	if v.kind != KindList {
		return nil
	}
	items := make([]Value, v.Len())
	for at := range items {
		items[at] = v.member(at)
	}
	return items
}

// Texts returns the [Value.Text] of each item of a list.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range v.Items() {
		texts = append(texts, item.text)
	}
	return texts
}

// Lookup returns a map's value for key, and whether it has one.
func (v Value) Lookup(key string) (Value, bool) {
	if v.kind != KindMap {
		return Value{}, false
	}
	at, ok := v.members.find(key)
	if !ok {
		return Value{}, false
	}
	return v.member(at), true
}

// Get follows keys through nested maps. A missing step gives null, and a step
// into an unknown value is unknown.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		if v.kind == KindUnknown {
			break
		}
		v, _ = v.Lookup(key)
	}
	return v
}

// Keys returns a map's keys in order.
func (v Value) Keys() []string {
	if v.kind != KindMap {
		return nil
	}
	return slices.Clone(v.members.keys)
}

// Entries yields a map's keys and values in order, and nothing for another kind.
func (v Value) Entries() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.kind != KindMap {
			return
		}
		for at, key := range v.members.keys {
			if !yield(key, v.member(at)) {
				return
			}
		}
	}
}

// Merge lays maps over each other by top-level key; the last wins. Null counts as empty.
func Merge(maps ...Value) Value {
	var entries []Entry
	for _, m := range maps {
		for key, item := range m.Entries() {
			entries = append(entries, Entry{key, item})
		}
	}
	return Map(entries...)
}

// With returns the map v with key set. Null counts as an empty map.
func (v Value) With(key string, item Value) Value { return Merge(v, Map(Entry{key, item})) }

// Without returns the map v less the given keys.
func (v Value) Without(keys ...string) Value {
	var entries []Entry
	for key, item := range v.Entries() {
		if !slices.Contains(keys, key) {
			entries = append(entries, Entry{key, item})
		}
	}
	return Map(entries...)
}

// Equal reports whether two values hold the same data, whatever their
// sensitivity and the order of their keys. Unknown equals only unknown.
func (v Value) Equal(other Value) bool {
	if v.kind != other.kind || v.Len() != other.Len() {
		return false
	}
	if v.members == nil {
		return v.text == other.text || v.kind == KindFloat && sameFloat(v.text, other.text)
	}
	if v.members == other.members {
		return true
	}
	if v.kind == KindList {
		return slices.EqualFunc(v.members.items, other.members.items, Value.Equal)
	}
	for key, item := range v.Entries() {
		if theirs, ok := other.Lookup(key); !ok || !item.Equal(theirs) {
			return false
		}
	}
	return true
}

// HasUnknown reports whether any part of v is unknown.
func (v Value) HasUnknown() bool { return v.contains(Value.IsUnknown) }

func (v Value) contains(match func(Value) bool) bool {
	return match(v) || v.members != nil &&
		slices.ContainsFunc(v.members.items, func(item Value) bool { return item.contains(match) })
}

// Transform returns v with change applied to every part, members before the
// list or map that holds them.
func (v Value) Transform(change func(Value) Value) Value {
	if v.members != nil {
		changed := *v.members
		changed.items = make([]Value, v.Len())
		for at := range changed.items {
			changed.items[at] = v.member(at).Transform(change)
		}
		v.members = &changed
	}
	return change(v)
}
