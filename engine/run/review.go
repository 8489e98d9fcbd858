package run

import (
	"context"
	"errors"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// ErrDeclined says that a person answered no.
var ErrDeclined = errors.New("declined")

// Question is something that a person must allow.
type Question struct {
	// Prompt is the question itself, and Nodes what would happen after a yes.
	Prompt string       `json:"prompt"`
	Nodes  []NodeReport `json:"nodes"`
}

func (r *Run) asks() bool { return r.Options.Interactive && !r.Options.DryRun }

func (r *Run) asksAboutPlans() bool { return r.AskAboutPlans && r.asks() }

// Confirm returns nil if the answer is yes or the run asks no questions.
func (r *Run) Confirm(ctx context.Context, question Question) error {
	if !r.asks() {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.Signals.Stop, cancel)()
	select {
	case r.asking <- struct{}{}:
		defer func() { <-r.asking }()
	case <-ctx.Done():
		return ErrCancelled
	}
	for at, node := range question.Nodes {
		question.Nodes[at] = r.present(node, true)
	}
	switch yes, err := r.Observer.Ask(ctx, question); {
	case ctx.Err() != nil:
		return ErrCancelled
	case err != nil:
		return err
	case !yes:
		return ErrDeclined
	}
	return nil
}

// review is the gate before every apply. On a retry, earlier is the plan that passed at this point before.
func (s *Sequence) review(ctx context.Context, c Call, plan, earlier *plugins.Plan) error {
	r := s.Run
	if r.stopped() {
		return ErrCancelled
	}
	if err := s.checkGuards(c, plan, earlier != nil); err != nil {
		return plugins.Final(err)
	}
	if !plan.Differs() {
		return nil
	}
	var beyond []string
	if earlier != nil {
		beyond = exceeding(plan, earlier)
	}
	if r.asksAboutPlans() && (earlier == nil || len(beyond) > 0) {
		if err := s.askAbout(ctx, c, plan); err != nil {
			return err
		}
	} else if len(beyond) > 0 {
		return plugins.Final(&GuardError{[]string{"the retry's plan does more than the first: " + Enumerate(beyond)}})
	}
	if outer := r.Observer.Review; outer != nil {
		if err := outer(ctx, s.Instance.NodeID, plan); err != nil {
			return plugins.Final(err)
		}
	}
	if r.Preview {
		return nil
	}
	s.applied = true
	return s.hook(c, "before_apply", value.Null())
}

func (s *Sequence) askAbout(ctx context.Context, c Call, plan *plugins.Plan) error {
	node := NodeReport{NodeID: s.Instance.NodeID, InstanceID: s.Instance.ID, Status: Change}
	switch {
	case c.Removal:
		node.Status = Destroy
	case !s.Instance.Facts().Live:
		node.Status = Create
	}
	node.addPlan(plan)
	return s.Run.Confirm(ctx, Question{Prompt: "Apply this plan to " + node.NodeID + "?", Nodes: []NodeReport{node}})
}
