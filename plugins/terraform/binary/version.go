package binary

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/go-version"
)

// smallestBinary tells Terraform itself from a version manager's shim, whose
// answer can change while the file does not.
const smallestBinary = 32 << 20

// Terraform is a binary of Terraform or OpenTofu.
type Terraform struct {
	Path    string
	Version *version.Version
}

// AtLeast reports whether the version is the given one or later. OpenTofu's
// numbers carry on from Terraform's.
func (t Terraform) AtLeast(wanted string) bool {
	return t.Version.Core().GreaterThanOrEqual(version.Must(version.NewVersion(wanted)))
}

// describe asks a binary for its version, at most once.
func (f *Finder) describe(ctx context.Context, path string) (Terraform, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Terraform{}, err
	}
	note := filepath.Join(f.Dir, digest(fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))+".version")
	ask, _ := f.versions.LoadOrStore(note, sync.OnceValues(func() (*version.Version, error) {
		noted, _ := os.ReadFile(note) // with no note, the binary is asked
		if v, err := version.NewVersion(string(noted)); err == nil {
			return v, nil
		}
		v, err := f.askVersion(context.WithoutCancel(ctx), path)
		if err == nil && info.Size() >= smallestBinary {
			err = renameio.WriteFile(note, []byte(v.String()), 0o600, renameio.WithTempDir(f.Dir))
		}
		return v, err
	}))
	v, err := ask.(func() (*version.Version, error))()
	if err != nil {
		f.versions.Delete(note)
		return Terraform{}, err
	}
	t := Terraform{path, v}
	if !t.AtLeast("0.12.0") {
		return t, fmt.Errorf("%s is Terraform %s, which cannot show a plan as JSON; use 0.12 or later", path, v)
	}
	return t, nil
}

func (f *Finder) askVersion(ctx context.Context, path string) (*version.Version, error) {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, "version")
	cmd.Dir, cmd.Env = f.Dir, append(Inherited(f.Environ), "CHECKPOINT_DISABLE=1")
	output, err := cmd.CombinedOutput()
	for line := range strings.Lines(string(output)) {
		if words := strings.Fields(line); len(words) == 2 && (words[0] == "Terraform" || words[0] == "OpenTofu") {
			return version.NewVersion(words[1])
		}
	}
	if err == nil {
		err = errors.New("it names neither")
	}
	return nil, fmt.Errorf("cannot run %s as Terraform or OpenTofu: %w; is it built for this platform?", path, err)
}

// Inherited returns an environment less the variables by which a caller's shell could redirect a node.
func Inherited(environ []string) []string {
	var kept []string
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "TF_CLI_ARGS") && !strings.HasPrefix(name, "TF_VAR_") &&
			name != "TF_WORKSPACE" && name != "TF_DATA_DIR" {
			kept = append(kept, entry)
		}
	}
	return kept
}
