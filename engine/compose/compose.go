// Package compose lets one deployment own or use another.
//
// It is a plugin whose operations are calls on the engine itself: a Component
// uploads, creates, installs and removes a child deployment, and a
// SharedResource attaches to one that exists.
package compose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

// New returns the plugin. It needs the engine only once an operation runs, and
// hands others the tasks of the same plugin name that are not about composition.
func New(service func() *engine.Engine, others plugins.RunFunc) plugins.Plugin {
	return plugins.Plugin{
		Name: "cfy_extensions",
		// Reinstalling a component would destroy the modules of its child.
		Traits: map[string]plugins.Traits{
			"cloudify.nodes.Component": {
				HasState: true, OrderedByReferences: true, Child: child, Footprint: footprint,
				InsideTask: insideTask, ObserveTask: observeTask, AdoptTask: adoptTask,
			},
		},
		Repeatable: true,
		Local:      func(task string) bool { return taskNamed(task) != nil },
		Begin: func(execution plugins.Execution) plugins.Runner {
			uploads := &uploads{ids: map[string]bool{}}
			return plugins.RunFunc(func(ctx context.Context, op *plugins.Operation) (plugins.Result, error) {
				task := taskNamed(op.Task)
				if task == nil {
					return others(ctx, op)
				}
				if !op.Instance.Properties.Get("client", "host").IsEmpty() {
					return plugins.Result{}, plugins.Finalf(`"client" names another manager, and terrace composes only the deployments of its own store`)
				}
				c := &call{Operation: op, ctx: ctx, engine: service().Running(execution.ID), execution: execution, uploads: uploads}
				err := task(c)
				return c.result, err
			})
		},
	}
}

func taskNamed(name string) func(*call) error {
	return map[string]func(*call) error{
		insideTask:                        (*call).lookInside,
		observeTask:                       (*call).observe,
		adoptTask:                         (*call).adopt,
		"cloudify_types.blueprint.upload": (*call).uploadAlone,
		"cloudify_types.blueprint.delete": (*call).remove,
		"cloudify_types.component.upload_blueprint":            (*call).uploadForComponent,
		"cloudify_types.component.create":                      (*call).create,
		"cloudify_types.component.execute_start":               (*call).execute,
		"cloudify_types.component.delete":                      (*call).remove,
		"cloudify_types.component.check_status":                func(c *call) error { return c.passDown("check_status") },
		"cloudify_types.component.heal":                        func(c *call) error { return c.passDown("heal") },
		"cloudify_types.component.check_drift":                 (*call).checkDrift,
		"cloudify_types.component.update":                      (*call).update,
		"cloudify_types.component.refresh":                     (*call).refresh,
		"cloudify_types.shared_resource.connect_deployment":    (*call).connect,
		"cloudify_types.shared_resource.refresh":               (*call).refresh,
		"cloudify_types.shared_resource.disconnect_deployment": (*call).disconnect,
		"cloudify_types.shared_resource.execute_workflow":      (*call).executeShared,
	}[name]
}

// call is one operation at work.
type call struct {
	*plugins.Operation
	ctx       context.Context
	engine    *engine.Engine
	execution plugins.Execution
	uploads   *uploads
	result    plugins.Result
	// reviewing takes in turn the plans that the other deployment makes at once.
	reviewing sync.Mutex
	// refused is set once one of those has not passed.
	refused bool
}

func (c *call) config(path ...string) value.Value {
	return c.Instance.Properties.Get("resource_config").Get(path...)
}

// other is the id of the deployment that the instance is attached to, or "".
func (c *call) other() string { return c.Instance.Runtime.Get("deployment", "id").Text() }

func (c *call) attach(id string) {
	c.Instance.Runtime = c.Instance.Runtime.With("deployment", value.Map(value.Entry{Key: "id", Value: value.String(id)}))
}

func (c *call) refresh() error {
	if c.other() == "" {
		return nil
	}
	capabilities, err := c.engine.Offered(c.other())
	if err == nil {
		c.Instance.Runtime = c.Instance.Runtime.With("capabilities", capabilities)
	}
	return err
}

