// Package generate writes the HCL that a node's settings stand for.
package generate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terrace/terrace/blueprint/value"
)

// BackendFile is an override file, so it takes the place of any backend that
// the module has itself.
const BackendFile = "terrace_backend_override.tf"

// LocalBackend is the text of a [BackendFile] that keeps the state in its usual file.
const LocalBackend = "terraform {\n  backend \"local\" {}\n}\n"

var startOfFile = hcl.InitialPos

func backendStyle(text func(value.Value) string) style {
	return style{text: text, isBlock: func(key string, _ value.Value) bool { return key == "workspaces" }}
}

// Backend returns the terraform block for a map of name and options, or nothing.
// Terraform allows no variable there, so those that variables sets are filled in.
func Backend(backend, variables value.Value) ([]byte, error) {
	name, options := backend.Get("name"), backend.Get("options")
	if name.IsEmpty() {
		if !options.IsEmpty() {
			return nil, errors.New("backend has options but no name; name the kind of backend, such as s3")
		}
		return nil, nil
	}
	text := func(option value.Value) string {
		if variable, ok := variableName(option); ok {
			if given := variables.Get(variable); !given.IsNull() {
				return Literal(given)
			}
		}
		return liveString(option)
	}
	return backendBlock(name, options, text)
}

// PlainBackend returns the terraform block for settings as init has noted them, where null means unset.
func PlainBackend(kind string, options value.Value) ([]byte, error) {
	options = options.Transform(func(part value.Value) value.Value {
		for key, item := range part.Entries() {
			if item.IsNull() {
				part = part.Without(key)
			}
		}
		return part
	})
	return backendBlock(value.String(kind), options, literalString)
}

func backendBlock(name, options value.Value, text func(value.Value) string) ([]byte, error) {
	block, err := backendStyle(text).block("backend "+literalString(name), options)
	if err != nil {
		return nil, fmt.Errorf("backend: %w", err)
	}
	return []byte("terraform {\n" + block + "}\n"), nil
}

// BackendConfig returns a file for init's -backend-config.
func BackendConfig(options value.Value) ([]byte, error) {
	body, err := backendStyle(literalString).body(options)
	if err != nil {
		return nil, fmt.Errorf("backend_config: %w", err)
	}
	return []byte(body), nil
}

// blockStyle writes a map as a nested block, unless it can only be a value.
func blockStyle() style {
	return style{text: liveString, isBlock: func(key string, members value.Value) bool {
		return !slices.Contains([]string{"tags", "labels", "default_labels", "headers", "env"}, key) &&
			!slices.ContainsFunc(members.Keys(), func(name string) bool { return !hclsyntax.ValidIdentifier(name) })
	}}
}

// Providers returns a provider block for each map of name and options.
func Providers(providers value.Value) ([]byte, error) {
	var file []byte
	for _, provider := range providers.Items() {
		if provider.Get("name").IsEmpty() {
			return nil, errors.New("each item of provider needs a name, with its settings under options")
		}
		block, err := Block("provider", provider.Get("name").Text(), provider.Get("options"))
		if err != nil {
			return nil, err
		}
		file = append(file, block...)
	}
	return file, nil
}

// Block returns one block, with a label unless that is empty.
func Block(kind, label string, options value.Value) ([]byte, error) {
	if !hclsyntax.ValidIdentifier(kind) {
		return nil, fmt.Errorf("%q cannot name a kind of block", kind)
	}
	if label != "" {
		kind += " " + literalString(value.String(label))
	}
	block, err := blockStyle().block(kind, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kind, err)
	}
	return []byte(block), nil
}

// RequiredProviders returns a terraform block in the native syntax or in JSON, or nothing.
func RequiredProviders(required value.Value, asJSON bool) ([]byte, error) {
	if required.IsEmpty() {
		return nil, nil
	}
	if asJSON {
		return value.Null().With("terraform", value.Null().With("required_providers", required)).JSON(), nil
	}
	values := style{text: literalString, isBlock: func(string, value.Value) bool { return false }}
	block, err := values.block("required_providers", required)
	return []byte("terraform {\n" + block + "}\n"), err
}
