// Package scripted carries out the node types whose resource is managed by
// scripts: shell.Script, shell.Data and multiverse.Resource.
//
// A node is recorded before its create script starts, and is read and deleted
// with the scripts, files and environment of that record.
package scripted

import (
	"context"
	"errors"
	"sync"

	"github.com/terrace/terrace/plugins"
)

// The node types.
const (
	ShellType      = "shell.Script"
	DataType       = "shell.Data"
	MultiverseType = "multiverse.Resource"
)

const previewTask = "resource.preview"

// New returns the plugin. Its scripts inherit environ.
func New(environ []string) plugins.Plugin {
	traits := plugins.Traits{PreviewTask: previewTask, HasState: true, OrderedByReferences: true}
	return plugins.Plugin{
		Name:   "scripted",
		Traits: map[string]plugins.Traits{ShellType: traits, DataType: traits, MultiverseType: traits},
		// Nothing says that a user's script can run twice.
		Repeatable: false,
		Begin: func(execution plugins.Execution) plugins.Runner {
			return &runner{execution: execution, environ: environ, spares: newSpares(execution.Dir)}
		},
		Recover: recoverAll,
	}
}

// runner holds what an execution's operations share.
type runner struct {
	execution plugins.Execution
	environ   []string
	// trees holds the blueprints' listings by id.
	trees  sync.Map
	spares *spares
}

// Release implements [plugins.Runner].
func (*runner) Release(string) error { return nil }

// Close implements [plugins.Runner].
func (r *runner) Close() error { return r.spares.remove() }

// node is one operation on one instance.
type node struct {
	*runner
	op *plugins.Operation
	// today is what the blueprint asks for.
	today  definition
	record record
	work   workdir
	result plugins.Result
}

// Run implements [plugins.Runner].
func (r *runner) Run(ctx context.Context, op *plugins.Operation) (plugins.Result, error) {
	n := &node{runner: r, op: op, work: newWorkdir(r.execution.Dir, op.Instance.Dir)}
	task, known := map[string]func(context.Context) error{
		previewTask:             n.preview,
		"resource.apply":        n.apply,
		"resource.delete":       n.uninstall,
		"resource.check_drift":  n.checkDrift,
		"resource.check_status": n.checkStatus,
	}[op.Task]
	if !known {
		return n.result, plugins.Finalf("the scripted plugin has no task %q", op.Task)
	}
	var err error
	if n.today, err = define(op); err != nil {
		return n.result, &plugins.FinalError{Err: err}
	}
	if n.record, err = loadRecord(op.Keeper); err != nil {
		return n.result, err
	}
	// What the scripts print is searched for the secrets that they were given, now or before.
	op.Conceal(n.record.Settings)
	op.Conceal(op.Instance.Runtime)
	n.today.Settings = op.Conceal(n.today.Settings)
	err = task(ctx)
	return n.result, errors.Join(err, n.work.close(r.spares))
}

func (n *node) warn(message string) { n.op.Log(plugins.Warn, message) }
