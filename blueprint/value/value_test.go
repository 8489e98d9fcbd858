package value_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
)

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestJSONKeepsDigitsAndOrder(t *testing.T) {
	const text = `{"z":123456789012345678901234567890,"a":[2,2.0,1.10,1e400],"m":{},"s":"<&> é","n":null}`
	if got := string(parse(t, text).JSON()); got != text {
		t.Errorf("got %s", got)
	}
	for _, malformed := range []string{"", "{", "[1,]", "1 2", `{"a" 1}`, strings.Repeat("[", 20000)} {
		if _, err := value.ParseJSON([]byte(malformed)); err == nil {
			t.Errorf("%.20q was accepted", malformed)
		}
	}
}

func TestEqual(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`2`, `2.0`}: false, {`1.10`, `1.1`}: true, {`1e2`, `100.0`}: true, {`"1"`, `1`}: false, {`[]`, `{}`}: false,
		{`{"a":1,"b":2}`, `{"b":2,"a":1}`}: true, {`{"a":null}`, `{"b":null}`}: false, {`[1,2]`, `[2,1]`}: false,
		{`9007199254740993`, `9007199254740992`}: false, {`0.1000000000000000000001`, `0.1`}: false,
	} {
		if got := parse(t, pair[0]).Equal(parse(t, pair[1])); got != want {
			t.Errorf("%s equals %s: %t", pair[0], pair[1], got)
		}
	}
}

func TestPythonText(t *testing.T) {
	v := parse(t, `[true,null,2.0,1e20,1e-5,"a","it's","\"'\n",{"k":[]}]`)
	if got, want := v.PythonText(), `[True, None, 2.0, 1e+20, 1e-05, 'a', "it's", '"\'\n', {'k': []}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPartsOfSensitiveValuesStaySensitive(t *testing.T) {
	secret := parse(t, `{"a":["hunter2"]}`).Sensitive()
	inner, _ := secret.Get("a").Index(-1)
	for _, v := range []value.Value{secret, inner, secret.With("b", value.Int(1)), secret.Without("c"), value.List(secret.Get("a").Items()...)} {
		if shown := fmt.Sprint(v); strings.Contains(shown, "hunter2") || !slices.Contains(v.SensitiveTexts(), "hunter2") {
			t.Errorf("the mark was lost in %s", shown)
		}
	}
	if secret.Revealed().HasSensitive() {
		t.Error("a mark is left after Revealed")
	}
}

func randomValue(random *rand.Rand, depth int) value.Value {
	texts := []string{"", "a", "\x00sensitive", "\x00", "\x00\x00x", "é\"\\"}
	choices := []value.Value{
		value.Null(), value.Unknown(), value.Bool(true), value.Int(random.Int()), value.Float(random.NormFloat64()),
		value.Float(math.Inf(-1)), value.String(texts[random.IntN(len(texts))]),
	}
	if depth > 0 {
		var items []value.Value
		var entries []value.Entry
		for range random.IntN(12) {
			items = append(items, randomValue(random, depth-1))
			entries = append(entries, value.Entry{Key: texts[random.IntN(len(texts))], Value: items[len(items)-1]})
		}
		choices = append(choices[:2], value.List(items...), value.Map(entries...))
	}
	return choices[random.IntN(len(choices))].SensitiveIf(random.IntN(6) == 0)
}

func TestStoredFormKeepsEverything(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		v := randomValue(random, 2)
		stored, err := json.Marshal(v)
		var back value.Value
		if err == nil {
			err = json.Unmarshal(stored, &back)
		}
		if err != nil || !back.Equal(v) || !back.Masked().Equal(v.Masked()) {
			t.Fatalf("%s came back as %s: %v", stored, back.JSON(), err)
		}
	}
}
