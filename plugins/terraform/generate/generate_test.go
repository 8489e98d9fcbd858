package generate_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/generate"
)

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAnyTextStaysText(t *testing.T) {
	pieces := []string{"$", "%", "{", "}", `"`, `\`, "\n", "\t", "a", "var.x", "<<", "é", "😀", `\u007b`, " ", "~"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text string
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		literal := generate.Literal(value.String(text))
		expr, problems := hclsyntax.ParseExpression([]byte(literal), "", hcl.InitialPos)
		if problems.HasErrors() {
			t.Fatalf("%q became %s: %v", text, literal, problems)
		}
		if got, problems := expr.Value(nil); problems.HasErrors() || got.AsString() != text {
			t.Fatalf("%q became %s, which reads as %#v (%v)", text, literal, got, problems)
		}
	}
}

func TestProviderOptions(t *testing.T) {
	for option, want := range map[string]string{
		`"eu-1"`:                    `k = "eu-1"`,
		`5`:                         `k = 5`,
		`1.5`:                       `k = 1.5`,
		`"007"`:                     `k = "007"`,
		`"TRUE"`:                    `k = "TRUE"`,
		`null`:                      `k = null`,
		`["a", "b"]`:                `k = ["a", "b"]`,
		`[]`:                        `k = []`,
		`"say \"hi\" now"`:          `k = "say \"hi\" now"`,
		`"ends in \""`:              `k = "ends in \""`,
		`"var.region2"`:             `k = var.region2`,
		`"${var.x}-a"`:              `k = "${var.x}-a"`,
		`"${lookup(var.m, \"a\")}"`: `k = "${lookup(var.m, "a")}"`,
		`"${unclosed"`:              `k = "$\u007bunclosed"`,
		`"\"raw\""`:                 `k = "raw"`,
		`"<<E\nx\nE"`:               "k = <<E\nx\nE\n",
		`{}`:                        "k {\n}",
		`[{"a": 1}, {"a": 2}]`:      "k {\na = 1\n}\nk {\na = 2\n}",
		`{"tags": {"Team": "x"}}`:   "k {\ntags = {\"Team\" = \"x\"}\n}",
		`{"a b": 1}`:                `k = {"a b" = 1}`,
	} {
		got, err := generate.Providers(parse(t, `[{"name": "p", "options": {"k": `+option+`}}]`))
		if want = "provider \"p\" {\n" + want + "\n}\n"; err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", option, got, err, want)
		}
	}
}

func TestASecretIsNeverCode(t *testing.T) {
	for _, secret := range []string{"${file(\"x\")}", "var.x", `"quoted"`} {
		options := value.Map().With("k", value.String(secret).Sensitive())
		got, err := generate.Block("provider", "p", options)
		if want := "k = " + generate.Literal(value.String(secret)) + "\n"; err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: got %q, %v", secret, got, err)
		}
	}
}

func TestBackend(t *testing.T) {
	backend := parse(t, `{"name": "s3", "options": {"region": "var.region", "assume_role": {"arn": "a"}, "workspaces": {"name": "x"}}}`)
	got, err := generate.Backend(backend, parse(t, `{"region": "eu-1"}`))
	want := "terraform {\nbackend \"s3\" {\nregion = \"eu-1\"\nassume_role = {\"arn\" = \"a\"}\nworkspaces {\nname = \"x\"\n}\n}\n}\n"
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{`{"options": {"a": 1}}`, `{"name": "s3", "options": {"a = 1\nb": 1}}`} {
		if got, err := generate.Backend(parse(t, bad), value.Null()); err == nil {
			t.Errorf("%s was accepted as %s", bad, got)
		}
	}
}
