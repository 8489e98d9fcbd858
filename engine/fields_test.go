package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
)

func TestTypedTextKeepsItsFieldsKind(t *testing.T) {
	for _, c := range []struct {
		field       engine.Field
		typed, want string
	}{
		{engine.Field{Kind: value.KindString}, "1.10", `{"f":"1.10"} []`},
		{engine.Field{Kind: value.KindString}, "", `{"f":""} []`},
		{engine.Field{Kind: value.KindFloat}, " 2.0 ", `{"f":2.0} []`},
		{engine.Field{Kind: value.KindInt}, "12345678901234567890123", `{"f":12345678901234567890123} []`},
		{engine.Field{Kind: value.KindInt}, " ", `{"f":null} []`},
		{engine.Field{Kind: value.KindInt}, "1O", "f is not valid JSON"},
		{engine.Field{Kind: value.KindList}, `["a",]`, "f is not valid JSON"},
		{engine.Field{Kind: value.KindList, Type: "list"}, "[a, b]", `{"f":"[a, b]"} [f]`},
		{engine.Field{}, "text", `{"f":"text"} [f]`},
		{engine.Field{Kind: value.KindString, Secret: true}, "new", `{"f":"(sensitive)"} []`},
		{engine.Field{Kind: value.KindMap, Secret: true}, `{"password": "(sensitive)"}`, "only stands in for a secret"},
	} {
		c.field.Name = "f"
		given, err := engine.ReadFields([]engine.Field{c.field, {Name: "untouched"}}, map[string]string{"f": c.typed})
		got := fmt.Sprint(given.Values, " ", given.Pairs)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q in %+v gives %s, want %s", c.typed, c.field, got, c.want)
		}
	}
}
