package crud

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// Result is what a script has said of its resource. Its JSON is a stored format.
type Result struct {
	ID string `json:"id"`
	// Object is the JSON object as it was printed, less line breaks.
	Object string `json:"object"`
	// Strings holds the object's members, each flattened to a string.
	Strings map[string]string `json:"strings"`
}

// Empty returns the result of a resource that nothing is known of.
func Empty() *Result { return &Result{Object: "{}", Strings: map[string]string{}} }

// flatten reads a valid JSON object.
func flatten(object []byte) (*Result, error) {
	object = bytes.ToValidUTF8(object, []byte("\uFFFD"))
	var members map[string]json.RawMessage
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, err
	}
	result := &Result{Object: string(object), Strings: make(map[string]string, len(members))}
	for key, member := range members {
		result.Strings[key] = flattenMember(member)
	}
	return result, nil
}

// flattenMember spells a value as existing states do, or they would show drift.
func flattenMember(member json.RawMessage) string {
	text := string(member)
	switch {
	case text[0] == '"':
		_ = json.Unmarshal(member, &text) // it is valid
	case text == "null":
		return ""
	case isNumber(text) && strings.ContainsAny(text, ".eE"):
		number, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}

func isNumber(valid string) bool { return strings.IndexByte("-0123456789", valid[0]) >= 0 }

func withoutLineBreaks(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), nil) }

var errNoObject = errors.New("its output has a { but no complete JSON object; " +
	"print the result as one object, and send logs to stderr")

// finding is what a shell script's stdout holds.
type finding struct {
	// object is the result, if there is one, and last is set if nothing follows it.
	object []byte
	last   bool
	// braces is set if there is any {, and broken if one opens JSON that is not valid.
	braces, broken bool
	// nested is set if there is a whole object inside something else, such as a list.
	nested bool
}

// find takes time in proportion to the output's length.
func find(stdout []byte) finding {
	text := bytes.TrimRight(withoutLineBreaks(stdout), space)
	if object := text[openingOfLast(text):]; len(object) > 0 && json.Valid(object) {
		return finding{object: object, last: true, braces: true}
	}
	found := finding{braces: bytes.IndexByte(text, '{') >= 0}
	for at := 0; at < len(text); at++ {
		if text[at] != '{' || !startsWithAny(text[at+1:], `"}`) {
			continue
		}
		end := at + lengthOfFirst(text[at:])
		switch {
		case !json.Valid(text[at:end]):
			found.broken = true
		case endsWithAny(text[:at], "[{,:") && startsWithAny(text[end:], ",]}"):
			found.nested = true
		default:
			found.object = text[at:end]
		}
		at = end - 1
	}
	return found
}

const space = " \t\r"

func startsWithAny(text []byte, set string) bool {
	text = bytes.TrimLeft(text, space)
	return len(text) > 0 && strings.IndexByte(set, text[0]) >= 0
}

func endsWithAny(text []byte, set string) bool {
	text = bytes.TrimRight(text, space)
	return len(text) > 0 && strings.IndexByte(set, text[len(text)-1]) >= 0
}

// openingOfLast returns where the brace that ends text was opened, or len(text).
// JSON's strings can be told from behind, so no other { can begin an object that
// reaches the end, and none need be tried.
func openingOfLast(text []byte) int {
	if !bytes.HasSuffix(text, []byte("}")) {
		return len(text)
	}
	var nesting braces
	for at := len(text) - 1; at >= 0; at-- {
		escaped := text[at] == '"' && (at-len(bytes.TrimRight(text[:at], `\`)))%2 == 1
		if !escaped && nesting.balancedAfter(text[at]) {
			return at
		}
	}
	return len(text)
}

// lengthOfFirst returns the length up to the partner of the brace that begins text, or len(text).
func lengthOfFirst(text []byte) int {
	var nesting braces
	for at := 0; at < len(text); at++ {
		if nesting.quoted && text[at] == '\\' {
			at++
		} else if nesting.balancedAfter(text[at]) {
			return at + 1
		}
	}
	return len(text)
}

// braces counts those outside strings, in either direction.
type braces struct {
	depth  int
	quoted bool
}

func (b *braces) balancedAfter(c byte) bool {
	switch {
	case c == '"':
		b.quoted = !b.quoted
	case b.quoted:
	case c == '{':
		b.depth++
	case c == '}':
		b.depth--
	}
	return b.depth == 0
}
