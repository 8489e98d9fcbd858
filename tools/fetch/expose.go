package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// The hosts under which Terraform and OpenTofu look for a short provider name.
const (
	terraformHost = "registry.terraform.io"
	openTofuHost  = "registry.opentofu.org"
)

// expose puts an installed tool in the bin directory or the provider mirror.
func (b toolbox) expose(t tool) error {
	for _, program := range t.programs {
		target := filepath.Join("..", "packages", filepath.Base(b.home(t)), "bin", program)
		link := func(path string) error { return os.Symlink(target, path) }
		if err := b.replace(filepath.Join("bin", program+t.suffix), link); err != nil {
			return err
		}
	}
	if t.provider == "" {
		return nil
	}
	link := func(path string) error { return os.Link(filepath.Join(b.home(t), t.files()[0]), path) }
	for _, host := range []string{terraformHost, openTofuHost} {
		if err := b.replace(filepath.Join("providers", host, t.mirrorPath()), link); err != nil {
			return err
		}
	}
	return nil
}

func (b toolbox) writeTerraformConfig() error {
	mirror := filepath.Join(b.dir, "providers")
	if err := os.MkdirAll(mirror, 0o755); err != nil {
		return err
	}
	const config = `disable_checkpoint = true

provider_installation {
  filesystem_mirror {
    path = %q
  }
}
`
	return b.replace("terraformrc", func(path string) error {
		return os.WriteFile(path, fmt.Appendf(nil, config, mirror), 0o644)
	})
}

// replace swaps in the file that create makes, so that running tests never miss it.
func (b toolbox) replace(name string, create func(path string) error) error {
	fresh, final := filepath.Join(b.scratch(), "fresh"), filepath.Join(b.dir, name)
	// Renaming one hard link of a file over another leaves both.
	defer os.Remove(fresh)
	if err := create(fresh); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(final), 0o755); err != nil {
		return err
	}
	return os.Rename(fresh, final)
}
