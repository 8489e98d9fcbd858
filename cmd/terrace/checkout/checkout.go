// Package checkout reads what a team's repository declares: terrace.yaml, today and at an earlier commit.
package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/plugins/source"
)

// FileName is the name of the file that declares deployments and secrets.
const FileName = "terrace.yaml"

// Find reads the terrace.yaml of the current directory, or the nearest above it in
// the same git repository. If there is none, it returns the zero repository.
func Find() (engine.Repository, error) {
	here, err := os.Getwd()
	if err != nil {
		return engine.Repository{}, err
	}
	// The file can run commands, so one in a shared parent such as /tmp must not be picked up.
	candidates := []string{FileName}
	for dir, up := here, "."; ; dir, up = filepath.Dir(dir), filepath.Join(up, "..") {
		if exists(filepath.Join(dir, ".git")) {
			break
		}
		if dir == filepath.Dir(dir) {
			candidates = candidates[:1]
			break
		}
		candidates = append(candidates, filepath.Join(up, "..", FileName))
	}
	if at := slices.IndexFunc(candidates, exists); at >= 0 {
		return Read(candidates[at])
	}
	return engine.Repository{}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Read reads a terrace.yaml. The files that it names are read only when they are needed.
func Read(path string) (engine.Repository, error) {
	root, err := given.File(path)
	// A blueprint may have the same name.
	if err != nil || root.Get("tosca_definitions_version") != nil {
		return engine.Repository{}, err
	}
	r := &reader{dir: filepath.Dir(path)}
	repository := engine.Repository{File: path, Deployments: map[string]func() (engine.Declaration, error){}, Secrets: map[string]borrow.Lender{}}
	r.expectMap(root, "deployments", "secrets")
	for key, entry := range r.expectMap(root.Get("deployments")).Entries() {
		r.check(key, deploy.CheckID("deployment", key.Name()))
		repository.Deployments[key.Name()] = r.deployment(key, entry)
	}
	for key, entry := range r.expectMap(root.Get("secrets")).Entries() {
		repository.Secrets[key.Name()] = r.secret(key, entry)
	}
	if len(r.problems) > 0 {
		return engine.Repository{}, r.problems
	}
	return repository, nil
}

// InputFiles returns the paths of a deployment's inputs files, from a terrace.yaml that [Read] has accepted.
func InputFiles(path, deploymentID string) (paths []string) {
	root, _ := given.File(path) // without it there are none
	r := &reader{dir: filepath.Dir(path)}
	for _, file := range r.words(root.Get("deployments", deploymentID, "inputs")) {
		paths = append(paths, r.path(file))
	}
	return paths
}

// reader collects all of a file's problems in one pass.
type reader struct {
	dir      string
	problems blueprint.Diagnostics
}

func (r *reader) check(at *yamltree.Node, err error) {
	if err != nil {
		r.problems = append(r.problems, blueprint.Diagnostic{Pos: at.Pos, Severity: blueprint.SeverityError, Message: err.Error()})
	}
}

// expectMap checks that a node is a map or null and, if any keys are given, that it has no others.
func (r *reader) expectMap(node *yamltree.Node, keys ...string) *yamltree.Node {
	if !node.IsNull() && node.Kind() != value.KindMap {
		r.check(node, fmt.Errorf("expected a map, not a %s", node.Kind()))
	}
	for key := range node.Entries() {
		if len(keys) > 0 && !slices.Contains(keys, key.Name()) {
			r.check(key, fmt.Errorf("%w (the keys here are %s)", deploy.Unknown("key", key.Name(), keys), strings.Join(keys, ", ")))
		}
	}
	return node
}

// words reads a list of texts, or one text alone.
func (r *reader) words(node *yamltree.Node) (words []string) {
	items := node.Items()
	if !node.IsNull() && node.Kind() != value.KindList {
		items = []*yamltree.Node{node}
	}
	for _, item := range items {
		if item.Data().Text() == "" {
			r.check(item, errors.New("expected text"))
		}
		words = append(words, item.Data().Text())
	}
	return words
}

func (r *reader) path(written string) string {
	if filepath.IsAbs(written) || source.IsRemote(written) {
		return written
	}
	return filepath.Join(r.dir, written)
}

func (r *reader) deployment(key, entry *yamltree.Node) func() (engine.Declaration, error) {
	r.expectMap(entry, "blueprint", "inputs")
	blueprints, files := r.words(entry.Get("blueprint")), r.words(entry.Get("inputs"))
	if len(blueprints) != 1 {
		r.check(key, fmt.Errorf("deployment %q needs one blueprint", key.Name()))
	}
	return func() (declared engine.Declaration, err error) {
		paths := make([]string, len(files))
		for at, file := range files {
			// given.Read would take a missing file with "=" in its name for a pair.
			if paths[at] = r.path(file); !exists(paths[at]) {
				return declared, fmt.Errorf("%s: deployment %q has the inputs file %s, which does not exist", key.Pos, key.Name(), file)
			}
		}
		declared.Address.Path = r.path(blueprints[0])
		declared.Inputs, err = given.Read(paths)
		return declared, err
	}
}
