// Package report reads what Terraform writes, its states and plans, and gives
// them the shapes that blueprints and the engine expect, with secrets marked.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// State is a Terraform state. The zero State is no state at all.
type State struct {
	// Text is the state as Terraform wrote it. Stored differs from it only if OpenTofu keeps it encrypted.
	Text, Stored []byte `json:"-"`
	Lineage      string `json:"lineage"`
	Serial       int64  `json:"serial"`
	// Writer is the version of Terraform that wrote it or, if it is Pulled, that read it.
	Writer string `json:"terraform_version"`
	Pulled bool   `json:"-"`
	// Encrypted is set if OpenTofu has encrypted it, so that nothing else here is.
	Encrypted string `json:"encryption_version"`

	OutputValues map[string]json.RawMessage `json:"outputs"`
	Resources    []stateResource            `json:"resources"`
}

type stateResource struct {
	Module, Mode, Type, Name string
	Provider                 string
	Instances                []struct {
		IndexKey   json.RawMessage `json:"index_key"`
		Attributes struct{ ID json.RawMessage }
	}
}

// ParseState reads a state. Blank text is no state.
func ParseState(text []byte) (State, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return State{}, nil
	}
	state := State{Text: text, Stored: text}
	if err := json.Unmarshal(text, &state); err != nil {
		return State{}, fmt.Errorf("not a Terraform state: %w", err)
	}
	if state.Lineage == "" && len(state.Resources) == 0 {
		// What `state pull` prints for a backend that holds nothing.
		return State{}, nil
	}
	return state, nil
}

func address(module, mode, kind, name string) string {
	parts := []string{module, "", kind, name}
	if mode == "data" {
		parts[1] = mode
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

// Objects maps the address of each managed object to its ids; a replacement in
// mid-course has two.
func (s State) Objects() map[string][]string {
	objects := map[string][]string{}
	for _, r := range s.Resources {
		for _, instance := range r.Instances {
			name := address(r.Module, r.Mode, r.Type, r.Name)
			if key, err := value.ParseJSON(instance.IndexKey); err == nil {
				name += "[" + string(key.JSON()) + "]"
			}
			if r.Mode == "managed" {
				objects[name] = append(objects[name], string(instance.Attributes.ID))
			}
		}
	}
	return objects
}

// HasObjects reports whether the state holds any managed object.
func (s State) HasObjects() bool {
	return slices.ContainsFunc(s.Resources, func(r stateResource) bool { return r.Mode == "managed" && len(r.Instances) > 0 })
}

// IsEmpty reports whether the state holds neither resources nor outputs.
func (s State) IsEmpty() bool {
	return len(s.Resources) == 0 && len(s.OutputValues) == 0 && s.Encrypted == ""
}

// Gained reports whether the state holds an object that an earlier one lacks.
func (s State) Gained(earlier State) bool {
	had := earlier.Objects()
	for name, ids := range s.Objects() {
		if slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(had[name], id) }) {
			return true
		}
	}
	return false
}

// Providers lists the addresses of the providers that the state's resources belong to.
func (s State) Providers() []string {
	var addresses []string
	for _, r := range s.Resources {
		if _, rest, ok := strings.Cut(r.Provider, `provider["`); ok {
			address, _, _ := strings.Cut(rest, `"`)
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// SameContent reports whether two states hold the same resources and outputs.
func (s State) SameContent(other State) bool {
	a, _ := value.ParseJSON(s.Text) // no state is null
	b, _ := value.ParseJSON(other.Text)
	return a.Get("resources").Equal(b.Get("resources")) && a.Get("outputs").Equal(b.Get("outputs"))
}

// Types lists the types of the state's resources, a data source's after "data.".
func (s State) Types() []string {
	var types []string
	for _, r := range s.Resources {
		types = append(types, address("", r.Mode, r.Type, ""))
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// Emptied returns the next version of the state, with nothing in it.
func (s State) Emptied() []byte {
	return fmt.Appendf(nil, `{"version": 4, "terraform_version": %q, "serial": %d, "lineage": %q, "outputs": {}, "resources": []}`,
		s.Writer, s.Serial+1, s.Lineage)
}

// Published is a state in the shape of the runtime properties.
type Published struct {
	// Outputs has the shape of `terraform output -json`.
	Outputs value.Value
	// entries are the items of the state's resources array.
	entries []value.Value
}

// Publish marks a state's secrets.
func (m Marker) Publish(s State) (Published, error) {
	if s.Text == nil {
		return Published{Outputs: value.Map()}, nil
	}
	whole, err := value.ParseJSON(s.Text)
	var outputs []value.Entry
	for name, output := range whole.Get("outputs").Entries() {
		entry := m.output(name, output.Get("sensitive").IsTrue(), output.Get("type"), output.Get("value"))
		outputs = append(outputs, value.Entry{Key: name, Value: entry})
	}
	entries := whole.Get("resources").Items()
	for at, entry := range entries {
		instances := entry.Get("instances").Items()
		for i, instance := range instances {
			instances[i] = m.instance(entry, instance)
		}
		entries[at] = entry.With("instances", value.List(instances...))
	}
	return Published{Outputs: value.Map(outputs...), entries: entries}, err
}

func entryAddress(entry value.Value, module string) string {
	return address(module, entry.Get("mode").Text(), entry.Get("type").Text(), entry.Get("name").Text())
}

// Resources keys each resource by its address, and by its bare name too. Of
// several with one name the last wins, but the root module's beats a child's.
func (p Published) Resources() value.Value {
	var inChildren, inRoot, byAddress []value.Entry
	for _, entry := range p.entries {
		named, module := value.Entry{Key: entry.Get("name").Text(), Value: entry}, entry.Get("module").Text()
		if module == "" {
			inRoot = append(inRoot, named)
		} else {
			inChildren = append(inChildren, named)
		}
		byAddress = append(byAddress, value.Entry{Key: entryAddress(entry, module), Value: entry})
	}
	return value.Map(slices.Concat(inChildren, inRoot, byAddress)...)
}
