// Package keys makes key pairs and passwords, and keeps them as secrets or files.
//
// It never overwrites what it did not make, and removes only what it made and
// nobody has changed since. What it is about to make is recorded first, so an
// operation that was cut short can run again.
package keys

import (
	"context"
	"fmt"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// New returns the plugin "keys", which serves the RSAKey node type.
func New() plugins.Plugin {
	return plugins.Plugin{Name: "keys", Repeatable: true, Begin: func(execution plugins.Execution) plugins.Runner {
		return plugins.RunFunc(func(_ context.Context, op *plugins.Operation) (plugins.Result, error) {
			return plugins.Result{}, run(op, map[string]func(*ledger) error{
				"cloudify_ssh_key.operations.create": func(l *ledger) error { return createKeyPair(l, execution.DeploymentID) },
				"cloudify_ssh_key.operations.delete": deleteKeyPair,
			})
		})
	}}
}

// PasswordSecret runs the tasks of the PasswordSecret node type.
var PasswordSecret plugins.RunFunc = func(_ context.Context, op *plugins.Operation) (plugins.Result, error) {
	return plugins.Result{}, run(op, map[string]func(*ledger) error{
		"cloudify_types.password_secret.create": createPassword,
		"cloudify_types.password_secret.delete": deletePassword,
	})
}

// turn makes nodes that share a secret's name take turns, so that the second finds the first's.
var turn sync.Mutex

func run(op *plugins.Operation, tasks map[string]func(*ledger) error) error {
	task, known := tasks[op.Task]
	if !known {
		return plugins.Finalf("the task %q is not supported", op.Task)
	}
	turn.Lock()
	defer turn.Unlock()
	l, err := openLedger(op)
	if err != nil {
		return err
	}
	return task(l)
}

// settings returns the node's properties with the operation's inputs laid over them.
func settings(op *plugins.Operation) (value.Value, error) {
	merged := value.Merge(op.Instance.Properties, op.Inputs)
	if merged.HasUnknown() {
		return merged, fmt.Errorf("a property cannot be evaluated: %w", op.Instance.Unresolved)
	}
	return merged, nil
}

// integer also takes digits as text, which is what an input or a secret may give.
func integer(settings value.Value, key string, fallback int) (int, error) {
	setting := settings.Get(key)
	if setting.IsNull() {
		return fallback, nil
	}
	number, _ := value.Number(setting.Text())
	if n, ok := number.AsInt(); ok {
		return n, nil
	}
	return 0, plugins.Finalf("%s must be an integer, not %s", key, setting)
}
