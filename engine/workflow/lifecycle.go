package workflow

import (
	"cmp"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

// The interfaces that workflows call, ready for an operation's name.
const (
	lifecycle    = "cloudify.interfaces.lifecycle."
	validation   = "cloudify.interfaces.validation."
	monitoring   = "cloudify.interfaces.monitoring."
	relationship = "cloudify.interfaces.relationship_lifecycle."
	hostState    = "cloudify.interfaces.host.get_state"
	establish    = relationship + "establish"
	unlink       = relationship + "unlink"
)

// stage is one operation of an install or an uninstall.
type stage struct {
	operation string
	// linked marks a relationship operation, which runs on both sides of every link.
	linked bool
	// during and after are the states that the stage sets: only if its operation is mapped, unless always.
	during, after deploy.State
	always        bool
	// skip lists the states that, held when the workflow began, leave the stage out.
	skip []deploy.State
	// undo lists the operations that clear away a failed try before a resume repeats the stage.
	undo []string
}

var (
	progression = []deploy.State{
		deploy.Creating, deploy.Created, deploy.Configuring, deploy.Configured, deploy.Starting, deploy.Started,
	}
	absent     = []deploy.State{deploy.Uninitialized, deploy.Deleted}
	notRunning = []deploy.State{deploy.Uninitialized, deploy.Configured, deploy.Stopped, deploy.Deleting, deploy.Deleted}
)

func from(state deploy.State) []deploy.State { return progression[slices.Index(progression, state):] }

var installStages = []stage{
	{operation: validation + "create", during: deploy.Initializing, always: true, skip: from(deploy.Creating)},
	{operation: lifecycle + "precreate", skip: from(deploy.Creating)},
	{
		operation: lifecycle + "create", during: deploy.Creating, after: deploy.Created, skip: from(deploy.Created),
		undo: []string{lifecycle + "delete", lifecycle + "postdelete"},
	},
	{operation: relationship + "preconfigure", linked: true, skip: from(deploy.Configured)},
	{operation: lifecycle + "configure", during: deploy.Configuring, after: deploy.Configured, skip: from(deploy.Configured)},
	{operation: relationship + "postconfigure", linked: true},
	{operation: lifecycle + "start", during: deploy.Starting, undo: []string{lifecycle + "prestop", lifecycle + "stop"}},
	{operation: hostState},
	{operation: lifecycle + "poststart"},
	{operation: monitoring + "start"},
	{operation: establish, linked: true, after: deploy.Started, always: true},
}

var stopStages = []stage{
	{operation: validation + "delete", during: deploy.Stopping, always: true, skip: notRunning},
	{operation: monitoring + "stop", skip: notRunning},
	{operation: lifecycle + "prestop", skip: notRunning},
	{operation: lifecycle + "stop", after: deploy.Stopped, always: true, skip: notRunning},
}

var deleteStages = []stage{
	{operation: unlink, linked: true, skip: absent},
	{operation: lifecycle + "delete", during: deploy.Deleting, skip: absent},
	{operation: lifecycle + "postdelete", after: deploy.Deleted, always: true, skip: absent},
}

// passage is one instance's way through stages.
type passage struct {
	*run.Sequence
	// template is what every call on the way has in common.
	template run.Call
	// was is the state in which the workflow found the instance.
	was deploy.State
	// deleteInputs lie over the inputs of the delete operation.
	deleteInputs value.Value
}

func (p passage) through(stages []stage) error {
	for _, stage := range stages {
		if slices.Contains(stage.skip, p.was) {
			continue
		}
		if err := p.pass(stage); err != nil {
			return err
		}
	}
	return nil
}

func (p passage) pass(stage stage) error {
	call := p.call(stage.operation)
	if p.Run.Signals.Stop.Err() != nil && deploy.Mapped(call.Operation) {
		return run.ErrCancelled
	}
	sets := stage.always || deploy.Mapped(call.Operation)
	if sets && stage.during != "" {
		p.Update(setState(stage.during))
	}
	if sets && stage.after != "" {
		call.Then = setState(stage.after)
	}
	if stage.linked {
		if err := p.links(stage.operation, p.ownLinks()); err != nil {
			return err
		}
	}
	// A node with state knows what its failed try built, and undoing it would destroy that.
	if p.Repeats(call) && !call.View.Traits.HasState {
		for _, name := range stage.undo {
			undo := p.call(name)
			undo.IgnoreFailure, undo.Check = true, true
			if _, err := p.Call(undo); err != nil {
				return err
			}
		}
	}
	_, err := p.Call(call)
	return err
}

func (p passage) call(name string) run.Call {
	call := p.template
	call.Operation, call.UntilTrue = call.View.Node.Operations[name], name == hostState
	if name == lifecycle+"delete" && call.View.Traits.HasState {
		call.Inputs = p.deleteInputs
	}
	return call
}

func (p passage) ownLinks() []deploy.Link {
	links := p.template.View.Links()
	if p.template.Removal {
		return slices.DeleteFunc(links, p.Instance.Facts().IsUnlinked())
	}
	return links
}

// byTarget groups links by their target's node, in declared order, or the reverse for unlink.
func byTarget(operation string, links []deploy.Link) (groups [][]deploy.Link) {
	if operation == unlink {
		links = slices.Clone(links)
		slices.Reverse(links)
	}
	for at, link := range links {
		if at == 0 || link.Target != links[at-1].Target {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], link)
	}
	return groups
}

// links runs a relationship operation on both sides of links. A failure holds back later target nodes.
func (p passage) links(name string, links []deploy.Link) error {
	for _, group := range byTarget(name, links) {
		if _, err := p.together(name, group); err != nil {
			return err
		}
	}
	return nil
}

// together runs a relationship operation on all of links at once, and returns those that got through.
func (p passage) together(name string, links []deploy.Link) (done []deploy.Link, failure error) {
	var calls []run.Call
	for _, link := range links {
		calls = append(calls, p.linkCalls(name, link)...)
	}
	failed := map[string]bool{}
	for at, err := range p.Together(calls) {
		if err != nil {
			failure, failed[calls[at].Link.Key()] = cmp.Or(failure, err), true
		}
	}
	return slices.DeleteFunc(slices.Clone(links), func(link deploy.Link) bool { return failed[link.Key()] }), failure
}

// linkCalls returns the mapped calls of a link's source side and target side.
func (p passage) linkCalls(name string, link deploy.Link) (calls []run.Call) {
	if p.Run.Deployment.Instance(link.TargetID) == nil {
		return nil
	}
	for side, operations := range []map[string]*blueprint.Operation{link.SourceOperations, link.TargetOperations} {
		if call := p.template; deploy.Mapped(operations[name]) {
			call.Operation, call.Link, call.OnTarget = operations[name], &link, side == 1
			calls = append(calls, call)
		}
	}
	return calls
}

// relink establishes or unlinks links of an instance that otherwise stays as it is.
func (p passage) relink(name string, links []deploy.Link) error {
	for _, group := range byTarget(name, links) {
		done, err := p.together(name, group)
		p.Update(func(facts *deploy.Facts) { facts.SetLinked(done, name == establish) })
		if err != nil {
			return err
		}
	}
	return nil
}

// operations runs a node's operations in turn.
func (p passage) operations(names ...string) error {
	for _, name := range names {
		if _, err := p.Call(p.call(name)); err != nil {
			return err
		}
	}
	return nil
}

func setState(state deploy.State) func(*deploy.Facts) {
	return func(facts *deploy.Facts) { facts.State = state }
}

func mapsAny(view *deploy.View, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return deploy.Mapped(view.Node.Operations[name]) })
}
