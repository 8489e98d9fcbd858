package blueprint_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
)

func forSeeds(t *testing.T, check func(t *testing.T, random *rand.Rand)) {
	for seed := range uint64(150) {
		if check(t, rand.New(rand.NewPCG(seed, 1))); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

// A field takes the value of the last layer that sets it: its data type, the
// property that holds that, each node type down the line, then the template.
func TestDefaultsMergeFieldByField(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		want := yaml(t, "{a: 0, b: 0, c: 0}")
		layer := func(mark int) value.Value {
			set := value.Map()
			for _, key := range want.Keys() {
				if random.IntN(3) == 0 {
					set = set.With(key, value.Int(mark))
				}
			}
			want = value.Merge(want, set)
			return set
		}
		text := cloudify + fmt.Sprintf(`data_types:
  Inner: {properties: {a: {default: 0}, b: {default: 0}, c: {default: 0}}}
  Outer: {properties: {inner: {type: Inner, default: %s}}}
node_types:
  T0: {derived_from: cloudify.nodes.Root, properties: {p: {type: Outer}}}
`, layer(1))
		depth := random.IntN(4)
		for n := 1; n <= depth; n++ {
			text += fmt.Sprintf("  T%d: {derived_from: T%d, properties: {p: {type: Outer, default: {inner: %s}}}}\n", n, n-1, layer(n+1))
		}
		text += fmt.Sprintf("node_templates: {n: {type: T%d, properties: {p: {inner: %s}}}}\n", depth, layer(9))
		same(t, parse(t, text).Node("n").Properties.At("p", "inner").Raw(), want.String())
	})
}

// However a blueprint is cut into files that import each other, and under
// whatever namespace, it gives the same values.
func TestImportsMergeToTheWhole(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		files := make([]value.Value, 1+random.IntN(4))
		put := func(section, name, body string) {
			at := random.IntN(len(files))
			files[at] = files[at].With(section, files[at].Get(section).With(name, yaml(t, body)))
		}
		prefix, want, chain := []string{"", "ns--"}[random.IntN(2)], value.Map(), ""
		put("node_types", "T", "{derived_from: cloudify.nodes.Root, properties: {p: {}}}")
		put("node_templates", "n0", "{type: T, properties: {p: ''}}")
		for n := 1; n < 6; n++ {
			put("inputs", fmt.Sprint("i", n), fmt.Sprintf("{default: %d}", n))
			put("node_templates", fmt.Sprint("n", n), fmt.Sprintf("{type: T, properties: {p: {concat: [{get_property: [n%d, p]}, {get_input: i%d}]}}}", n-1, n))
			put("outputs", fmt.Sprint("o", n), fmt.Sprintf("{value: {get_attribute: [n%d, p]}}", n))
			chain += fmt.Sprint(n)
			want = want.With(fmt.Sprint(prefix, "o", n), value.String(chain))
		}
		text := terrace + "imports: [" + prefix + "f0]\n"
		for at, file := range files {
			imports := value.Strings(fmt.Sprint("f", (at+1)%len(files)), fmt.Sprint("./f", random.IntN(len(files))))
			text += fmt.Sprintf("-- f%d --\n%s\n", at, file.With("imports", imports))
		}
		if got := must(must(create(sourceOf(text), value.Null()))(t).outputs())(t); !got.Equal(want) {
			t.Errorf("got %s, want %s, from\n%s", got, want, text)
		}
	})
}

// randomText returns a term, the string that it stands for, and whether it reads the input x, which is "Xx".
func randomText(random *rand.Rand, depth int) (term, text string, readsX bool) {
	if depth == 0 {
		if random.IntN(4) == 0 {
			return []string{"{get_input: x}", "{expr: inputs.x}", "{get_property: [n, p]}", "{get_attribute: [n, p]}"}[random.IntN(4)], "Xx", true
		}
		text = []string{"a", "B-c", "é", "-"}[random.IntN(4)]
		return "'" + text + "'", text, false
	}
	a, aText, aReads := randomText(random, random.IntN(depth))
	b, bText, bReads := randomText(random, depth-1)
	switch random.IntN(5) {
	case 0:
		return "{string_upper: " + b + "}", strings.ToUpper(bText), bReads
	case 1:
		return "{string_replace: [" + a + ", '-', " + b + "]}", strings.ReplaceAll(aText, "-", bText), aReads || bReads
	case 2:
		return "{string_split: [" + b + ", '-', 0]}", strings.Split(bText, "-")[0], bReads
	case 3:
		return "{concat: [{merge: [{k: " + a + "}, {k: [" + b + "]}]}]}", value.Map().With("k", value.Strings(bText)).PythonText(), bReads
	}
	return "{concat: [" + a + ", " + b + "]}", aText + bText, aReads || bReads
}

// A term gives the same text whether its input is known at creation or only at
// run time, and is sensitive or unknown exactly if it depends on an input that is.
func TestFunctionsAgreeAcrossPhases(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		term, text, readsX := randomText(random, 4)
		b := parse(t, terrace+holder+"inputs: {x: {}}\nnode_templates: {n: {type: T, properties: {p: {get_input: x}}}}\noutputs: {o: {value: "+term+"}}")
		for _, x := range []value.Value{value.String("Xx"), value.String("Xx").Sensitive(), value.Unknown()} {
			for _, input := range []value.Value{x, yaml(t, "get_attribute: [n, late]")} {
				d := must(deploy(b.Bind(value.Map().With("x", input))))(t)
				d.properties = value.Map().With("n", value.Map().With("late", x))
				want := value.String(text).SensitiveIf(readsX && x.IsSensitive())
				if readsX && x.IsUnknown() {
					want = x
				}
				if got := must(d.outputs())(t).Get("o"); !got.Equal(want) || got.IsSensitive() != want.IsSensitive() {
					t.Errorf("%s with x = %s gives %s, want %s", term, input, got, want)
				}
			}
		}
	})
}

// Counts multiply down the containers, and scaling out and back restores the same instances.
func TestLayoutOfRandomForests(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		text, totals := terrace+"node_templates:\n", make([]int, 6)
		for n := range totals {
			totals[n] = 1 + random.IntN(2)
			text += fmt.Sprintf("  n%d:\n    type: cloudify.nodes.Root\n    instances: {deploy: %d}\n", n, totals[n])
			if container := random.IntN(n + 1); container < n {
				text += fmt.Sprintf("    relationships: [{type: cloudify.relationships.contained_in, target: n%d}]\n", container)
				totals[n] *= totals[container]
			}
		}
		d := must(create(sourceOf(text), value.Null()))(t)
		for n, total := range totals {
			same(t, len(d.Instances(fmt.Sprint("n", n))), fmt.Sprint(total))
		}
		entity := fmt.Sprint("n", random.IntN(len(totals)))
		grown := must(d.Layout(d.instances, &blueprint.Resize{Entity: entity, Delta: 2}))(t)
		back := must(d.Layout(grown, &blueprint.Resize{Entity: entity, Delta: -2}))(t)
		if len(grown) <= len(back) || !reflect.DeepEqual(back, d.instances) {
			t.Errorf("%s grew to %s and shrank to %s", sketch(d.instances), sketch(grown), sketch(back))
		}
	})
}
