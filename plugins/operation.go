package plugins

import (
	"context"
	"fmt"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

// Operation is one attempt at one operation. A worker gets its plain fields as JSON.
type Operation struct {
	// Name is the full name, such as "cloudify.interfaces.lifecycle.create".
	Name string
	// Task is the implementation less its plugin name, such as "cloudify_tf.tasks.apply".
	Task   string
	Inputs value.Value
	// RetryNumber counts from 0. MaxRetries is -1 for no limit.
	RetryNumber, MaxRetries int

	// Instance is what the operation acts on. In a relationship operation it is
	// the same pointer as Source or Target, which are otherwise nil.
	Instance, Source, Target *Instance `json:"-"`
	// Targets resolves the instances that Instance depends on, by relationship or by reference, for reading.
	Targets func() []*Instance `json:"-"`

	// Tree is the id, in Keeper, of the blueprint's files.
	Tree    string
	Keeper  Keeper  `json:"-"`
	Secrets Secrets `json:"-"`
	// Unmasked is Secrets for what is kept among them but is no secret, such as a public key.
	Unmasked Secrets `json:"-"`
	// Log records one message, masking every secret known to the execution.
	Log func(level Level, message string) `json:"-"`
	// Conceal makes the sensitive parts of a value known to the execution, and
	// returns the value with every string that holds a known secret marked too.
	// The engine does this for all that it hands over or gets back.
	Conceal func(value.Value) value.Value `json:"-"`

	// Review must pass a plan before it is applied; it may wait for a person.
	Review func(ctx context.Context, plan *Plan) error `json:"-"`
	// Detailed asks that plans carry each change's attributes, which can cost a command.
	Detailed bool
	// SkipUnchanged lets an update do nothing if all that it would use matches its record.
	SkipUnchanged bool
	// Repair holds an update to what a drift check has just seen: it fetches nothing, and undoes nobody's apply.
	Repair bool
	// Prune lets an update remove what has left the node, and NoScripts forbids it to run any script there.
	Prune, NoScripts bool
	// PreferProperties makes a removal take Properties over its record wherever they are known.
	PreferProperties bool
	// Unrecorded makes a removal, or its preview, take over what Properties point
	// to although the node has no record, as adopting it first would.
	Unrecorded bool
	// Preview is set for [Traits.PreviewTask].
	Preview Preview
}

// Instance is a node instance as an operation sees it.
type Instance struct {
	ID, NodeID string
	// Index counts a node's instances from 1.
	Index int
	// Types is the node's type hierarchy, its own type last.
	Types []string
	// HostIP is the address of the Compute that holds the instance, if any.
	HostIP string
	// Properties are the node's, evaluated just now. A function that failed is
	// unknown here, and its error is Unresolved.
	Properties value.Value
	Unresolved error `json:"-"`
	// Runtime holds the runtime properties. A plugin assigns to it, and the
	// engine stores the keys that changed, even if the operation fails.
	Runtime value.Value
	// Dir is the instance's own work directory: the same path in every run, not
	// yet created, and free to be deleted between runs.
	Dir string
}

// Result is what an operation reports. It counts even beside an error.
type Result struct {
	// Returned is the operation's own value; a drift check's is empty when in sync.
	Returned value.Value
	// Applied lists the changes that were really made.
	Applied []Change
	// Commands names the commands that ran, such as "init" and "plan".
	Commands []string
	// Inside names the operations that ran, or would run, on the nodes that the instance holds.
	Inside []string
	// Skipped is the reason why there was nothing to do, if so.
	Skipped string
	// Exists is the answer of [Traits.ObserveTask]: whether the state holds anything.
	// For a node that holds others, it says that the states show all of them to be installed.
	Exists bool
	// Held is the rest of that answer for a node that holds others.
	Held []Sighting
	// Plan is the answer of [Traits.PreviewTask].
	Plan *Plan
}

// Observation tells a node that holds others what [Traits.ObserveTask] is for.
type Observation string

// The observations.
const (
	// ForValues needs only the runtime properties.
	ForValues Observation = "values"
	// AsWanted and AsStored need [Result.Held]: as the node's properties have it, and as the store does.
	AsWanted Observation = "wanted"
	AsStored Observation = "stored"
)

// Inputs are those that ask for the observation.
func (o Observation) Inputs() value.Value { return value.Map().With("for", value.String(string(o))) }

// Sighting is what has been seen of a module's own backend.
type Sighting struct {
	// Path is the module's node id, after those of the nodes that hold it, as in "part/db".
	Path, Location string
	// Exists is set if the state holds anything, and Leaving if the module has left its blueprint.
	Exists, Leaving bool
}

// Level is a log message's severity.
type Level string

// The levels.
const (
	Debug   Level = "debug"
	Info    Level = "info"
	Warn    Level = "warning"
	Failure Level = "error"
	// Trace is a program's own log, which the user has turned on and so always sees.
	Trace Level = "trace"
)

// FinalError is a failure that no retry can mend.
type FinalError struct{ Err error }

func (e *FinalError) Error() string { return e.Err.Error() }

func (e *FinalError) Unwrap() error { return e.Err }

// Final makes an error, if there is one, a [FinalError].
func Final(err error) error {
	if err == nil {
		return nil
	}
	return &FinalError{Err: err}
}

// Finalf is [fmt.Errorf] for a [FinalError].
func Finalf(format string, args ...any) error { return &FinalError{Err: fmt.Errorf(format, args...)} }

// RetryError is an operation's own request to be run again.
type RetryError struct {
	Message string
	// After is the delay asked for; nil leaves it to the operation's settings.
	After *time.Duration
}

func (e *RetryError) Error() string { return e.Message }
