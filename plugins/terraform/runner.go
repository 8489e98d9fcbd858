package terraform

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/daemon"
	"github.com/terrace/terrace/plugins/terraform/providers"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// runner holds what the instances of one execution share.
type runner struct {
	Config
	execution plugins.Execution
	finder    *binary.Finder
	providers providers.Cache
	shared    *workdir.Shared
	backends  *daemon.Runner
	thrift

	// Each source is fetched, loaded and parsed once, however many nodes use it.
	fetched   memo[fetchKey, record.Source]
	downloads memo[string, []byte]
	locks     memo[string, string]
	schemas   memo[string, []byte]
	trees     memo[string, source.Tree]
	modules   memo[record.Source, *config.Module]

	// previewed holds, by state location, the first instance that a preview has found there.
	previewed memo[string, *plugins.Instance]

	mu       sync.Mutex // guards sessions
	sessions map[string]*session
}

func newRunner(config Config, execution plugins.Execution) *runner {
	return &runner{
		Config: config, execution: execution,
		finder:    &binary.Finder{Dir: filepath.Join(config.CacheDir, binariesDir), Fetcher: config.Fetcher, Environ: config.Environ},
		providers: providers.Cache(filepath.Join(config.CacheDir, providersDir)),
		shared:    workdir.NewShared(execution.Dir),
		backends:  &daemon.Runner{Command: config.Daemon, Execution: execution},
		sessions:  map[string]*session{},
	}
}

func (r *runner) Run(ctx context.Context, op *plugins.Operation) (plugins.Result, error) {
	switch op.Task {
	case "cloudify_tf.tasks.install":
		return plugins.Result{}, r.install(ctx, op)
	case "cloudify_tf.tasks.uninstall":
		return plugins.Result{}, uninstall(op)
	case "cloudify_tf.tasks.set_directory_config":
		return plugins.Result{}, setDirectoryConfig(op)
	}
	if strings.HasPrefix(op.Task, daemon.TaskPrefix) {
		return plugins.Result{}, r.backends.Run(ctx, op)
	}
	task := moduleTask(op.Task)
	if task == nil {
		return plugins.Result{}, plugins.Finalf("the Terraform plugin has no task %s", op.Task)
	}
	if !slices.Contains(op.Instance.Types, ModuleType) {
		return plugins.Result{}, plugins.Finalf("%s runs only on nodes of type %s", op.Task, ModuleType)
	}
	return r.session(op.Instance).run(ctx, op, task)
}

const (
	tasks           = "cloudify_tf.tasks."
	checkDriftTask  = tasks + "check_drift"
	checkStatusTask = tasks + "check_status"
)

func moduleTask(name string) func(*session, context.Context) error {
	return map[string]func(*session, context.Context) error{
		tasks + "init":                (*session).create,
		tasks + "setup_linters":       (*session).findCheckers,
		"terrace.read_state":          (*session).configure,
		tasks + "apply":               (*session).start,
		"terrace.update":              (*session).update,
		tasks + "reload_template":     (*session).reload,
		tasks + "destroy":             (*session).delete,
		"terrace.destroy":             (*session).destroyKeepingNode,
		tasks + "state_pull":          (*session).refresh,
		checkDriftTask:                (*session).checkDrift,
		checkStatusTask:               (*session).checkStatus,
		tasks + "plan":                (*session).planOperation,
		tasks + "import_resource":     (*session).importResource,
		tasks + "migrate_state":       (*session).migrateState,
		tasks + "tflint":              checkerTask("tflint"),
		tasks + "tfsec":               checkerTask("tfsec"),
		tasks + "terratag":            checkerTask("terratag"),
		tasks + "infracost":           checkerTask("infracost"),
		tasks + "evaluate_opa_policy": checkerTask("opa"),
		PreviewTask:                   (*session).preview,
		ObserveTask:                   (*session).observe,
		AdoptTask:                     (*session).adopt,
		CommandTask:                   (*session).command,
		LockTask:                      (*session).lock,
		RenderTask:                    (*session).render,
		SyncTask:                      (*session).sync,
		followTask:                    (*session).follow,
		PullTask:                      (*session).pull,
	}[name]
}

func (r *runner) session(instance *plugins.Instance) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[instance.ID] == nil {
		r.sessions[instance.ID] = &session{runner: r, dir: workdir.Dir(instance.Dir)}
	}
	return r.sessions[instance.ID]
}

func (r *runner) Release(instanceID string) error {
	r.mu.Lock()
	s := r.sessions[instanceID]
	r.mu.Unlock()
	if s == nil {
		return nil
	}
	s.running.Lock()
	defer s.running.Unlock()
	return s.release()
}

func (r *runner) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, s := range r.sessions {
		errs = append(errs, s.close())
	}
	return errors.Join(append(errs, r.shared.Remove(), r.backends.Close())...)
}
