// Package plugins is the contract between the engine and the code that carries
// out operations.
//
// A plugin gets resolved values and a few narrow services, and returns a
// result. It knows nothing of blueprints, graphs or the database.
package plugins

import (
	"context"
	"io/fs"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
)

// Plugin carries out the operations that blueprints map to one plugin name.
type Plugin struct {
	// Name is the part of an implementation before the first dot, such as "tf".
	Name string
	// Traits holds, by node type, what the engine must know of that type and its subtypes.
	Traits map[string]Traits
	// Workflows holds the plugin's workflows by the task that a mapping names.
	Workflows map[string]Workflow
	// Repeatable is set if an operation that was cut short can safely run again.
	Repeatable bool
	// Local, if set, reports whether a task needs the engine, or the user's terminal or disk, so that no worker can do it.
	Local func(task string) bool
	// ReadsTargets is set if the plugin calls [Operation.Targets], which a worker must then be sent.
	ReadsTargets bool
	// Begin is called at most once in an execution, before its first operation of this plugin.
	Begin func(Execution) Runner
	// Recover, if set, is called before a deployment's work directory is used or
	// deleted. It waits, until ctx ends, for the processes that outlived an earlier
	// run, takes in what they left, and removes what that run would have removed.
	Recover func(ctx context.Context, recovery Recovery) error
}

// Recovery is a deployment's work directory, which need not exist, while no run is using it.
type Recovery struct {
	// Dir is [Execution.Dir].
	Dir string
	// Keeper returns the storage of the instance whose directory has a name, or nil.
	Keeper func(name string) Keeper
	// Warn tells the user something about the instance whose directory has a name.
	Warn func(name, message string)
}

// Workflow runs one operation on the instances of a node type, in dependency
// order. Its parameters, less the filters, are the operation's inputs.
type Workflow struct {
	NodeType, Operation string
	// NeedsInstalled passes over instances that are not installed, and refuses those asked for by name.
	NeedsInstalled bool
	// SingleNodeInputs are the inputs, such as a source, that would do harm if
	// they reached several nodes because a filter was forgotten.
	SingleNodeInputs []string
}

// Execution identifies the run that a [Runner] serves. The engine holds the
// deployment's lock until the runner is closed.
type Execution struct {
	ID, WorkflowID            string
	DeploymentID, BlueprintID string
	// Dir is the deployment's work directory, named by its id: the parent of every [Instance.Dir].
	// No instance's name there starts with a dot.
	Dir string
	// Stop is closed when nothing new should start. Only an operation that runs
	// work of its own in many steps need heed it.
	Stop <-chan struct{}
	// Kill is closed when children must be killed. It follows the cancelling of
	// an operation's context, which only asks them to stop.
	Kill <-chan struct{}
	// ResetOperations says that a person lets work in doubt be done again. An operation that runs workflows hands it on.
	ResetOperations bool
}

// Runner runs one execution's operations. Different instances' run at once.
type Runner interface {
	// Run returns only when the operation's processes have ended. Cancelling ctx
	// interrupts each of them once.
	Run(ctx context.Context, op *Operation) (Result, error)
	// Release ends an instance's run of consecutive operations.
	Release(instanceID string) error
	// Close ends the execution.
	Close() error
}

// RunFunc is a [Runner] that keeps nothing between operations.
type RunFunc func(ctx context.Context, op *Operation) (Result, error)

// Run calls f.
func (f RunFunc) Run(ctx context.Context, op *Operation) (Result, error) { return f(ctx, op) }

// Release does nothing.
func (RunFunc) Release(string) error { return nil }

// Close does nothing.
func (RunFunc) Close() error { return nil }

