package value

import (
	"strconv"
	"strings"
)

// PythonText returns what Python's str makes of v, which is how Cloudify turns
// values into text: True, None, 2.0, [1, 'a']. The result is never masked.
func (v Value) PythonText() string {
	if v.kind == KindString {
		return v.text
	}
	return v.pythonLiteral()
}

func (v Value) pythonLiteral() string {
	var parts []string
	switch v.kind {
	case KindNull:
		return "None"
	case KindUnknown:
		return UnknownText
	case KindBool:
		return strings.ToUpper(v.text[:1]) + v.text[1:]
	case KindFloat:
		f, _ := v.AsFloat()
		return formatFloat(f)
	case KindString:
		return pythonQuote(v.text)
	case KindList:
		for _, item := range v.members.items {
			parts = append(parts, item.pythonLiteral())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case KindMap:
		for key, item := range v.Entries() {
			parts = append(parts, pythonQuote(key)+": "+item.pythonLiteral())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return v.text
	}
}

// pythonQuote prefers single quotes, unless only they would need escaping.
func pythonQuote(text string) string {
	quoted := strconv.Quote(text)
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		return quoted
	}
	swap := strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`)
	return "'" + swap.Replace(quoted[1:len(quoted)-1]) + "'"
}
