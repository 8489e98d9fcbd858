// Package terraform carries out the operations of Terraform installations and modules.
//
// Every apply is of a saved plan that the engine has passed, runs under a
// supervisor that outlives the engine, and is recorded before it starts. This
// package decides what to run; those below it each do one job.
package terraform

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/daemon"
	"github.com/terrace/terrace/plugins/terraform/providers"
	"github.com/terrace/terrace/plugins/terraform/supervisor"
)

// The node types.
const (
	InstallationType = "cloudify.nodes.terraform"
	ModuleType       = "cloudify.nodes.terraform.Module"
)

// Tasks that the engine calls directly on a module.
const (
	// PreviewTask plans and changes nothing.
	PreviewTask = "terrace.preview"
	// ObserveTask reads a state that lives in the module's own backend.
	ObserveTask = "terrace.observe"
	// AdoptTask takes over the state that the module points to.
	AdoptTask = "terrace.adopt"
	// CommandTask runs the input args on [Config.Terminal], and returns Terraform's exit_code.
	// With the input captured, it has no terminal and returns stdout and stderr too.
	CommandTask = "terrace.command"
	// LockTask returns a provider lock file's path from the blueprint, its text, and whether lock_file
	// has named it; or null if it has no place. It takes the inputs upgrade, and lock_flags for `providers lock`.
	LockTask = "terrace.lock"
	// RenderTask writes a directory for plain Terraform, named by the instance's id, in the input to. It returns
	// instance_id, the root module's directory as root, program, the flags of a plan, copied_state and any environment_file.
	RenderTask = "terrace.render"
	// SyncTask makes the record and the runtime properties follow the state. It
	// first pushes the input state, if given, whatever came before if force is set.
	SyncTask = "terrace.sync"
	// PullTask returns the state's text, which is empty if there is none.
	PullTask = "terrace.pull"
)

// Terminal is where [CommandTask] runs.
type Terminal = supervisor.Terminal

// Config is what the plugin needs of the program that it is part of.
type Config struct {
	// Executable is that program. It must call [Supervise] if [IsSupervisor].
	Executable string
	// CacheDir holds downloaded binaries and providers.
	CacheDir string
	Fetcher  source.Fetcher
	Environ  []string
	Terminal *Terminal
	// SharedStore says that the store outlives this machine.
	SharedStore bool
	// Serving says that the store is a server's, and not on the machine of whoever asks.
	Serving bool
	// Daemon serves the states of a terraform.Backend node.
	Daemon daemon.Command
}

// New returns the plugin.
func New(config Config) plugins.Plugin {
	const workflows = "cloudify_tf.workflows."
	sources := []string{"source", "source_path"}
	files := new(footprints)
	return plugins.Plugin{
		Name: "tf",
		Traits: map[string]plugins.Traits{
			ModuleType: {
				PreviewTask: PreviewTask, ObserveTask: ObserveTask, AdoptTask: AdoptTask, FollowTask: followTask, OwnBackend: ownBackend,
				HasState: true, OrderedByReferences: true, Inspect: inspect, Footprint: files.of, Code: files.code, Whereabouts: files.whereabouts,
			},
			daemon.NodeType: {ReviveTask: daemon.ReviveTask},
		},
		Workflows: map[string]plugins.Workflow{
			workflows + "refresh_resources": {NodeType: ModuleType, Operation: "terraform.refresh", NeedsInstalled: true},
			workflows + "reload_resources": {NodeType: ModuleType, Operation: "terraform.reload", NeedsInstalled: true,
				SingleNodeInputs: sources},
			workflows + "terraform_plan": {NodeType: ModuleType, Operation: "terraform.plan", SingleNodeInputs: sources},
			workflows + "import_resource": {NodeType: ModuleType, Operation: "terraform.import_resource",
				SingleNodeInputs: append([]string{"resource_address"}, sources...)},
			workflows + "migrate_state": {NodeType: ModuleType, Operation: "terraform.migrate_state",
				SingleNodeInputs: []string{"backend", "backend_config"}},
			workflows + "run_infracost": {NodeType: ModuleType, Operation: "terraform.infracost", SingleNodeInputs: sources},
			workflows + "update_terraform_binary": {NodeType: InstallationType,
				Operation: "cloudify.interfaces.lifecycle.update", NeedsInstalled: true},
		},
		Repeatable: true, ReadsTargets: true,
		Local:   func(task string) bool { return task == CommandTask || task == RenderTask },
		Recover: recoverAll,
		Begin:   func(execution plugins.Execution) plugins.Runner { return newRunner(config, execution) },
	}
}

// IsSupervisor reports whether this process was started to supervise a command.
func IsSupervisor() bool { return supervisor.Active() }

// Supervise is such a process's whole work, and returns its exit code. It calls
// open with a [plugins.Keeper.Address] only if there is something to save.
func Supervise(open func(address string) (plugins.Keeper, error)) int { return supervisor.Main(open) }

// The directories below [Config.CacheDir].
const (
	binariesDir  = "binaries"
	providersDir = "providers"
)

// Collect removes the cached binaries and providers that were last used before
// a time. No execution may run meanwhile.
func Collect(cacheDir string, unusedSince time.Time) (removed int, err error) {
	binaries, binariesErr := binary.RemoveUnused(filepath.Join(cacheDir, binariesDir), "*", unusedSince)
	removed, err = providers.Cache(filepath.Join(cacheDir, providersDir)).Collect(unusedSince)
	return binaries + removed, errors.Join(binariesErr, err)
}
