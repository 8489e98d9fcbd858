package blueprint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

// The built-in types that the language itself gives a meaning.
const (
	computeType    = "cloudify.nodes.Compute"
	rootType       = "cloudify.nodes.Root"
	moduleType     = "cloudify.nodes.terraform.Module"
	dependsOn      = "cloudify.relationships.depends_on"
	connectedTo    = "cloudify.relationships.connected_to"
	containedIn    = "cloudify.relationships.contained_in"
	dependsOnStage = "cloudify.relationships.depends_on_lifecycle_operation"
)

// Blueprint is a checked blueprint with its imports merged in. It must not be changed.
type Blueprint struct {
	Description string
	// Nodes are in the order of their files. A template with for_each is still one node.
	Nodes                 []*Node
	Inputs                []*Parameter
	Outputs, Capabilities []*Output
	Workflows             map[string]*Workflow
	// Labels are for deployments.
	Labels []Label
	// Settings is deployment_settings: a map, or null.
	Settings Term
	// ResourceGroups maps each name to an expression for [CompileResourceGroup].
	ResourceGroups value.Value
	Warnings       Diagnostics

	nodes       map[string]*Node
	inputs      map[string]*Parameter
	groups      []*scalingGroup
	planChecks  []Term
	outputReads []Reference
	// defaultVariables names the variables of module_defaults in the order written.
	defaultVariables []string
	sources          sources
	// dialect is the main file's.
	dialect dialect
}

// Node returns the node with this id, or nil.
func (b *Blueprint) Node(id string) *Node { return b.nodes[id] }

// OutputReads lists each place where get_output or an expression reads an output by a literal name.
func (b *Blueprint) OutputReads() []Reference { return slices.Clone(b.outputReads) }

// Label is one key of labels.
type Label struct {
	Key string
	// Values is a list.
	Values Term
}

// Node is a node template with all that it inherits filled in.
type Node struct {
	ID  string
	Pos Pos
	// Template is the id as written. It differs from ID in a node that for_each made.
	Template string
	// Type is the type as written. Types is its hierarchy, from the root to the type itself.
	Type  string
	Types []string
	// Origin is the stored blueprint whose files the node's paths refer to, or "" for this one.
	Origin string
	// Properties is a map.
	Properties Term
	// Operations holds every declared operation by its full name, mapped or not.
	Operations    map[string]*Operation
	Relationships []*Relationship
	// References lists the other nodes that the properties and hooks read at run time.
	References []Reference
	// Host is the Compute node that holds this one, itself included, or "".
	Host string
	// RenamedFrom is the id that the node had before, or "".
	RenamedFrom string
	// Guards are known once the inputs are bound.
	Guards Guards
	// Retry is known once the inputs are bound.
	Retry Retry
	// WorkerQueue names the workers that must run the node's operations, or is "". It is known once the inputs are bound.
	WorkerQueue string

	// container is the node that this one is contained in, or "".
	container string
	// shortFields, for a terraform.Module, are the properties that moved into resource_config.
	shortFields *schema
	when        Term
	// ownGuards is a map of the template's own guard keys.
	ownGuards Term
	counts    counts
	retry     Term
	queue     Term
	// allProperties, in a blueprint's node, has the default variables that Properties goes without.
	allProperties Term

	// forEach and renamedKeys belong to a template; key and keyed, which is each.value, to a node made from one.
	forEach     Term
	renamedKeys []member
	key         string
	keyed       Term
}

// IsA reports whether the node's type is, or derives from, the named one.
func (n *Node) IsA(typeName string) bool { return slices.Contains(n.Types, typeName) }

// Operation finds an operation by its full name, or by a last part that only
// one interface has, counting only mapped operations if there are any. It
// returns nil if there is none.
func (n *Node) Operation(name string) (*Operation, error) {
	if op, ok := n.Operations[name]; ok {
		return op, nil
	}
	var declared *Operation
	var mapped []string
	for full, op := range n.Operations {
		if op.lastPart != name {
			continue
		}
		if declared == nil || full < declared.Name {
			declared = op
		}
		if op.Plugin != "" {
			mapped = append(mapped, full)
		}
	}
	switch slices.Sort(mapped); len(mapped) {
	case 0:
		return declared, nil
	case 1:
		return n.Operations[mapped[0]], nil
	}
	return nil, fmt.Errorf("operation %q is ambiguous on node %q; use one of %s", name, n.ID, strings.Join(mapped, ", "))
}

// Reference is a place where a node's runtime properties are read.
type Reference struct {
	Node string
	Pos  Pos
	// Output is the output's name, where a literal one is read.
	Output string
}

