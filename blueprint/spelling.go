package blueprint

import (
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// settleZeros settles, by their declared types, the given floats that would lose their spelling on the way, as 1.10 does.
// It also returns the paths of those for which no type says whether a text or a number is meant.
func settleZeros(v value.Value, d *declaration, path string) (_ value.Value, doubtful []string) {
	below := func(member value.Value, d *declaration, path string) value.Value {
		member, more := settleZeros(member, d, path)
		doubtful = append(doubtful, more...)
		return member
	}
	result := v
	switch text := v.Text(); v.Kind() {
	case value.KindList:
		var items []value.Value
		for _, item := range v.Items() {
			items = append(items, below(item, &declaration{typeName: d.itemType}, path))
		}
		result = value.List(items...)
	case value.KindMap:
		var entries []value.Entry
		for key, member := range v.Entries() {
			field := &declaration{typeName: d.itemType}
			if d.fields != nil && d.fields.byName[key] != nil {
				field = d.fields.byName[key]
			}
			entries = append(entries, value.Entry{Key: key, Value: below(member, field, join(path, key))})
		}
		result = value.Map(entries...)
	case value.KindFloat:
		exponent := strings.ContainsAny(text, "eE")
		switch padded := !exponent && strings.HasSuffix(text, "0"); {
		case d.typeName == "string" && (padded || exponent):
			result = value.String(text)
		case !padded || strings.HasSuffix(text, ".0"): // 2.0 is just how a whole float is written
		case d.typeName == "float":
			if text = strings.TrimRight(text, "0"); strings.HasSuffix(text, ".") {
				text += "0"
			}
			result, _ = value.Number(text) // it was one with more zeros
		default:
			doubtful = []string{path}
		}
	}
	return result.SensitiveIf(v.IsSensitive()), doubtful
}
