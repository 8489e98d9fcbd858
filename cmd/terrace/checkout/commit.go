package checkout

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
)

// Commit is a copy of a repository's files as they were at one commit.
type Commit struct {
	reference string
	// top is the repository's own directory, and copied the copy's.
	top, copied string
	scratch     string
}

// OpenCommit copies out a commit of the repository that holds a path. It changes nothing in the repository.
func OpenCommit(path, reference string) (_ *Commit, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		path = filepath.Dir(path)
	}
	c := &Commit{reference: reference}
	if c.top, err = git(path, nil, "rev-parse", "--show-toplevel"); err != nil {
		return nil, fmt.Errorf("--since needs a git repository: %w", err)
	}
	id, err := git(c.top, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", reference+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("git knows no commit %q here; a shallow clone must fetch it first", reference)
	}
	if c.scratch, err = os.MkdirTemp("", "terrace-commit-"); err != nil {
		return nil, err
	}
	// Unlike git archive, an index of our own gives the files as a checkout would.
	c.copied = filepath.Join(c.scratch, filepath.Base(c.top))
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(c.scratch, ".index")}
	if _, err = git(c.top, index, "read-tree", id); err == nil {
		_, err = git(c.top, index, "checkout-index", "--all", "--prefix="+c.copied+"/")
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func git(dir string, environment []string, arguments ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-C", dir}, arguments...)...)
	cmd.Env = append(os.Environ(), environment...)
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", arguments[0], strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSuffix(string(output), "\n"), err
}

// Close removes the copy.
func (c *Commit) Close() error { return os.RemoveAll(c.scratch) }

// counterpart returns where the copy has a file of the repository, whether or not it existed then.
func (c *Commit) counterpart(path string) (_ string, inRepository bool) {
	resolved, err := filepath.Abs(path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	relative, _ := filepath.Rel(c.top, resolved) // both are absolute, unless there is an error already
	return filepath.Join(c.copied, relative), err == nil && filepath.IsLocal(relative)
}

// Repository returns the commit's own version of a terrace.yaml, or the zero repository.
func (c *Commit) Repository(file string) (engine.Repository, error) {
	if path, _ := c.counterpart(file); exists(path) {
		return Read(path)
	}
	return engine.Repository{}, nil
}

// Declared returns what the commit's own version of a terrace.yaml says of a deployment.
func (c *Commit) Declared(file, deploymentID string) (*engine.Earlier, error) {
	earlier := &engine.Earlier{Label: c.reference}
	repository, err := c.Repository(file)
	if declared := repository.Deployments[deploymentID]; declared != nil {
		earlier.Declaration, err = declared()
	}
	return earlier, err
}

// Given returns the commit's version of a blueprint and of the arguments of -i.
func (c *Commit) Given(target engine.Target, inputs []string) (_ *engine.Earlier, err error) {
	earlier := &engine.Earlier{Label: c.reference}
	path, _ := c.counterpart(target.Address.Path)
	if !exists(path) {
		return earlier, nil
	}
	earlier.Address, earlier.Address.Path = target.Address, path
	var arguments []string
	for _, argument := range inputs {
		// A file that the commit lacks is new, or not tracked; either way its values may be all that the old blueprint gets.
		if file, inRepository := c.counterpart(argument); inRepository && exists(file) {
			argument = file
		}
		arguments = append(arguments, argument)
	}
	earlier.Inputs, err = given.Read(arguments)
	return earlier, err
}
