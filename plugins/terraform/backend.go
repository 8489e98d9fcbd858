package terraform

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/kept"
	"github.com/terrace/terrace/plugins/terraform/providers"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// Init does two jobs for a module with a backend. This file does them apart: choosing
// providers, which modules can share and reading a state does not need, and noting the
// backend's settings, whose result the record keeps. No state is ever remembered.

// partsSince is the version from which Terraform does not look for a locked provider that it is told is running.
const partsSince = "1.1.0"

// backendKey holds all that decides what init notes of the module's backend.
// It is empty if we cannot tell, or if init must run whole.
func (w *work) backendKey() string {
	kind := w.backendKind()
	if !w.mayHaveBackend() || kind == "remote" || kind == "cloud" || w.hasInitFlags() || !w.tf.Binary.AtLeast(partsSince) || kept.Forbidden(w.tf.Job.Env) {
		return ""
	}
	blocks, constant := w.config.BackendBlocks()
	own, err := generate.BackendConfig(w.settings.BackendConfig)
	computed := func(file record.File) bool { return !config.IsConstant(privateName("", 0, file), []byte(file.Text)) }
	if !constant || err != nil || slices.ContainsFunc(w.BackendFiles, computed) {
		return ""
	}
	return fmt.Sprintf("%q %q %q %q %s", blocks, w.BackendFiles, own, w.tf.Binary.Path, w.tf.Binary.Version)
}

// hasInitFlags reports whether init may get other flags than the backend's settings.
func (w *work) hasInitFlags() bool {
	return w.settings.Upgrade || w.Binary.PluginsDir != "" || len(w.Binary.Plugins) > 0 ||
		len(slices.Concat(w.initArguments(), w.earlyFlags(), w.settings.PluginPaths)) > 0
}

// initArguments returns what the node adds to init's command line, by its flags or through its environment.
func (m *module) initArguments() []string {
	arguments := m.settings.Flags.For("init")
	for _, entry := range m.settings.Environment {
		if name, text, _ := strings.Cut(entry, "="); name == "TF_CLI_ARGS" || name == "TF_CLI_ARGS_init" {
			arguments = append(arguments, text)
		}
	}
	return arguments
}

// backendNote returns what the record is to keep of the file that init has written.
func (s *session) backendNote(text []byte) record.BackendNote {
	content, err := value.ParseJSON(text)
	if err != nil || s.work.noteKey == "" {
		return record.BackendNote{}
	}
	return record.BackendNote{Digest: s.work.noteDigest(content), Content: s.op.Conceal(content)}
}

// noteDigest takes the content in too, since a record is read with today's values of borrowed secrets.
func (w *work) noteDigest(content value.Value) string {
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte(w.noteKey), content.JSON()...)))
}

// initialiseInParts does what a whole init would. With stateOnly, it leaves the providers out if it can.
func (s *session) initialiseInParts(ctx context.Context, stateOnly bool) error {
	w, applied := s.work, s.record.Current()
	if w.noteKey = w.backendKey(); w.noteKey == "" {
		return s.initialise(ctx, false, nil)
	}
	known := applied != nil && applied.Backend.Digest == w.noteDigest(applied.Backend.Content)
	// Terraform loads the children even to read a state, and the recorded ones are in place.
	w.stateOnly = stateOnly && known && applied.Reach == w.Reach && applied.Source.Root == w.Source.Root
	locked := providers.Chosen(w.layout.Root(""))
	if w.stateOnly {
		s.stopProviders()
	} else {
		if err := s.runInit(ctx, []string{withoutBackend}, nil); err != nil {
			return err
		}
		if w.tf.Overridden {
			// Then only init can tell which providers the state still needs.
			return s.initialise(ctx, false, nil)
		}
		locked = append(locked, providers.Chosen(w.layout.Root(""))...)
	}
	w.tf.StandIns = kept.StandIns(locked, s.dir, w.tf.Job.Env)
	if known {
		return workdir.PutState(w.layout.BackendNote(), applied.Backend.Content.JSON())
	}
	return s.initialiseBackend(ctx)
}

// initialiseBackend follows an init that has left the backend out.
func (s *session) initialiseBackend(ctx context.Context) error {
	w := s.work
	flags, err := w.backendFlags()
	if err != nil {
		return err
	}
	// Init drops from the lock file each provider that has a stand-in, so it gets none to change.
	lock, aside := w.layout.Root(workdir.LockFile), s.dir.Private(workdir.LockFile)
	if err := os.Rename(lock, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = errors.Join(s.initWithCache(ctx, append(flags, "-get=false"), w.tf.StandIns, nil), os.RemoveAll(lock))
	if backErr := os.Rename(aside, lock); !errors.Is(backErr, fs.ErrNotExist) {
		err = errors.Join(err, backErr)
	}
	return err
}

// glance opens a module only to read its state.
func (s *session) glance(ctx context.Context, m *module) error {
	if s.serves(m) {
		return nil
	}
	return s.openWith(ctx, m, s.generated(), true)
}
