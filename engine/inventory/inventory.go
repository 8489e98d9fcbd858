// Package inventory reads the resources that a node has published in its runtime properties.
package inventory

import (
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// Resource is one object of a state: a resource, or one key of its count or for_each.
type Resource struct {
	Address string `json:"address"`
	// Mode is "managed" or "data".
	Mode   string `json:"mode"`
	Type   string `json:"type"`
	Name   string `json:"name"`
	Module string `json:"module"`
	// Status is "ok", "tainted" or "deposed".
	Status     string      `json:"status"`
	Attributes value.Value `json:"attributes"`
}

// IsData reports whether the resource is only read, never managed.
func (r Resource) IsData() bool { return r.Mode == "data" }

// Read lists resources by address, data sources last.
func Read(runtime value.Value) []Resource {
	var managed, data []Resource
	for address, entry := range runtime.Get("resources").Entries() {
		// Each entry also stands under its bare name, which has no dot.
		if !strings.Contains(address, ".") {
			continue
		}
		for _, object := range entry.Get("instances").Items() {
			if resource := read(address, entry, object); resource.IsData() {
				data = append(data, resource)
			} else {
				managed = append(managed, resource)
			}
		}
	}
	return slices.Concat(managed, data)
}

func read(address string, entry, object value.Value) Resource {
	resource := Resource{
		Address:    address,
		Mode:       entry.Get("mode").Text(),
		Type:       entry.Get("type").Text(),
		Name:       entry.Get("name").Text(),
		Module:     entry.Get("module").Text(),
		Status:     "ok",
		Attributes: object.Get("attributes"),
	}
	if key, ok := object.Lookup("index_key"); ok {
		resource.Address += "[" + string(key.JSON()) + "]"
	}
	if status := object.Get("status").Text(); status != "" {
		resource.Status = status
	}
	if !object.Get("deposed").IsNull() {
		resource.Status = "deposed"
	}
	return resource
}
