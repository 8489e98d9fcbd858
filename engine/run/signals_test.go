package run

import (
	"context"
	"testing"

	"go.uber.org/goleak"

	"github.com/terrace/terrace/store"
)

func TestSignalsImplyTheMilderOnesAndOnlyPassDown(t *testing.T) {
	defer goleak.VerifyNone(t)
	levelsOf := func(s *Signals) []context.Context { return []context.Context{s.Stop, s.Interrupt, s.Kill} }
	for raised, status := range []store.Status{store.Cancelling, store.ForceCancelling, store.KillCancelling} {
		parent := NewSignals()
		child, release := parent.Child()
		sibling, releaseSibling := parent.Child()
		sibling.Raise(store.KillCancelling)
		if parent.Raise(store.Started); parent.Stop.Err() != nil {
			t.Fatal("the parent was stopped")
		}
		parent.Raise(status)
		for level, signal := range levelsOf(child) {
			if level <= raised {
				<-signal.Done()
			} else if signal.Err() != nil {
				t.Errorf("%s raised level %d", status, level)
			}
		}
		late, releaseLate := parent.Child()
		if late.Stop.Err() == nil {
			t.Errorf("a run could begin after %s", status)
		}
		release()
		releaseSibling()
		releaseLate()
	}
}
