package display

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/terrace/terrace/blueprint/value"
)

// Columns is [value.Of] for a table, which needs only some fields of each item. Going
// through the JSON of the rest would take most of the time of a long list.
func Columns[T any](items []T, names ...string) (value.Value, error) {
	fields := plainFields(reflect.TypeFor[T](), names)
	if fields == nil {
		return value.Of(items)
	}
	rows, entries := make([]value.Value, len(items)), make([]value.Entry, len(names))
	for at := range items {
		item := reflect.ValueOf(&items[at]).Elem()
		for column, name := range names {
			data, err := fieldData(item.Field(fields[column]))
			if err != nil {
				return value.Null(), err
			}
			entries[column] = value.Entry{Key: name, Value: data}
		}
		rows[at] = value.Map(entries...)
	}
	return value.List(rows...), nil
}

// plainFields returns the positions of a struct's own fields whose JSON tags are just the names, or nil if one has none.
func plainFields(item reflect.Type, names []string) []int {
	if item.Kind() != reflect.Struct || reflect.PointerTo(item).Implements(reflect.TypeFor[json.Marshaler]()) {
		return nil
	}
	var tags []string
	for field := range item.Fields() {
		tags = append(tags, field.Tag.Get("json"))
	}
	var positions []int
	for _, name := range names {
		positions = append(positions, slices.Index(tags, name))
	}
	if slices.Contains(positions, -1) {
		return nil
	}
	return positions
}

func fieldData(field reflect.Value) (value.Value, error) {
	pointer := field.Addr().Interface()
	if text, ok := pointer.(*string); ok && utf8.ValidString(*text) {
		return value.String(*text), nil
	}
	marshal := func() ([]byte, error) { return json.Marshal(pointer) }
	if own, ok := pointer.(json.Marshaler); ok {
		marshal = own.MarshalJSON
	}
	data, err := marshal()
	if err != nil {
		return value.Null(), err
	}
	if bytes.HasPrefix(data, []byte(`"`)) && !bytes.ContainsRune(data, '\\') {
		return value.String(string(bytes.Trim(data, `"`))), nil
	}
	return value.ParseJSON(data)
}
