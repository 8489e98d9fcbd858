// Package lockfile puts together the provider lock files of modules that share one.
package lockfile

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// File is a lock file in the making. The zero File is empty.
type File struct {
	heading   []byte
	providers map[string]provider
}

type provider struct {
	text, version string
	// user names a module that needs it. It is empty for one that is only kept.
	user string
}

// Keep takes in the file as it was, whose providers stay unless a module locks them anew.
func (f *File) Keep(text []byte) error { return f.Add("", text) }

// Add takes in the lock file of one module.
func (f *File) Add(module string, text []byte) error {
	parsed, problems := hclsyntax.ParseConfig(text, "lock file", hcl.InitialPos)
	if problems.HasErrors() {
		return problems
	}
	for _, block := range parsed.Body.(*hclsyntax.Body).Blocks {
		if f.providers == nil {
			f.heading, f.providers = text[:block.Range().Start.Byte], map[string]provider{}
		}
		address, next := strings.Join(block.Labels, ""), provider{text: string(block.Range().SliceBytes(text)), user: module}
		if version := block.Body.Attributes["version"]; version != nil {
			next.version = string(version.Expr.Range().SliceBytes(text))
		}
		switch known := f.providers[address]; {
		case known.user == "":
			f.providers[address] = next
		case known.version != next.version:
			return fmt.Errorf("%s needs version %s of %s, and %s needs %s; give them a lock_file each",
				known.user, known.version, address, module, next.version)
		}
	}
	return nil
}

// Text returns the file, which is empty if it has no provider.
func (f *File) Text() []byte {
	var blocks [][]byte
	for _, address := range slices.Sorted(maps.Keys(f.providers)) {
		blocks = append(blocks, []byte(f.providers[address].text+"\n"))
	}
	return slices.Concat(f.heading, bytes.Join(blocks, []byte("\n")))
}
