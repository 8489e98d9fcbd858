package report

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/config"
)

// Marker marks as sensitive what Terraform marks, and what it would mark if it knew more.
type Marker struct {
	// Flow is where the variables that hold secrets lead.
	Flow config.Flow
	// Schema lists, by resource type, the dotted paths that the provider calls
	// sensitive. Older Terraform leaves them out of states and plans.
	Schema map[string][]string
}

// SecretAttributes reads the output of `providers schema -json` for [Marker.Schema].
func SecretAttributes(schemas []byte, types []string) (map[string][]string, error) {
	var all struct {
		Providers map[string]struct {
			Resources map[string]schema `json:"resource_schemas"`
			Data      map[string]schema `json:"data_source_schemas"`
		} `json:"provider_schemas"`
	}
	if err := json.Unmarshal(schemas, &all); err != nil {
		return nil, fmt.Errorf("cannot read the providers' schemas: %w", err)
	}
	secrets := map[string][]string{}
	for _, name := range types {
		secrets[name] = []string{}
		for _, provider := range all.Providers {
			found := provider.Resources[name]
			if data, ok := strings.CutPrefix(name, "data."); ok {
				found = provider.Data[data]
			}
			secrets[name] = append(secrets[name], found.Block.secrets("")...)
		}
	}
	return secrets, nil
}

type schema struct{ Block schemaBlock }

type schemaBlock struct {
	Attributes map[string]struct {
		Sensitive bool
		Nested    schemaBlock `json:"nested_type"`
	}
	Blocks  map[string]schema `json:"block_types"`
	Nesting string            `json:"nesting_mode"`
}

func (b schemaBlock) secrets(prefix string) []string {
	var paths []string
	for name, attribute := range b.Attributes {
		nested := attribute.Nested.secrets(prefix + name + ".")
		if attribute.Sensitive || len(nested) > 0 && attribute.Nested.Nesting == "map" {
			nested = []string{prefix + name}
		}
		paths = append(paths, nested...)
	}
	for name, block := range b.Blocks {
		paths = append(paths, block.Block.secrets(prefix+name+".")...)
	}
	return paths
}

// mapMembers applies change to each member of a list or map. A list's items have the key "".
func mapMembers(v value.Value, change func(key string, at int, member value.Value) value.Value) value.Value {
	switch {
	case v.IsSensitive():
	case v.Kind() == value.KindList:
		items := v.Items()
		for at, item := range items {
			items[at] = change("", at, item)
		}
		return value.List(items...)
	case v.Kind() == value.KindMap:
		var entries []value.Entry
		for key, member := range v.Entries() {
			entries = append(entries, value.Entry{Key: key, Value: change(key, 0, member)})
		}
		return value.Map(entries...)
	}
	return v
}

func memberOf(v value.Value, key string, at int) value.Value {
	if item, ok := v.Index(at); ok {
		return item
	}
	return v.Get(key)
}

func secret(v value.Value) value.Value { return v.SensitiveIf(!v.IsNull()) }

// markLike marks v where a structure of the same shape holds true.
func markLike(v, marks value.Value) value.Value {
	if marks.IsTrue() {
		return secret(v)
	}
	if marks.Len() == 0 {
		return v
	}
	return mapMembers(v, func(key string, at int, member value.Value) value.Value {
		return markLike(member, memberOf(marks, key, at))
	})
}

// markSteps marks one path of a state's sensitive_attributes. Where the path
// cannot be followed, as into a set or a value wrapped with its type, it marks all below.
func markSteps(v value.Value, steps []value.Value) value.Value {
	if len(steps) == 0 {
		return secret(v)
	}
	key := steps[0].Get("value")
	if steps[0].Get("type").Text() == "index" {
		key = key.Get("value")
	}
	found := false
	marked := mapMembers(v, func(name string, at int, member value.Value) value.Value {
		if v.Kind() == value.KindList && key.Equal(value.Int(at)) || v.Kind() == value.KindMap && key.Text() == name {
			found = true
			return markSteps(member, steps[1:])
		}
		return member
	})
	if !found {
		return markDynamic(v, func(inner value.Value) value.Value { return markSteps(inner, steps) })
	}
	return marked
}

