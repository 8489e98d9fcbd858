// Package daemon carries out the operations of a node that serves Terraform
// states from a detached process of our own program.
//
// The process holds a lock on a file for as long as it lives, and ends when
// that file is removed. So no process id is ever trusted, or signalled.
package daemon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// NodeType is the type whose operations these are.
const NodeType = "cloudify.nodes.terraform.Backend"

// TaskPrefix starts the name of every task.
const TaskPrefix = "terrace.backend."

// ReviveTask is the type's [plugins.Traits.ReviveTask].
const ReviveTask = TaskPrefix + "revive"

const (
	host       = "127.0.0.1"
	username   = "terrace"
	namePrefix = "backends/"
)

// Command starts a program that calls [Serve].
type Command struct {
	Executable string
	Args       []string
	// Environ must lead the program to the same store.
	Environ []string
}

// Runner serves one execution.
type Runner struct {
	Command   Command
	Execution plugins.Execution
	// borrowed holds, by instance, the processes of stopped nodes, which run only for this execution.
	borrowed sync.Map
}

// record is what stays the same from start to start. It is a stored format.
type record struct {
	Port     int    `json:"port"`
	Password string `json:"password"`
	// Name is that of the first state. The others lie below it.
	Name    string `json:"name"`
	Stopped bool   `json:"stopped,omitempty"`
}

// node is one operation at work.
type node struct {
	*Runner
	op      *plugins.Operation
	record  record
	process process
}

// Run runs a task whose name starts with [TaskPrefix].
func (r *Runner) Run(ctx context.Context, op *plugins.Operation) error {
	task := map[string]func(*node, context.Context) error{
		"start": (*node).start, "update": (*node).update, "stop": (*node).stop, "delete": (*node).delete,
		"revive": (*node).revive, "check_status": (*node).checkStatus,
	}[strings.TrimPrefix(op.Task, TaskPrefix)]
	if task == nil {
		return plugins.Final(fmt.Errorf("a state backend has no task %s", op.Task))
	}
	n := &node{Runner: r, op: op, process: process(filepath.Join(r.Execution.Dir, ".backend-"+op.Instance.ID))}
	stored, err := op.Keeper.Record()
	if err == nil && len(stored.Data) > 0 {
		err = json.Unmarshal(stored.Data, &n.record)
	}
	if err != nil {
		return err
	}
	return task(n, ctx)
}

// Close ends the processes of stopped nodes.
func (r *Runner) Close() (err error) {
	for _, p := range r.borrowed.Range {
		err = errors.Join(err, p.(process).end(context.Background()))
	}
	return err
}

func (n *node) start(ctx context.Context) error {
	if n.record.Password == "" {
		n.record = record{Password: rand.Text(), Name: namePrefix + n.Execution.DeploymentID + "/" + n.op.Instance.NodeID}
	}
	n.record.Stopped = false
	n.borrowed.Delete(n.op.Instance.ID)
	return n.ensure(ctx, true)
}

func (n *node) update(ctx context.Context) error { return n.ensure(ctx, true) }

// revive lets a run reach the states, even while the node is stopped.
func (n *node) revive(ctx context.Context) error {
	if n.record.Password == "" {
		return nil
	}
	if n.record.Stopped {
		n.borrowed.Store(n.op.Instance.ID, n.process)
	}
	return n.ensure(ctx, false)
}

// ensure has the process run, and publishes how to reach it. With move, one that runs on another port than the node asks for is replaced.
func (n *node) ensure(ctx context.Context, move bool) error {
	port, err := n.fixedPort()
	if err != nil {
		return err
	}
	if move && port != 0 && port != n.record.Port {
		if err := n.process.end(ctx); err != nil {
			return err
		}
	}
	switch alive, err := n.process.alive(); {
	case err != nil:
		return err
	case alive:
		err = n.save()
		n.publish()
		return err
	}
	return n.launch(ctx, port)
}

// fixedPort returns 0 if the node leaves the choice to us.
func (n *node) fixedPort() (int, error) {
	given := n.op.Instance.Properties.Get("port")
	number, _ := value.Number(given.Text())
	if port, ok := number.AsInt(); given.IsNull() || ok && port >= 0 && port <= 65535 {
		return port, nil
	}
	return 0, plugins.Final(errors.Join(fmt.Errorf("port must be from 1 to 65535, not %s", given), n.op.Instance.Unresolved))
}

func (n *node) stop(ctx context.Context) error {
	n.record.Stopped = true
	if err := n.save(); err != nil {
		return err
	}
	return n.process.end(ctx)
}

func (n *node) delete(ctx context.Context) error {
	if err := n.process.end(ctx); err != nil {
		return err
	}
	n.op.Instance.Runtime = n.op.Instance.Runtime.Without("address", "url", "port", "username", "password")
	return errors.Join(n.op.Keeper.SetRecord(plugins.Record{}), os.RemoveAll(n.process.log()))
}

func (n *node) checkStatus(context.Context) error {
	alive, err := n.process.alive()
	if err == nil && (!alive || n.record.Stopped) {
		err = plugins.Final(errors.New("the state backend is stopped"))
	}
	return err
}

// save holds in a preview too, whose process outlives it.
func (n *node) save() error {
	data, err := json.Marshal(n.record)
	if err != nil || n.record.Password == "" {
		return err
	}
	return n.op.Keeper.Lasting().SetRecord(plugins.Record{Data: data})
}

func (n *node) publish() {
	root := url.URL{Scheme: "http", Host: fmt.Sprintf("%s:%d", host, n.record.Port)}
	address := root
	address.Path = "/state/" + n.record.Name
	n.op.Instance.Runtime = n.op.Instance.Runtime.
		With("address", value.String(address.String())).With("url", value.String(root.String())).With("port", value.Int(n.record.Port)).
		With("username", value.String(username)).With("password", value.String(n.record.Password).Sensitive())
}

// Portless returns an address of a daemon's state without its port, which may
// change while the state stays the same. It returns any other text as it is.
func Portless(address string) string {
	if !strings.HasPrefix(address, "http://"+host+":") {
		return address
	}
	return regexp.MustCompile(`^(http://[\d.]+):\d+(/state/`+namePrefix+`)`).ReplaceAllString(address, "$1$2")
}
