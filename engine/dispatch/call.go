package dispatch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
)

// Request is an operation as a local plugin would get it, with what a worker needs to make its keeper.
type Request struct {
	Plugin    string
	Operation *plugins.Operation
	// Owner, Preview, Author, Borrowed and NoSecrets are those of [link.Operation].
	Owner     state.Owner
	Preview   bool
	Author    string
	Borrowed  *borrow.Secrets
	NoSecrets bool
	// Targets are those of the operation, if its plugin reads them.
	Targets []*plugins.Instance
}

// call is one operation that a worker runs.
type call struct {
	Request
	ctx       context.Context
	line      *link.Line
	number    int
	done      chan link.Message
	answering sync.WaitGroup

	mu sync.Mutex // guards originals
	// originals holds the errors that the worker knows by their numbers.
	originals []error
}

func (c *call) lent() []*plugins.Instance {
	if op := c.Operation; op.Source != nil {
		return []*plugins.Instance{op.Source, op.Target}
	}
	return []*plugins.Instance{c.Operation.Instance}
}

func (c *call) describe() *link.Operation {
	described := &link.Operation{
		Plugin: c.Plugin, Settings: *c.Operation, Lent: c.describeInstances(c.lent()), Targets: c.describeInstances(c.Targets),
		Owner: c.Owner, Preview: c.Preview, Author: c.Author, Borrowed: c.Borrowed.Loan(), NoSecrets: c.NoSecrets,
	}
	if c.Operation.Instance == c.Operation.Target {
		described.Subject = 1
	}
	if deadline, ok := c.ctx.Deadline(); ok {
		described.Timeout = max(time.Until(deadline), 1)
	}
	return described
}

func (c *call) describeInstances(instances []*plugins.Instance) (described []link.Instance) {
	for _, i := range instances {
		described = append(described, link.Instance{Settings: *i, Unresolved: c.keep(i.Unresolved)})
	}
	return described
}

// keep describes an error such that it can come back as itself.
func (c *call) keep(err error) *link.Failure {
	failure := link.Describe(err)
	if failure != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		failure.Originals, c.originals = []int{len(c.originals)}, append(c.originals, err)
	}
	return failure
}

// receive must not wait, since a review can run a hook through the same line.
func (c *call) receive(m link.Message) {
	switch m.Kind {
	case link.Log:
		c.Operation.Log(m.Level, m.Text)
	case link.Done:
		c.done <- m
	default:
		c.answering.Go(func() {
			answer := link.Message{Kind: link.Answer, Call: c.number, Question: m.Question}
			var err error
			answer.Value, answer.Exists, err = c.answer(m)
			answer.Failure = c.keep(err)
			c.line.Send(answer)
		})
	}
}

func (c *call) answer(question link.Message) (v value.Value, exists bool, err error) {
	op, secrets := c.Operation, c.Operation.Secrets
	if question.Unmasked {
		secrets = op.Unmasked
	}
	switch question.Kind {
	case link.Review:
		err = op.Review(c.ctx, question.Plan)
	case link.Conceal:
		v = op.Conceal(question.Value)
	case link.GetSecret:
		v, exists, err = secrets.Secret(question.Key)
	case link.SetSecret:
		err = secrets.SetSecret(question.Key, question.Value)
	case link.DeleteSecret:
		err = secrets.DeleteSecret(question.Key)
	case link.Borrow:
		v, err = c.Borrowed.Get(question.Key)
	default:
		err = fmt.Errorf("the worker asks %q, which this terrace does not know; run the same version everywhere", question.Kind)
	}
	return v, exists, err
}

func (c *call) conclude(done link.Message) (plugins.Result, error) {
	for at, runtime := range done.Runtime {
		c.lent()[at].Runtime = runtime
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return *done.Result, done.Failure.Err(c.originals)
}