// Traits tell the engine how to treat a node type.
type Traits struct {
	// PreviewTask, if set, is the task that fills [Result.Plan] and changes
	// nothing. It leaves in [Instance.Runtime] what an apply would set, unknown
	// where need be; the engine shows that to later previews and stores none of it.
	// Such a node converges through its lifecycle update operation.
	PreviewTask string
	// InsideTask, if set, is as PreviewTask for a node that holds others. It passes each
	// of their plans through [Operation.Review].
	InsideTask string
	// ObserveTask, if set, is the task that reads a state which lives outside the
	// store and sets the runtime properties from it, with [Result.Exists]. It records
	// and adopts nothing, and for a state that lives in the store it starts no process.
	// It returns the state's location, or says in [Result.Skipped] why it cannot tell.
	// Its inputs are those of an [Observation].
	ObserveTask string
	// Whereabouts goes with ObserveTask, and runs nothing. Texts in the properties may hold [Ambient].
	Whereabouts func(blobs Blobs, tree string, properties value.Value) (Whereabouts, error)
	// Child goes with InsideTask, and runs nothing. It tells what deployment an instance owns, or returns nil.
	// Its properties are as those of Whereabouts.
	Child func(owner Instance, ownersBlueprintID string) (*Child, error)
	// AdoptTask, if set, is the task that takes over existing resources and changes none.
	// It may say in [Result.Skipped] that there are none.
	AdoptTask string
	// FollowTask, if set, lets others write the state that the store keeps. It is
	// the task that makes the record and the runtime properties follow that state.
	FollowTask string
	// OwnBackend goes with FollowTask. It names the backend that has the state in
	// place of the store, if any. What only a deployment could resolve is unknown.
	OwnBackend func(keeper Keeper, tree string, properties value.Value) (string, error)
	// ReviveTask, if set, comes first in every run and preview, and starts the node's process if it has died.
	ReviveTask string
	// Footprint, if set, digests those of a blueprint's files that count as the
	// node's source. What only a deployment could resolve is unknown.
	Footprint func(blobs Blobs, tree string, properties value.Value) (string, error)
	// Code, if set, digests all of the node's source, or returns "" if only fetching it would tell.
	Code func(blobs Blobs, tree string, properties value.Value) string
	// HasState marks a node that stands for real resources. It is removed from
	// its [Record] whenever it has one, and never reinstalled unasked.
	HasState bool
	// OrderedByReferences makes the node depend on every node that its properties read.
	OrderedByReferences bool
	// Inspect, if set, checks properties against the blueprint's files without
	// starting a process. What only a deployment could resolve is unknown.
	Inspect func(files fs.FS, properties value.Value) Inspection
}

// Ambient marks a text that stands for a secret or a variable, which another process may see differently.
const Ambient = "\uE000"

// Definite makes a text unknown if it holds [Ambient].
func Definite(v value.Value) value.Value {
	if strings.Contains(v.Text(), Ambient) {
		return value.Unknown()
	}
	return v
}

// Whereabouts is what files and settings alone tell of where a node's state is.
type Whereabouts struct {
	// MayBeAt is false for a location that is ruled out.
	MayBeAt func(location string) bool
	// Spelling is set if the settings decide a place outside the store. Nodes with the
	// same one share a state or, if it holds [Ambient], do so within one process.
	Spelling string
}

// Child is a deployment as its owner's properties describe it. Its inputs may be unknown in part.
type Child struct {
	DeploymentID, BlueprintID string
	// Archive is empty for a blueprint that is stored already. If Bundled, it is a path among the owner's files.
	Archive, MainFile string
	Bundled           bool
	Inputs            value.Value
}

// Inspection is what can be learnt of a node from files alone.
type Inspection struct {
	// Outputs lists the declared outputs, if OutputsKnown.
	Outputs      []string
	OutputsKnown bool
	Warnings     []Warning
	// Unused lists the settings that the node shares with others and has no use for. One is a mistake only if no node has.
	Unused []Warning
}

// Warning is a likely mistake in a node's properties.
type Warning struct {
	// Path leads from the properties to the value concerned.
	Path          []string
	Message, Hint string
	// Slip is set if the hint names what was surely meant.
	Slip bool
}