// Relationship is one entry of a node's relationships.
type Relationship struct {
	Pos    Pos
	Target string
	Type   string
	Types  []string
	// Properties is a map.
	Properties                         Term
	SourceOperations, TargetOperations map[string]*Operation

	// named is the target as written, which may add a key to a template with for_each.
	named Term
}

// IsA reports whether the relationship's type is, or derives from, the named one.
func (r *Relationship) IsA(typeName string) bool { return slices.Contains(r.Types, typeName) }

// Operation is an operation after inheritance and overrides.
type Operation struct {
	// Name is the interface and the operation, joined by a dot.
	Name string
	Pos  Pos
	// Plugin and Task are empty if the operation does nothing. Plugin carries no namespace.
	Plugin, Task string
	// BuiltIn reports whether Plugin was declared by an embedded file.
	BuiltIn bool
	// Executor is "central_deployment_agent" or "host_agent".
	Executor string
	// Origin is the stored blueprint that holds the script, or "" for this one.
	Origin string
	// Inputs is a map.
	Inputs Term
	// MaxRetries and RetryInterval are nil where unset. Timeout is 0 for none.
	MaxRetries         *int
	RetryInterval      *time.Duration
	Timeout            time.Duration
	TimeoutRecoverable bool

	lastPart string
	// followsHost marks a script with no executor of its own, which belongs on its node's host if there is one.
	followsHost bool
}

// Guards are a node's rules about what may be applied to it.
type Guards struct {
	Protect      bool `json:"protect"`
	CheckDestroy bool `json:"check_destroy"`
	// PlanChecks holds the blueprint's rules, then the node's.
	PlanChecks []PlanCheck `json:"plan_checks"`
}

// Retry says which of a module's failures are worth another try. The zero value retries none.
type Retry struct {
	// Errors holds patterns, of which one must match the failure's text.
	Errors []*regexp.Regexp
	// Attempts counts the first try too.
	Attempts int
	// Interval is nil where unset.
	Interval *time.Duration
}

// The names under which a module's hooks are in [Node.Operations].
const (
	HookBeforePlan  = hooksInterface + ".before_plan"
	HookBeforeApply = hooksInterface + ".before_apply"
	HookAfterApply  = hooksInterface + ".after_apply"
	HookOnError     = hooksInterface + ".on_error"

	hooksInterface = "terrace.hooks"
)

// PlanCheck is an expression that must be true of a node's plan.
type PlanCheck struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

// Output is an entry of outputs or capabilities.
type Output struct {
	Name, Description string
	Value             Term
}

// Workflow is a declared workflow. It has either a mapping or steps.
type Workflow struct {
	Name string
	Pos  Pos
	// Plugin and Task are the mapping. BuiltIn reports whether an embedded file declared Plugin.
	Plugin, Task string
	BuiltIn      bool
	Parameters   []*Parameter
	Steps        []*Step
	// Unavailable is set by "available: false".
	Unavailable       bool
	NodeTypesRequired []string
}

// Step is one step of a workflow: an operation or another workflow.
type Step struct {
	Pos                 Pos
	Operation, Workflow string
	// Parameters is a map of all that the step hands on: its filters, and an
	// operation's inputs as operation_kwargs or a workflow's own parameters.
	Parameters Term
	// When gives a boolean.
	When Term
}

// Parameter declares an input or a workflow's parameter.
type Parameter struct {
	Name, Type, Description string
	Pos                     Pos
	// Default is unevaluated, and null if there is none.
	Default value.Value
	// Required reports whether a value must be given.
	Required bool
	Hidden   bool

	declared *declaration
}

// Given is what a user passed with -i or -p.
type Given struct {
	// Values is a map, or null for nothing.
	Values value.Value `json:"values"`
	// Pairs names the keys that came as NAME=TEXT, to be read by their declared type.
	Pairs []string `json:"pairs"`
}

// Instance is a node instance's place in a deployment. It is a stored format.
type Instance struct {
	ID   string `json:"id"`
	Node string `json:"node"`
	// Index counts a node's instances from 1.
	Index int `json:"index"`
	// Container and Host are instance ids, or "".
	Container string `json:"container,omitempty"`
	Host      string `json:"host,omitempty"`
	// Links follow the order of the node's relationships.
	Links []Link `json:"links,omitempty"`
	// Groups maps each scaling group that holds the instance to the id of the group's instance.
	Groups map[string]string `json:"groups,omitempty"`
	// DeclaredCount and DeclaredGroupCounts are what the blueprint gave the node
	// and its groups, by which an update tells a scaled count from an edited one.
	DeclaredCount       int            `json:"declared_count"`
	DeclaredGroupCounts map[string]int `json:"declared_group_counts,omitempty"`
}

// Link is a relationship between two instances.
type Link struct {
	// Relationship is an index into the source node's relationships.
	Relationship int    `json:"relationship"`
	Target       string `json:"target"`
}