// invoke runs a workflow on the other deployment.
func (c *call) invoke(invocation engine.Invocation) (*run.Report, error) {
	return c.within(func(control engine.Control) (*run.Report, error) {
		return c.engine.Start(c.other(), invocation, control)
	})
}

// within runs work on the other deployment as a part of this operation: its log and
// its plans come here, and a cancel of this execution reaches it at the same level.
func (c *call) within(work func(engine.Control) (*run.Report, error)) (*run.Report, error) {
	mutual, err := c.mayAwaitUs()
	if err != nil {
		return nil, err
	}
	signals, done := run.NewSignals(), make(chan struct{})
	defer close(done)
	for level, raised := range map[store.Status]<-chan struct{}{
		store.Cancelling: c.execution.Stop, store.ForceCancelling: c.ctx.Done(), store.KillCancelling: c.execution.Kill,
	} {
		go func() {
			select {
			case <-raised:
				signals.Raise(level)
			case <-done:
			}
		}()
	}
	report, err := work(engine.Control{
		Options: run.Options{Attributes: c.Detailed, ResetOperations: c.execution.ResetOperations, NoScripts: c.NoScripts}, Signals: signals, Queue: !mutual, Owner: c.execution.ID,
		Observer: run.Observer{Event: c.relay, Review: c.review, Foreseen: c.gather},
	})
	if _, busy := errors.AsType[*engine.BusyError](err); busy && mutual {
		return nil, plugins.Finalf("cannot run a workflow on deployment %s, which is busy and may be waiting for this one", c.other())
	}
	c.noteWork(report)
	// What the other's modules take for sensitive may have come from here.
	if secrets, learnErr := c.engine.Store().Concealed(c.other()); learnErr == nil {
		c.Conceal(value.Strings(secrets...).Sensitive())
	} else if !store.IsNotFound(learnErr) {
		err = errors.Join(err, learnErr)
	}
	if err != nil {
		return report, fmt.Errorf("deployment %s: %w%s", c.other(), err, report.ErrorDetails())
	}
	return report, nil
}

// review puts a module of the other deployment before this one's guards, questions and expectations.
func (c *call) review(ctx context.Context, nodeID string, plan *plugins.Plan) error {
	c.reviewing.Lock()
	defer c.reviewing.Unlock()
	err := c.Review(ctx, &plugins.Plan{Changes: below(nodeID, plan.Changes), Drift: below(nodeID, plan.Drift), Outputs: below(nodeID, plan.Outputs),
		Reasons: of(nodeID, plan.Reasons), Notes: of(nodeID, plan.Notes)})
	c.refused = c.refused || err != nil
	return err
}

// below puts a node's id before addresses. The deployment's is left out, since a plan cannot always tell it.
func below(nodeID string, changes []plugins.Change) []plugins.Change {
	changes = slices.Clone(changes)
	for at := range changes {
		changes[at].Address = nodeID + "/" + changes[at].Address
	}
	return changes
}

func of(nodeID string, texts []string) (attributed []string) {
	for _, text := range texts {
		attributed = append(attributed, nodeID+": "+text)
	}
	return attributed
}

// noteWork adds to the result what a run has done to the other deployment's nodes, or would do with their scripts.
func (c *call) noteWork(report *run.Report) {
	if report == nil {
		return
	}
	for _, node := range report.Nodes {
		if !slices.Contains([]run.Status{run.Create, run.Change, run.Destroy, run.Error}, node.Status) {
			continue
		}
		for _, operation := range node.Operations {
			c.result.Inside = append(c.result.Inside, node.NodeID+"/"+operation)
		}
		if report.DryRun {
			continue
		}
		for _, resource := range node.Resources {
			c.result.Applied = append(c.result.Applied, plugins.Change{Address: node.NodeID + "/" + resource.Address, Action: resource.Action})
		}
	}
}

func (c *call) relay(event store.Event) {
	level := plugins.Level(event.Level)
	if event.Kind != "" {
		level = plugins.Debug
	}
	if event.Kind != run.TaskFailed {
		c.Log(level, fmt.Sprintf("%s/%s: %s", c.other(), event.NodeID, event.Message))
	}
}

func given(values value.Value) blueprint.Given { return blueprint.Given{Values: values} }
