package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// UnknownText stands in for an unknown value wherever one is shown.
const UnknownText = "(known after apply)"

// The stored form wraps what JSON cannot say in a map with one of these keys.
// A user's own key that starts with the escape gets a second one.
const (
	escape       = "\x00"
	sensitiveKey = escape + "sensitive"
	unknownKey   = escape + "unknown"
	floatKey     = escape + "float"
)

// maxDepth is the limit of encoding/json, which its tokenizer does not apply.
const maxDepth = 10000

// JSON returns v as plain JSON, sensitive parts in clear. What JSON cannot
// spell (unknown, inf, nan) becomes a string.
func (v Value) JSON() []byte { return encode(v, false) }

// ParseJSON reads plain JSON, keeping every digit and the order of keys.
func ParseJSON(data []byte) (Value, error) { return decode(data, false) }

// Of returns a result as its JSON has it.
func Of[T any](result T) (Value, error) {
	text, err := json.Marshal(result)
	if err != nil {
		return Null(), err
	}
	return ParseJSON(text)
}

// MarshalJSON writes the stored form, which keeps marks and so holds sensitive
// parts in clear. After [Value.Masked] or [Value.Revealed], a known value's
// stored form is its plain JSON.
func (v Value) MarshalJSON() ([]byte, error) { return encode(v, true), nil }

// UnmarshalJSON reads what [Value.MarshalJSON] wrote.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = decode(data, true)
	return err
}

type encoder struct {
	out    bytes.Buffer
	quoter *json.Encoder
	stored bool
}

func encode(v Value, stored bool) []byte {
	e := &encoder{stored: stored}
	e.quoter = json.NewEncoder(&e.out)
	e.quoter.SetEscapeHTML(false)
	e.value(v)
	return e.out.Bytes()
}

func (e *encoder) quote(text string) {
	_ = e.quoter.Encode(text) // a string always encodes, and a buffer takes it
	e.out.Truncate(e.out.Len() - len("\n"))
}

func (e *encoder) wrap(key string, inner Value) {
	e.out.WriteByte('{')
	e.quote(key)
	e.out.WriteByte(':')
	e.value(inner)
	e.out.WriteByte('}')
}

func (e *encoder) value(v Value) {
	infinite := v.kind == KindFloat && !v.isFinite()
	switch {
	case e.stored && v.sensitive:
		v.sensitive = false
		e.wrap(sensitiveKey, v)
	case e.stored && v.kind == KindUnknown:
		e.wrap(unknownKey, Null())
	case e.stored && infinite:
		e.wrap(floatKey, String(v.text))
	case v.kind == KindUnknown:
		e.quote(UnknownText)
	case v.kind == KindNull:
		e.out.WriteString("null")
	case v.kind == KindString || infinite:
		e.quote(v.text)
	case v.kind == KindList:
		e.members('[', v.members, ']')
	case v.kind == KindMap:
		e.members('{', v.members, '}')
	default:
		e.out.WriteString(v.text)
	}
}

func (e *encoder) members(opening byte, m *members, closing byte) {
	e.out.WriteByte(opening)
	for at, item := range m.items {
		if at > 0 {
			e.out.WriteByte(',')
		}
		if m.keys != nil {
			key := m.keys[at]
			if e.stored && strings.HasPrefix(key, escape) {
				key = escape + key
			}
			e.quote(key)
			e.out.WriteByte(':')
		}
		e.value(item)
	}
	e.out.WriteByte(closing)
}

type decoder struct {
	tokens *json.Decoder
	stored bool
}

func decode(data []byte, stored bool) (Value, error) {
	d := decoder{tokens: json.NewDecoder(bytes.NewReader(data)), stored: stored}
	d.tokens.UseNumber()
	v, err := d.value(0)
	if errors.Is(err, io.EOF) {
		return Value{}, errors.New("unexpected end of JSON")
	}
	if err != nil {
		return Value{}, err
	}
	if _, err := d.tokens.Token(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("text follows the JSON value")
	}
	return v, nil
}

func (d decoder) value(depth int) (Value, error) {
	if depth > maxDepth {
		return Value{}, fmt.Errorf("JSON is nested more than %d deep", maxDepth)
	}
	token, err := d.tokens.Token()
	switch token := token.(type) {
	case bool:
		return Bool(token), nil
	case json.Number:
		return number(string(token)), nil
	case string:
		return String(token), nil
	case json.Delim:
		if token == '[' {
			return d.list(depth)
		}
		return d.object(depth)
	}
	return Null(), err
}

func (d decoder) list(depth int) (Value, error) {
	var items []Value
	for d.tokens.More() {
		item, err := d.value(depth + 1)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	_, err := d.tokens.Token()
	return List(items...), err
}

func (d decoder) object(depth int) (Value, error) {
	var entries []Entry
	for d.tokens.More() {
		key, err := d.value(depth + 1)
		if err != nil {
			return Value{}, err
		}
		item, err := d.value(depth + 1)
		if err != nil {
			return Value{}, err
		}
		entries = append(entries, Entry{key.text, item})
	}
	if _, err := d.tokens.Token(); err != nil {
		return Value{}, err
	}
	if d.stored {
		return unwrap(entries), nil
	}
	return Map(entries...), nil
}

func unwrap(entries []Entry) Value {
	for at, entry := range entries {
		switch entry.Key {
		case sensitiveKey:
			return entry.Value.Sensitive()
		case unknownKey:
			return Unknown()
		case floatKey:
			return Value{kind: KindFloat, text: entry.Value.text}
		}
		entries[at].Key = strings.TrimPrefix(entry.Key, escape)
	}
	return Map(entries...)
}
