// Package script runs operations that are mapped to shell or Python scripts.
//
// A script is a child process. It reaches its operation through a socket of its
// own, by the ctx command or the embedded cloudify package. What it prints is
// only ever a log.
package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/child"
	"github.com/terrace/terrace/plugins/source"
)

const runTask = "script_runner.tasks.run"

// Config is what the plugin needs of the program around it.
type Config struct {
	// Executable is the absolute path of a binary that calls [Ctx] when [IsCtx] says so.
	Executable string
	Fetcher    source.Fetcher
	// Environ is the environment that scripts inherit; nil stands for ours.
	Environ []string
}

// New returns the plugin "script".
func New(config Config) plugins.Plugin {
	if config.Environ == nil {
		config.Environ = os.Environ()
	}
	return plugins.Plugin{Name: "script", Recover: recoverAll, Begin: func(execution plugins.Execution) plugins.Runner {
		return &runner{Config: config, execution: execution, workspace: newWorkspace(config.Executable, execution.Dir)}
	}}
}

// runner holds what an execution's scripts share.
type runner struct {
	Config
	execution plugins.Execution
	workspace *workspace
	trees     cache[source.Tree]
	downloads cache[[]byte]
	isPython  cache[bool]
}

func (r *runner) Release(string) error { return nil }

func (r *runner) Close() error { return r.workspace.remove() }

func (r *runner) Run(ctx context.Context, op *plugins.Operation) (plugins.Result, error) {
	if op.Task != runTask {
		return plugins.Result{}, plugins.Finalf("the script plugin has no task %q; its only one is %s", op.Task, runTask)
	}
	script, err := r.load(ctx, op)
	if err != nil {
		return plugins.Result{}, err
	}
	lock, err := r.workspace.lock(ctx, op)
	if err != nil {
		return plugins.Result{}, err
	}
	defer child.Unlock(lock)
	dir, err := r.workspace.newDirectory()
	if err != nil {
		return plugins.Result{}, err
	}
	defer os.RemoveAll(dir)
	socket := dir + ".sock"
	command, err := r.command(script, op.Inputs, dir, socket)
	if err != nil {
		return plugins.Result{}, err
	}
	command.Lock = lock

	s := &session{runner: r, op: op}
	stop, err := s.serve(ctx, socket)
	if err != nil {
		return plugins.Result{}, err
	}
	err = s.run(ctx, script, command)
	stop()
	return plugins.Result{Returned: s.outcome.returned}, s.outcome.decide(err)
}

// run runs the script and logs its output. A failure ends with the last lines.
func (s *session) run(ctx context.Context, script script, command child.Command) error {
	var tail child.Tail
	output := &child.Lines{Each: func(line string) {
		s.log(plugins.Info, line)
		tail.Add(line)
	}}
	script.process.connect(&command, output)
	err := command.Run(ctx)
	output.Flush()
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s failed: %w%s", script.label, explainStart(err, command), tail.String())
}

func isStopped(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, child.ErrKilled)
}

// cache remembers successes by key. Operations that miss at once each do the work.
type cache[T any] struct{ entries sync.Map }

func (c *cache[T]) get(key string, find func() (T, error)) (T, error) {
	if found, ok := c.entries.Load(key); ok {
		return found.(T), nil
	}
	found, err := find()
	if err == nil {
		c.entries.Store(key, found)
	}
	return found, err
}
