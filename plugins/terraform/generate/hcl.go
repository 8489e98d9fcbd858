package generate

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace/terrace/blueprint/value"
)

// unknownExpression is a value of no type that Terraform cannot know while it plans.
const unknownExpression = "jsondecode(uuid())"

// Literal returns an expression whose value is exactly v.
func Literal(v value.Value) string { return expression(v, literalString) }

func expression(v value.Value, text func(value.Value) string) string {
	var parts []string
	switch v.Kind() {
	case value.KindUnknown:
		return unknownExpression
	case value.KindString:
		return text(v)
	case value.KindList:
		for _, item := range v.Items() {
			parts = append(parts, expression(item, text))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.KindMap:
		for key, item := range v.Entries() {
			parts = append(parts, literalString(value.String(key))+" = "+expression(item, text))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return string(v.JSON())
	}
}

// quote escapes all but template sequences.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case r < ' ':
			fmt.Fprintf(&quoted, `\u%04x`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// literalString hides each template sequence's brace, which unlike doubling
// its sign is right however many signs come before it.
func literalString(v value.Value) string {
	return strings.NewReplacer("${", `$\u007b`, "%{", `%\u007b`).Replace(quote(v.Text()))
}

// variableName returns the name in a text such as "var.region".
func variableName(v value.Value) (string, bool) {
	name, ok := strings.CutPrefix(v.Text(), "var.")
	return name, ok && hclsyntax.ValidIdentifier(name) && !v.IsSensitive()
}

// liveString lets an option be a reference, a template or raw HCL, as
// blueprints expect. A secret is only ever text, and so is what is not valid HCL.
func liveString(v value.Value) string {
	text := v.Text()
	if v.IsSensitive() {
		return literalString(v)
	}
	if _, ok := variableName(v); ok {
		return text
	}
	var candidates []string
	switch {
	case strings.HasPrefix(text, "<<"):
		candidates = []string{strings.TrimRight(text, "\n") + "\n"}
	case strings.HasPrefix(text, `"`) || strings.HasSuffix(text, `"`):
		candidates = []string{text}
	}
	if strings.Contains(text, "${") || strings.Contains(text, "%{") {
		// Quotes inside an interpolation must not be escaped.
		candidates = append(candidates, quote(text), `"`+text+`"`)
	}
	for _, candidate := range candidates {
		if _, problems := hclsyntax.ParseExpression([]byte(candidate), "", startOfFile); !problems.HasErrors() {
			return candidate
		}
	}
	return literalString(v)
}

// IsLiteral reports whether an option of a backend or a provider is a text that stands for itself.
func IsLiteral(option value.Value) bool {
	return option.Kind() == value.KindString && liveString(option) == literalString(option)
}

// style says how a body's options are written.
type style struct {
	// isBlock tells a map that is a nested block from one that is a value.
	isBlock func(key string, members value.Value) bool
	text    func(value.Value) string
}

func (s style) block(header string, options value.Value) (string, error) {
	body, err := s.body(options)
	return header + " {\n" + body + "}\n", err
}

func (s style) body(options value.Value) (string, error) {
	var body strings.Builder
	for key, item := range options.Entries() {
		if !hclsyntax.ValidIdentifier(key) {
			return "", fmt.Errorf("%q cannot name an option", key)
		}
		blocks := s.blocks(key, item)
		if blocks == nil {
			body.WriteString(key + " = " + expression(item, s.text) + "\n")
		}
		for _, members := range blocks {
			nested, err := s.block(key, members)
			if err != nil {
				return "", err
			}
			body.WriteString(nested)
		}
	}
	return body.String(), nil
}

// blocks returns the nested blocks that an option stands for, if any.
func (s style) blocks(key string, item value.Value) []value.Value {
	blocks := item.Items()
	if item.Kind() == value.KindMap {
		blocks = []value.Value{item}
	}
	for _, members := range blocks {
		if members.Kind() != value.KindMap || !s.isBlock(key, members) {
			return nil
		}
	}
	if len(blocks) == 0 {
		return nil
	}
	return blocks
}
