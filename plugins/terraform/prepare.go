package terraform

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/kept"
	"github.com/terrace/terrace/plugins/terraform/providers"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// keepsSince is the version from which Terraform attaches to providers of either protocol.
const keepsSince = "1.0.0"

// thrift is what an execution keeps so as to start fewer processes.
type thrift struct {
	inits providers.Inits
	pool  kept.Pool
}

// prepare initialises the module that is laid out, unless the execution knows
// what that would make, and decides which of its providers may be kept running.
// plain says that the init reaches no backend, and has no flags or variables of its own.
func (s *session) prepare(ctx context.Context, plain bool, init func() error) error {
	w := s.work
	s.stopProviders()
	// It is read from disk, where a preview may have rewritten it.
	laid := config.Load(os.DirFS(s.dir.Tree("")), w.Source.Root)
	var err error
	if key := w.initKey(laid); plain && key != "" {
		err = s.inits.Share(ctx, providers.Alike{Key: key, Work: s.dir, Root: w.layout.Root(""), Run: func() (bool, error) {
			err := init()
			return !w.tf.Overridden, err
		}})
	} else {
		err = init()
	}
	if err != nil {
		return err
	}
	downloaded, listed := w.downloadedModules()
	found := laid.Configurations(downloaded)
	s.kept = &kept.Providers{
		Pool: &s.pool, Budget: kept.MachineBudget(), Work: s.dir, Root: w.layout.Root(""), Single: found.Single, Provisions: found.Provisions,
		Off:       !listed || found.Opaque || w.tf.Overridden || !w.tf.Binary.AtLeast(keepsSince),
		StateSize: func() int { return len(w.state.Text) },
		Note:      func(message string) { s.op.Log(plugins.Debug, message) },
	}
	w.tf.Providers = s.kept
	if !listed || slices.ContainsFunc(downloaded, (*config.Module).MayRoam) {
		return s.linkRest(w.module)
	}
	return nil
}

// preinstalling returns what checks the providers that an init with some flags may be handed, if any.
func (s *session) preinstalling(flags []string) *providers.Verifier {
	if slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "-upgrade") }) {
		return nil
	}
	return &s.pool.Verifier
}

// stopProviders ends the providers that were kept for the directory as it was.
func (s *session) stopProviders() {
	s.kept.Stop()
	if s.kept = nil; s.work != nil {
		s.work.tf.Providers = nil
	}
}

// initKey holds all that decides what a plain init makes. It is empty if we cannot tell.
func (w *work) initKey(laid *config.Module) string {
	entries, err := os.ReadDir(w.layout.Root(""))
	// Init reads tests and queries too, and takes terraform.d for a mirror.
	readsMore := slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := entry.Name()
		return name == "tests" || name == "terraform.d" || strings.Contains(name, "test.") || strings.Contains(name, ".tfquery.")
	})
	needs := laid.Needs()
	if err != nil || readsMore || needs == "" {
		return ""
	}
	env := slices.DeleteFunc(slices.Clone(w.tf.Job.Env), func(entry string) bool { return strings.HasPrefix(entry, "PWD=") })
	return fmt.Sprintf("%q %q %q", needs, w.tf.Binary.Path, env)
}

// downloadedModules reads the children that init has downloaded. It reports false if it cannot list them.
func (w *work) downloadedModules() ([]*config.Module, bool) {
	listed, err := report.InstalledModules(w.layout.Root(workdir.DataDir))
	if err != nil {
		return nil, os.IsNotExist(err)
	}
	var modules []*config.Module
	for _, installed := range listed {
		if strings.HasPrefix(installed.Dir, workdir.DataDir+"/") {
			modules = append(modules, config.Load(os.DirFS(w.layout.Root("")), installed.Dir))
		}
	}
	return modules, true
}
