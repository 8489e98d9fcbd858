package expression_test

import (
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/expression"
	"github.com/terrace/terrace/blueprint/value"
)

func evaluate(t *testing.T, text string) (value.Value, error) {
	t.Helper()
	known, err := value.ParseJSON([]byte(`{"n": 2, "big": 123456789012345678901234567890, "m": {"b": 1, "a": 2, "c": 3}, "list": [{"k": 1}, {"k": 2}]}`))
	if err != nil {
		t.Fatal(err)
	}
	change := value.Map().With("action", value.String("create")).With("after", value.Map().With("id", value.Unknown()))
	v := known.With("later", value.Unknown()).With("secret", value.String("hunter2").Sensitive())
	program, err := expression.Compile(text, "v", "changes", "type")
	if err != nil {
		return value.Null(), err
	}
	return program.Evaluate(value.Map().With("v", v).With("changes", value.List(change)).With("type", value.String("T")))
}

func TestResults(t *testing.T) {
	const unknown, masked = `"` + value.UnknownText + `"`, `"` + value.Mask + `"`
	for text, want := range map[string]string{
		`v.n == 2 ? "two" : "other"`:                                `"two"`,
		`type + "x"`:                                                `"Tx"`,
		`sum([9223372036854775807, 1])`:                             `9223372036854775808`,
		`[sum(v.list, .k), sum([]), sum([1, 0.5]), sum(1..3)]`:      `[3,0,1.5,6]`,
		`sum(changes, .after.id)`:                                   unknown,
		`[int(1e20), int(v.big), int(-2.9), int("7")]`:              `[100000000000000000000,123456789012345678901234567890,-2,7]`,
		`-(-9223372036854775807 - 1)`:                               `9223372036854775808`,
		`[abs(-9223372036854775807 - 1), abs(-1.5)]`:                `[9223372036854775808,1.5]`,
		`[-v.big, -0.5, v.list[-1].k, (1..3)[-2:], -2 ** 2, -1..0]`: `[-123456789012345678901234567890,-0.5,2,[2,3],-4.0,[-1,0]]`,
		`v.n / 4`:                             `0.5`,
		`v.big`:                               `123456789012345678901234567890`,
		`v.big + 1`:                           `123456789012345678901234567891`,
		`string(v.big)`:                       `"123456789012345678901234567890"`,
		`v.big == v.big + 0`:                  `true`,
		`v.big == v.big + 1`:                  `false`,
		`9223372036854775807 + v.n`:           `9223372036854775809`,
		`fromJSON("[9007199254740993]")`:      `[9007199254740993]`,
		`[keys(v.m), values(v.m)]`:            `[["a","b","c"],[2,1,3]]`,
		`v.m | toPairs() | fromPairs()`:       `{"a":2,"b":1,"c":3}`,
		`v.absent.deeper ?? "none"`:           `"none"`,
		`v.list[0]?.absent?.deeper.still`:     `null`,
		`v?.m?.a`:                             `2`,
		`map(v.list, .k * 10)`:                `[10,20]`,
		`let x = v.n; {a: x, (type): 1..x}`:   `{"T":[1,2],"a":2}`,
		`"ab" matches "^a" && v.n in [1, 2]`:  `true`,
		`reduce(v.list, #acc + .k, 0)`:        `3`,
		`v.later`:                             unknown,
		`v.later + 1`:                         unknown,
		`v.later ?? 1`:                        unknown,
		`v.later == nil`:                      unknown,
		`v.later.deeper[0]`:                   unknown,
		`[v.n, v.later]`:                      `[2,` + unknown + `]`,
		`v.n == 2 ? 1 : v.later`:              `1`,
		`all(changes, .action != "delete")`:   `true`,
		`len(changes)`:                        `1`,
		`all(changes, .after.id != "x")`:      unknown,
		`toJSON(changes)`:                     unknown,
		`changes == changes`:                  unknown,
		`len(v.secret)`:                       masked,
		`v.secret == "guess" ? "yes" : "no"`:  masked,
		`v.n == 2 ? "harmless" : v["secret"]`: `"harmless"`,
	} {
		if got, err := evaluate(t, text); err != nil || got.String() != want {
			t.Errorf("%s = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	doubling := "let a = [1];"
	for name := "a"; len(name) < 60; name += "a" {
		doubling += "let " + name + "a = [" + name + "," + name + "];"
	}
	for text, want := range map[string]string{
		`nothing`:       "unknown name nothing",
		`1 +`:           "unexpected token",
		`"a" + 1`:       "mismatched types",
		`int(1 / 0)`:    "not a finite number",
		`sum(v.m)`:      "takes a list",
		`now()`:         "unknown name now",
		`$env.v`:        "$env",
		`$run`:          "unknown name",
		`int(v.secret)`: "sensitive",
		`let r = 1..400; count(r, any(r, any(r, # < 0)))`: "limit",
		`reduce(1..60, #acc + #acc, "x")`:                 "limit",
		`reduce(1..60, #acc * #acc, 3)`:                   "limit",
		`uniq(1..500000)`:                                 "limit",
		doubling + strings.Repeat("a", 60):                "limit",
	} {
		_, err := evaluate(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60s: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestUses(t *testing.T) {
	program, err := expression.Compile(`resource.action != "node"`, "resource", "node")
	if err != nil || !program.Uses("resource") || program.Uses("node") {
		t.Errorf("got %v, %v; want a program that uses only resource", program, err)
	}
}
