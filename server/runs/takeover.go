package runs

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

const (
	takeoverInterval = time.Second
	// mostTakeovers keeps a run that brings its server down from doing so for ever.
	mostTakeovers = 5
)

// promised is what a later server needs to know of a run. It is a stored format.
type promised struct {
	// Order is nil if it makes sense only with the caller's checkout.
	Order   *engine.Order `json:"order"`
	Options run.Options   `json:"options"`
}

func (r *Run) promise(x store.Execution) func(*store.Tx) error {
	kept := promised{Order: &r.Order, Options: r.Options}
	if r.Repository.Deployments[x.DeploymentID] != nil || len(r.Repository.Secrets) > 0 {
		kept.Order = nil
	}
	return func(tx *store.Tx) error {
		request, err := json.Marshal(kept)
		if err != nil {
			return err
		}
		return tx.AddPromise(x.ID, request)
	}
}

// TakeOver looks for abandoned runs and carries them on, until ctx ends.
func (m *Manager) TakeOver(ctx context.Context) {
	for ticks := time.Tick(takeoverInterval); ; {
		ids, err := m.engine.Store().Promised()
		own := m.executionIDs()
		for _, id := range slices.DeleteFunc(ids, func(id string) bool { return own[id] }) {
			if err == nil && m.signals.Stop.Err() == nil {
				err = m.takeOver(id)
			}
		}
		if err != nil {
			m.log.Error("cannot look for abandoned runs", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (m *Manager) executionIDs() map[string]bool {
	ids := map[string]bool{}
	for _, x := range m.executions() {
		ids[x.ID] = true
	}
	return ids
}

func (m *Manager) takeOver(id string) error {
	abandoned, err := m.engine.FindAbandoned(id)
	if abandoned == nil {
		return err
	}
	var kept promised
	if json.Unmarshal(abandoned.Request, &kept) != nil || abandoned.Takeovers >= mostTakeovers {
		defer abandoned.Release()
		m.log.Error("giving up a run that keeps being abandoned", "execution", id)
		return abandoned.GiveUp()
	}
	m.log.Info("taking over a run", "execution", id)
	request := Request{Order: engine.Order{Action: engine.ActionResume}, Options: kept.Options}
	if kept.Order != nil {
		request.Order = *kept.Order
	}
	// The next is taken over only once this one has its place, which keeps a deployment's queue in order.
	placed := make(chan struct{}, 1)
	request.Observer.Event = func(store.Event) {
		select {
		case placed <- struct{}{}:
		default:
		}
	}
	r := m.start(abandoned.CreatedBy, request, func(control engine.Control) []engine.Outcome {
		ended := abandoned.CarryOn(control.Signals.Interrupt, kept.Order, control)
		if ended.Report == nil && ended.Err != nil && m.signals.Stop.Err() == nil {
			m.log.Warn("a run could not be carried on", "execution", id, "error", ended.Err, "ending_it", abandoned.GiveUp())
		}
		return []engine.Outcome{ended}
	})
	go func() {
		<-r.ended
		abandoned.Release()
	}()
	select {
	case <-placed:
	case <-r.ended:
	}
	return nil
}
