// Package workflow turns workflows into graphs of tasks.
//
// Every workflow is one graph, or a sequence of them where it decides midway.
// Nothing here knows a plugin by name: what is special about a node comes from
// its traits.
package workflow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
)

// builtInPlugin is the plugin that the built-in types map their workflows to.
const builtInPlugin = "default_workflows"

// Request asks for one of a blueprint's workflows.
type Request struct {
	Name string `json:"name"`
	// Parameters are complete and checked.
	Parameters value.Value `json:"parameters"`
	// Where narrows the workflow's filters further.
	Where string `json:"where,omitempty"`
	// Force stops or uninstalls a deployment that others depend on.
	Force bool `json:"force,omitempty"`
	// Owner is the deployment whose component this one is, if that is who asks.
	Owner string `json:"owner,omitempty"`

	// UninstallChildren serves uninstall's "recursive".
	UninstallChildren func() error `json:"-"`
}

// flow is a workflow at work.
type flow struct {
	run     *run.Run
	d       *deploy.Deployment
	request Request
	// path leads to this workflow through the steps that called it.
	path string
	// within, if set, is what the filter of those steps' workflow allows.
	within deploy.Set
	// settled names the parameters that the calling step has evaluated. What a node has reported must not run as a function.
	settled []string
	// converging is set in an apply or an update, which keep count of every link.
	converging bool
}

func newFlow(r *run.Run) *flow { return &flow{run: r, d: r.Deployment} }

// Run runs a workflow that [Find] has accepted.
func Run(r *run.Run, request Request) error {
	f := newFlow(r)
	f.request = request
	return f.start()
}

func (f *flow) start() error {
	declared, err := Find(f.d, f.run.Plugins, f.request.Name)
	if err != nil {
		return err
	}
	if len(declared.Steps) > 0 {
		return f.steps(declared)
	}
	implementation, _ := implementationOf(declared, f.run.Plugins)
	return implementation(f)
}

// Find returns a deployment's workflow, or says why it cannot be started.
func Find(d *deploy.Deployment, available deploy.Plugins, name string) (*blueprint.Workflow, error) {
	workflows := d.Definition.Revision.Blueprint.Workflows
	declared, ok := workflows[name]
	switch {
	case !ok:
		return nil, deploy.Unknown("workflow", name, slices.Collect(maps.Keys(workflows)))
	case declared.Unavailable:
		return nil, fmt.Errorf("the blueprint marks workflow %q as not available", name)
	}
	hasType := func(node *blueprint.Node) bool { return slices.ContainsFunc(declared.NodeTypesRequired, node.IsA) }
	if len(declared.NodeTypesRequired) > 0 && !slices.ContainsFunc(d.Definition.Bound.Nodes, hasType) {
		return nil, fmt.Errorf("workflow %q needs a node of type %s, and there is none", name, run.Enumerate(declared.NodeTypesRequired))
	}
	if len(declared.Steps) > 0 {
		return declared, nil
	}
	_, err := implementationOf(declared, available)
	return declared, err
}

func implementationOf(declared *blueprint.Workflow, available deploy.Plugins) (func(*flow) error, error) {
	if plugin, ok := available.Find(declared.Plugin); ok {
		if offered, ok := plugin.Workflows[declared.Task]; ok {
			return func(f *flow) error { return f.pluginWorkflow(offered) }, nil
		}
	}
	if declared.Plugin == builtInPlugin {
		name := deploy.ShortName(declared.Task)
		if implementation := builtIn(name); implementation != nil {
			return implementation, nil
		}
		if name == "install_new_agents" || name == "validate_agents" {
			return nil, fmt.Errorf("workflow %q manages host agents, and terrace has none", declared.Name)
		}
	}
	return nil, fmt.Errorf("workflow %q is written in Python (%s.%s), and terrace runs no Python workflows; "+
		"map it to a built-in workflow, or list its steps", declared.Name, declared.Plugin, declared.Task)
}

func builtIn(name string) func(*flow) error {
	return map[string]func(*flow) error{
		"install":                           (*flow).install,
		"uninstall":                         (*flow).uninstall,
		"reinstall":                         (*flow).reinstall,
		"rollback":                          (*flow).rollback,
		"execute_operation":                 (*flow).executeOperation,
		ExecuteResource:                     (*flow).executeResource,
		"start":                             (*flow).startNodes,
		"stop":                              (*flow).stopNodes,
		"restart":                           (*flow).restart,
		"pull":                              (*flow).pull,
		"check_status":                      (*flow).checkStatus,
		"check_drift":                       (*flow).checkDrift,
		"heal":                              (*flow).heal,
		"auto_heal_reinstall_node_subgraph": (*flow).heal,
		"scale":                             (*flow).scale,
		"scale_entity":                      (*flow).scale,
	}[name]
}

func (f *flow) parameter(name string) value.Value { return f.request.Parameters.Get(name) }

// flag has a default of its own, because a blueprint that maps a built-in
// workflow under another name need not declare every parameter.
func (f *flow) flag(name string, byDefault bool) bool {
	if given := f.parameter(name); !given.IsNull() {
		return given.IsTrue()
	}
	return byDefault
}

// names reads a list of names, or one name alone.
func (f *flow) names(name string) []string {
	if given := f.parameter(name); given.Text() != "" {
		return []string{given.Text()}
	}
	return f.parameter(name).Texts()
}

func (f *flow) graph(phase string, tasks []run.Task) error { return f.run.Graph(f.path+phase, tasks) }

func (f *flow) once(name string, part func() error) error { return f.run.Once(f.path+name, part) }

func (f *flow) pluginWorkflow(offered plugins.Workflow) error {
	filter := f.filter()
	selected, err := f.selectedBy(filter)
	if err != nil {
		return err
	}
	selected = selected.Where(func(i *deploy.Instance) bool { return i.Current().Node.IsA(offered.NodeType) })
	absent := selected.Where(func(i *deploy.Instance) bool { return offered.NeedsInstalled && !i.Facts().Installed() })
	if len(absent) > 0 && filter.namesNodes() {
		return fmt.Errorf("%s is not installed; run the install workflow first", nodeIDs(absent))
	}
	selected = selected.Where(func(i *deploy.Instance) bool { return !absent[i] })
	inputs := f.request.Parameters.Without(filterParameters...)
	if err := filter.refuseBroadcast(selected, inputs, offered.SingleNodeInputs); err != nil {
		return err
	}
	for _, i := range f.d.Instances {
		if absent[i] {
			f.run.Skip(i, "it is not installed")
		}
	}
	return f.operate("operation", selected, true, offered.Operation, inputs, true)
}
