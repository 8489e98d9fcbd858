package engine

import (
	"fmt"

	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/engine/run"
)

const reading = "a reading of its states"

// readingLock is held by a reading for as long as it has or tries the deployment's own lock.
// So whoever holds this one is not kept out by a reading.
func readingLock(deploymentID string) string { return "reading-" + deploymentID }

// newReading returns a turn that only looks at backends, on behalf of another run or of none. Others wait it out.
func (e *Engine) newReading(deploymentID string, of Control) *turn {
	t := e.newTurn(deploymentID, reading, Control{Signals: of.Signals, Batch: of.Batch, Owner: of.Owner, check: of.check, readings: of.readings + 1})
	t.preview = true
	if of.Owner != "" {
		t.control.readings++ // the owner's run may be a reading too
	}
	return t
}

// read takes a reading's turn, in which body looks at the deployment's backends.
func (t *turn) read(d *deploy.Deployment, body func(*run.Run) error) error {
	report, err := t.take(func() (*run.Report, error) { return t.rehearse(d, body) })
	if err != nil {
		return fmt.Errorf("%w%s", err, report.ErrorDetails())
	}
	return nil
}

// passGate waits until no other reading has the deployment, and keeps them away until leaveGate.
func (t *turn) passGate() (err error) {
	locks, name, stop := t.engine.locks, readingLock(t.execution.DeploymentID), t.control.Signals.Stop
	if t.gate != nil {
		return nil
	}
	// Deployments may read each other, so a reading within a reading must not wait.
	if t.gate, err = locks.Try(name, reading); !is[*lock.HeldError](err) || t.control.readings > 1 {
		return err
	}
	t.announceWait(reading)
	if t.gate, err = locks.Wait(stop, name, reading); err != nil && stop.Err() != nil {
		err = run.ErrCancelled
	}
	return err
}

func (t *turn) leaveGate() {
	if t.gate != nil {
		_ = t.gate.Release() // the lock goes with the process in any case
		t.gate = nil
	}
}
