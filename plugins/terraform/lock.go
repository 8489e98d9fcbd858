package terraform

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// locksSince is the first version with lock files.
const locksSince = "0.14.0"

// readLockFile returns the file that lock_file names, if it names one.
func (s *session) readLockFile(name string) (record.File, error) {
	if name == "" {
		return record.File{}, nil
	}
	tree, err := s.tree(s.op.Tree)
	if err != nil {
		return record.File{}, err
	}
	text, err := fs.ReadFile(tree.FS(s.op.Keeper), name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.op.Task == LockTask:
		return record.File{}, nil
	case errors.Is(err, fs.ErrNotExist):
		err = plugins.Finalf("lock_file %s does not exist in the blueprint's directory; write it with terrace lock", name)
	}
	return record.File{Name: name, Text: strings.TrimPrefix(string(text), byteOrderMark)}, err
}

// lock implements [LockTask]. It needs neither the backend nor other nodes' outputs.
func (s *session) lock(ctx context.Context) error {
	s.readOnly = true
	m, err := s.assemble(ctx, settings.Lockable(s.blueprintSettings()), nil, nil, fetchAll)
	if err != nil {
		return err
	}
	name := m.settings.LockFile
	if from, _ := settings.ParseSource(m.Settings); name == "" && from.IsBundled() && m.Source.Tree == s.op.Tree {
		name = path.Join(m.Source.Root, workdir.LockFile)
	}
	if name == "" {
		if len(m.config.Providers()) > 0 {
			s.op.Log(plugins.Warn, "its source is not a directory of the blueprint, so it is not locked; name a file for it with lock_file")
		}
		return nil
	}
	// Nodes that differ only in their variables need the same providers.
	text, err := s.locks.get(fmt.Sprintf("%v %q %v", m.Source, m.files, m.Binary), func() (string, error) { return s.makeLock(ctx, m) })
	s.result.Returned = value.Map().With("path", value.String(name)).
		With("named", value.Bool(m.settings.LockFile != "")).With("text", value.String(text))
	return errors.Join(err, s.release())
}

// makeLock keeps init away from the provider cache, from which it would learn only one platform's checksum.
func (s *session) makeLock(ctx context.Context, m *module) (string, error) {
	if err := s.setUp(ctx, m, record.Generated{}); err != nil {
		return "", err
	}
	w := s.work
	if !w.tf.Binary.AtLeast(locksSince) {
		return "", plugins.Finalf("lock files need Terraform %s or later, and the module uses %s", locksSince, w.tf.Binary.Version)
	}
	flags, err := s.pluginFlags(ctx)
	if err != nil {
		return "", err
	}
	if flags = slices.Concat(flags, w.earlyFlags(), []string{"-backend=false"}); s.op.Inputs.Get("upgrade").IsTrue() {
		flags = append(flags, "-upgrade")
	}
	if err := w.tf.Init(ctx, flags, []string{"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=0"}); err != nil {
		return "", err
	}
	if more := s.op.Inputs.Get("lock_flags").Texts(); len(more) > 0 {
		if _, err := w.tf.Output(ctx, append([]string{"providers", "lock", "-no-color"}, more...)...); err != nil {
			return "", err
		}
	}
	text, err := os.ReadFile(w.layout.Root(workdir.LockFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // it has no provider
	}
	return string(text), err
}
