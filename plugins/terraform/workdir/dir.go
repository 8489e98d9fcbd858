// Package workdir builds a module's work directory from the store, and takes
// back what Terraform leaves in it.
//
// The directory holds "tree", the module's source at its own relative paths,
// and "run", which has variables, plans and the like. Only while a command is
// unsettled does it hold anything that the store lacks; see [Dir.Settle].
package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/terrace/terrace/plugins/source"
)

// Dir is the path of one instance's work directory.
type Dir string

// Tree returns the path of a file of the module's tree.
func (d Dir) Tree(name string) string { return filepath.Join(string(d), "tree", name) }

// Private returns the path of a file that is ours and not the module's.
func (d Dir) Private(name string) string { return filepath.Join(string(d), "run", name) }

// WritePrivate writes a file that only this user can read, and returns its path.
func (d Dir) WritePrivate(name string, content []byte) (string, error) {
	return d.Private(name), write(d.Private(name), content)
}

// write replaces a file, so as not to write through a link.
func write(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(name, content, 0o600)
}

// beside returns a path in a hidden directory next to the instances' own.
func (d Dir) beside(kind string) string {
	return filepath.Join(filepath.Dir(string(d)), kind, filepath.Base(string(d)))
}

// CreateOutput returns a file for a command to write to. Unless it is the
// journal it has no name, since it may hold secrets.
func (d Dir) CreateOutput(journal bool) (*os.File, error) {
	if journal {
		file, err := os.OpenFile(d.Private(journalFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		return file, errors.Join(err, syncPath(d.Private("")))
	}
	file, err := os.CreateTemp(d.Private(""), "output")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func syncPath(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Remove deletes the directory, unless it holds what the store lacks.
func (d Dir) Remove() error {
	if d.Unsettled() {
		return fmt.Errorf("%s holds a state that is not yet in the store", d)
	}
	return source.RemoveAll(string(d))
}