// isDynamic tells how a state writes an attribute whose type is not fixed.
func isDynamic(v value.Value) bool {
	_, hasValue := v.Lookup("value")
	return hasValue && v.Len() == 2 && !v.Get("type").IsNull()
}

func markDynamic(v value.Value, mark func(value.Value) value.Value) value.Value {
	if isDynamic(v) && !v.IsSensitive() {
		return v.With("value", mark(v.Get("value")))
	}
	return secret(v)
}

// markNamed marks the parts of v that covers accepts, by dotted name. It looks
// only where touches says that there may be one.
func markNamed(v value.Value, name string, touches, covers func(string) bool) value.Value {
	switch {
	case !touches(name):
		return v
	case isDynamic(v) && !touches(name+".value") || isDynamic(v) && covers(name):
		return markDynamic(v, func(inner value.Value) value.Value { return markNamed(inner, name, touches, covers) })
	case covers(name):
		return secret(v)
	}
	return mapMembers(v, func(key string, _ int, member value.Value) value.Value {
		if v.Kind() == value.KindList {
			return markNamed(member, name, touches, covers)
		}
		return markNamed(member, name+"."+key, touches, covers)
	})
}

// withoutIndexes turns module.a["x"].module.b[0] into module.a.module.b.
func withoutIndexes(address string) string {
	var plain strings.Builder
	var inIndex, inQuotes, escaped bool
	for _, r := range address {
		switch {
		case escaped:
			escaped = false
		case inQuotes:
			escaped, inQuotes = r == '\\', r != '"'
		case inIndex:
			inQuotes, inIndex = r == '"', r != ']'
		case r == '[':
			inIndex = true
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// attributes marks what Terraform does not. resource has a mode, a type and a name.
func (m Marker) attributes(resource value.Value, module string, attributes value.Value) value.Value {
	name := config.ResourceName(withoutIndexes(module), entryAddress(resource, ""))
	attributes = markNamed(attributes, name, m.Flow.Touches, m.Flow.Covers)
	for _, path := range m.Schema[address("", resource.Get("mode").Text(), resource.Get("type").Text(), "")] {
		attributes = markNamed(attributes, "",
			func(name string) bool { return strings.HasPrefix("."+path+".", name+".") },
			func(name string) bool { return name == "."+path })
	}
	if resource.Get("type").Text() == "terraform_data" && attributes.Get("input").HasSensitive() {
		// Its output is its input, less the marks.
		if output, ok := attributes.Lookup("output"); ok && !output.HasSensitive() {
			attributes = attributes.With("output", markAs(output, attributes.Get("input")))
		}
	}
	return attributes
}

// markAs marks v where a value of the same shape is marked.
func markAs(v, model value.Value) value.Value {
	if model.IsSensitive() {
		return secret(v)
	}
	return mapMembers(v, func(key string, at int, member value.Value) value.Value {
		return markAs(member, memberOf(model, key, at))
	})
}

func (m Marker) instance(resource, instance value.Value) value.Value {
	attributes, ok := instance.Lookup("attributes")
	if !ok {
		return instance
	}
	for _, steps := range instance.Get("sensitive_attributes").Items() {
		attributes = markSteps(attributes, steps.Items())
	}
	if private, ok := instance.Lookup("private"); ok && attributes.HasSensitive() {
		// The provider's own data, which may repeat a secret in base64.
		instance = instance.With("private", secret(private))
	}
	return instance.With("attributes", m.attributes(resource, resource.Get("module").Text(), attributes))
}

func (m Marker) outputValue(name string, sensitive bool, v value.Value) value.Value {
	return markNamed(v, config.OutputName(name), m.Flow.Touches, m.Flow.Covers).SensitiveIf(sensitive)
}

func (m Marker) output(name string, sensitive bool, kind, v value.Value) value.Value {
	return value.Map(
		value.Entry{Key: "sensitive", Value: value.Bool(sensitive)},
		value.Entry{Key: "type", Value: kind},
		value.Entry{Key: "value", Value: m.outputValue(name, sensitive, v)})
}
