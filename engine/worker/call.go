package worker

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/conceal"
	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
)

// call is one operation at work.
type call struct {
	*link.Operation
	job    *job
	number int
	// asked is set once the owner has been asked anything, from which it may have learnt a secret.
	asked atomic.Bool
}

// run returns the message that ends the call.
func (c *call) run(ctx context.Context) link.Message {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	lent := c.instances(c.Lent)
	done := link.Message{Kind: link.Done, Call: c.number, Result: new(plugins.Result)}
	runner, err := c.job.runner(ctx, c.Plugin, func(message string) { c.log(plugins.Warn, message) })
	if err == nil {
		err = run.Contain(func() (err error) {
			*done.Result, err = runner.Run(ctx, c.operation(lent))
			return err
		})
	}
	for _, instance := range lent {
		done.Runtime = append(done.Runtime, instance.Runtime)
	}
	switch signals := c.job.Signals; {
	case err == nil:
	case signals.Kill.Err() != nil:
		err = &plugins.FinalError{Err: fmt.Errorf("%w: its worker was told to kill it: %w", link.ErrInDoubt, err)}
	case signals.Interrupt.Err() != nil:
		err = fmt.Errorf("its worker was told to interrupt it: %w", err)
	}
	done.Failure = link.Describe(err)
	return done
}

func (c *call) instances(described []link.Instance) (instances []*plugins.Instance) {
	for _, i := range described {
		i.Settings.Dir = filepath.Join(c.job.site.dir, filepath.Base(i.Settings.Dir))
		i.Settings.Unresolved = i.Unresolved.Err(nil)
		instances = append(instances, &i.Settings)
	}
	return instances
}

func (c *call) operation(lent []*plugins.Instance) *plugins.Operation {
	op := c.Settings
	if op.Instance = lent[c.Subject]; len(lent) > 1 {
		op.Source, op.Target = lent[0], lent[1]
	}
	op.Targets = func() []*plugins.Instance { return c.instances(c.Targets) }
	keeper := state.NewKeeper(c.job.Store.As(c.Author), c.Owner).ForJob(c.job.ticket.Job)
	if op.Keeper = keeper; c.Preview {
		op.Keeper = keeper.ForPreview()
	}
	op.Keeper = borrow.Keeper{Keeper: op.Keeper, Borrowed: c.Borrowed.Secrets(c.borrow, c.job.Store.Fingerprint)}
	op.Secrets, op.Unmasked = secrets{c, false}, secrets{c, true}
	op.Log, op.Conceal, op.Review = c.log, c.conceal, c.review
	return &op
}

func (c *call) log(level plugins.Level, text string) {
	c.job.line.Send(link.Message{Kind: link.Log, Call: c.number, Level: level, Text: text})
}

func (c *call) askUntil(ctx context.Context, question link.Message) (link.Message, error) {
	question.Call = c.number
	c.asked.Store(true)
	return c.job.ask(ctx, question)
}

// ask goes on after an interrupt, as the local services do.
func (c *call) ask(question link.Message) (link.Message, error) {
	return c.askUntil(context.Background(), question)
}

func (c *call) review(ctx context.Context, plan *plugins.Plan) error {
	_, err := c.askUntil(ctx, link.Message{Kind: link.Review, Plan: plan})
	return err
}

func (c *call) borrow(name string) (string, error) {
	answer, err := c.ask(link.Message{Kind: link.Borrow, Key: name})
	return answer.Value.Text(), err
}

func (c *call) conceal(v value.Value) value.Value {
	if c.NoSecrets && !c.asked.Load() && !v.HasSensitive() {
		return v
	}
	if answer, err := c.ask(link.Message{Kind: link.Conceal, Value: v}); err == nil {
		return answer.Value
	}
	// Without the owner, the secrets to look for are those that the operation was given.
	known := conceal.New()
	known.Value(c.Settings.Inputs)
	for _, i := range c.Lent {
		known.Value(value.List(i.Settings.Properties, i.Settings.Runtime))
	}
	return known.Value(v)
}

// secrets is the owner's [plugins.Secrets].
type secrets struct {
	call     *call
	unmasked bool
}

func (s secrets) Secret(key string) (value.Value, bool, error) {
	answer, err := s.call.ask(link.Message{Kind: link.GetSecret, Key: key, Unmasked: s.unmasked})
	return answer.Value, answer.Exists, err
}

func (s secrets) SetSecret(key string, secret value.Value) error {
	_, err := s.call.ask(link.Message{Kind: link.SetSecret, Key: key, Value: secret, Unmasked: s.unmasked})
	return err
}

func (s secrets) DeleteSecret(key string) error {
	_, err := s.call.ask(link.Message{Kind: link.DeleteSecret, Key: key, Unmasked: s.unmasked})
	return err
}
