package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/terrace/terrace/blueprint/value"
)

// BackendBlocks spells each of the module's backend blocks, with the file that decides
// which of them wins. It reports whether their text alone settles the backend.
func (m *Module) BackendBlocks() (blocks []string, constant bool) {
	constant = !m.Broken
	for _, f := range m.files {
		for _, settings := range blocksOf(f.body, map[string]int{"terraform": 0}) {
			for _, block := range blocksOf(settings.Body, map[string]int{"backend": 1, "cloud": 0}) {
				text := f.text
				if native, ok := block.Body.(*hclsyntax.Body); ok {
					text = hcl.RangeBetween(block.TypeRange, native.SrcRange).SliceBytes(text)
				}
				blocks = append(blocks, f.name+" "+string(text))
				constant = constant && block.Type == "backend" && readsNothing(block.Body)
			}
		}
	}
	slices.Sort(blocks)
	return blocks, constant
}

// BackendSettings returns what the backend block that wins sets; see [SettingsIn].
func (m *Module) BackendSettings() value.Value {
	return SettingsIn("backend.hcl", []byte(m.Backend.Text))
}

// SettingsIn returns what a file of settings sets. Whatever is not a constant scalar is unknown,
// and so is the whole of a file that does not parse.
func SettingsIn(name string, text []byte) value.Value {
	body, ok := parse(name, text)
	if !ok {
		return value.Unknown()
	}
	settings := value.Map()
	for key, attribute := range sortedAttributes(body) {
		setting := value.Unknown()
		if text, err := convert.Convert(constant(attribute.Expr), cty.String); err == nil && text.IsKnown() && !text.IsNull() {
			setting = value.String(text.AsString())
		}
		settings = settings.With(key, setting)
	}
	return settings
}

// IsConstant reports whether a file of settings parses, and has no reference or call.
func IsConstant(name string, text []byte) bool {
	body, ok := parse(name, text)
	return ok && readsNothing(body)
}

func readsNothing(body hcl.Body) bool {
	holds := true
	eachExpression(body, "", func(_ string, expr hcl.Expression) {
		_, problems := expr.Value(&hcl.EvalContext{})
		holds = holds && !problems.HasErrors()
	})
	return holds
}
