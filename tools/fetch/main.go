// Fetch installs the pinned programs that the tests, the demo and the linters need.
//
//	go run ./tools/fetch DIRECTORY TOOL...
//
// It fills DIRECTORY with bin/, a filesystem mirror in providers/, and a
// terraformrc that uses only that mirror. Tools come from conda-forge where
// micromamba is on PATH, and otherwise from their makers' releases, for which
// HASHICORP_RELEASES, GITHUB_RELEASES and POSTGRESQL_RELEASES may name other
// base URLs.
//
// Runs wait for each other, and the next run repairs one that was interrupted.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: fetch DIRECTORY TOOL...")
		os.Exit(1)
	}
	if err := fetch(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "fetch:", err)
		os.Exit(1)
	}
}

// toolbox is the locked directory that tools are installed in.
type toolbox struct {
	dir  string
	lock *os.File
}

func fetch(dir string, names []string) error {
	box, err := openToolbox(dir)
	if err != nil {
		return err
	}
	defer box.lock.Close()
	defer os.RemoveAll(box.scratch())
	tools := catalog()
	for _, name := range names {
		at := slices.IndexFunc(tools, func(t tool) bool { return t.name+t.suffix == name })
		if at < 0 {
			return fmt.Errorf("unknown tool %q; add it to tools/fetch/catalog.go", name)
		}
		if err := box.install(tools[at]); err != nil {
			return fmt.Errorf("installing %s: %w", name, err)
		}
		if err := box.expose(tools[at]); err != nil {
			return err
		}
	}
	return box.writeTerraformConfig()
}

func openToolbox(dir string) (toolbox, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return toolbox{}, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return toolbox{}, err
	}
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return toolbox{}, err
	}
	box := toolbox{dir: dir, lock: lock}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return toolbox{}, err
	}
	return box, errors.Join(os.RemoveAll(box.scratch()), os.MkdirAll(box.scratch(), 0o755))
}

func (b toolbox) scratch() string { return filepath.Join(b.dir, "scratch") }

func (b toolbox) home(t tool) string { return filepath.Join(b.dir, "packages", t.name+"-"+t.version) }

// install builds the tool's directory in place, since a Python environment
// cannot be moved, and marks it complete last of all.
func (b toolbox) install(t tool) error {
	home := b.home(t)
	marker := filepath.Join(home, ".complete")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	fmt.Fprintf(os.Stderr, "fetching %s %s\n", t.name, t.version)
	if err := os.RemoveAll(home); err != nil {
		return err
	}
	if err := b.download(t, home); err != nil {
		return err
	}
	for _, file := range t.files() {
		if _, err := os.Stat(filepath.Join(home, file)); err != nil {
			return fmt.Errorf("its package lacks %s", file)
		}
	}
	return os.WriteFile(marker, nil, 0o644)
}

func (b toolbox) download(t tool, home string) error {
	if _, err := exec.LookPath("micromamba"); err == nil {
		return b.run("micromamba", "create", "--quiet", "--yes", "--root-prefix", b.scratch(), "--prefix", home,
			"-c", "conda-forge", "--override-channels", t.name+"=="+t.version)
	}
	if t.configure != nil {
		return b.buildRelease(t, home)
	}
	if t.archive != "" {
		return installRelease(t, home)
	}
	if err := b.run("python3", "-m", "venv", home); err != nil {
		return err
	}
	return b.run(filepath.Join(home, "bin", "pip"), "install", "--quiet", t.name+"=="+t.version)
}

func (b toolbox) run(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	cmd.Env = append(os.Environ(), "CONDA_PKGS_DIRS="+filepath.Join(b.scratch(), "pkgs"))
	// An installer that outlives us keeps the next run waiting.
	cmd.ExtraFiles = []*os.File{b.lock}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}
