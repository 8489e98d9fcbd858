package terraform

import (
	"context"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/providers"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// initialise runs init. With again, the backend is set up anew with the given settings last.
func (s *session) initialise(ctx context.Context, again bool, backendConfig []string) error {
	w := s.work
	var flags, env []string
	if again {
		flags = append(flags, "-reconfigure")
	} else if w.settings.Upgrade {
		flags = append(flags, "-upgrade")
	}
	flags = append(flags, w.earlyFlags()...)
	if !w.spoilt {
		own, err := w.backendFlags()
		if err != nil {
			return err
		}
		flags = slices.Concat(flags, own, w.settings.Flags.For("init"), backendConfig)
	}
	if w.settings.Workspace != settings.DefaultWorkspace && w.hasNoDefaultWorkspace() {
		env = append(env, "TF_WORKSPACE="+w.settings.Workspace)
	}
	pluginFlags, err := s.pluginFlags(ctx)
	if err != nil {
		return err
	}
	return s.runInit(ctx, append(flags, pluginFlags...), env)
}

// withoutBackend is the flag of an init that only sees to providers and children.
const withoutBackend = "-backend=false"

// runInit runs an init that chooses providers, unless another has done the same.
func (s *session) runInit(ctx context.Context, flags, env []string) error {
	plain := len(flags)+len(env) == 0 && s.work.backendKind() == "" || slices.Equal(flags, []string{withoutBackend})
	return s.prepare(ctx, plain, func() error { return s.initWithCache(ctx, flags, env, s.preinstalling(flags)) })
}

func (s *session) initWithCache(ctx context.Context, flags, env []string, verifier *providers.Verifier) error {
	w := s.work
	init := func(cacheEnv []string) error {
		return w.despiteNeighbours(ctx, func() error { return w.tf.Init(ctx, flags, slices.Concat(env, cacheEnv)) })
	}
	if slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "-plugin-dir") }) {
		return init(nil)
	}
	return s.providers.Serve(ctx, providers.Init{
		Private: s.dir.Private("providers"), LockFile: w.layout.Root(workdir.LockFile), Names: w.config.Providers(),
		Work: s.dir, Verifier: verifier, Run: init,
	})
}

// earlyFlags gives init the variables, if it reads any.
func (w *work) earlyFlags() []string {
	if !slices.ContainsFunc(w.config.Variables, func(v config.Variable) bool { return w.config.FeedsInit(v.Name) }) {
		return nil
	}
	return variableFlags(w.variableFiles)
}

func (s *session) pluginFlags(ctx context.Context) (flags []string, err error) {
	dirs, err := s.finder.PluginDirs(ctx, s.work.Binary, s.dir.Private("plugins"), binaryRequest(s.op))
	for _, dir := range append(dirs, s.work.settings.PluginPaths...) {
		flags = append(flags, "-plugin-dir="+dir)
	}
	return flags, err
}

// backendFlags passes the backend's settings in files, since a command line is public.
func (w *work) backendFlags() ([]string, error) {
	files := slices.Clone(w.BackendFiles)
	own, err := generate.BackendConfig(w.settings.BackendConfig)
	if err != nil {
		return nil, plugins.Final(err)
	}
	if len(own) > 0 {
		files = append(files, record.File{Name: "backend_config", Text: string(own)})
	}
	var flags []string
	for at, file := range files {
		name, err := w.layout.Dir.WritePrivate(privateName("backend", at, file), []byte(file.Text))
		if err != nil {
			return nil, err
		}
		flags = append(flags, "-backend-config="+name)
	}
	return flags, nil
}

// hasNoDefaultWorkspace tells the backends whose init must be told the workspace.
func (w *work) hasNoDefaultWorkspace() bool {
	kind := w.backendKind()
	return kind == "remote" || kind == "cloud"
}
