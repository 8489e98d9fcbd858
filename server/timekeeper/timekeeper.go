// Package timekeeper starts the runs of schedules and drift watches, and calls their webhooks.
//
// It keeps nothing in memory: each second it asks the store's indexes what is due and
// what has ended. So any number of servers can do the same, and commands need not tell them anything.
package timekeeper

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/runs"
)

const (
	interval = time.Second
	// batch bounds the ends that are noticed in one round.
	batch = 100
	// checksPerCore keeps many watches from crowding out people's runs. Those left over start as others end.
	checksPerCore = 2
	// slowCheck is when a check stops counting, so that a few that hang do not hold up all the others.
	slowCheck = time.Minute
)

// DefaultMostRuns keeps schedules that fall due together from using up a server's open files and threads, of which each script takes some.
const DefaultMostRuns = 32

// Keeper is one server's part in the schedules.
type Keeper struct {
	engine *engine.Engine
	runs   *runs.Manager
	log    *slog.Logger
	// mostRuns bounds the runs of schedules at once.
	mostRuns int

	checks atomic.Int64
	wake   chan struct{}
	// trouble is the error that was logged last, so that a lasting one is not logged each second.
	trouble string
}

// New returns a keeper that does nothing until [Keeper.Run].
func New(e *engine.Engine, manager *runs.Manager, log *slog.Logger, mostRuns int) *Keeper {
	k := &Keeper{engine: e, runs: manager, log: log, mostRuns: mostRuns, wake: make(chan struct{}, 1)}
	manager.OnEnd(func(*runs.Run, engine.Outcome) { k.rouse() })
	return k
}

func (k *Keeper) rouse() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// Run keeps time until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	messages := &courier{engine: k.engine, log: k.log}
	defer messages.under.Wait()
	for ticks := time.Tick(interval); ctx.Err() == nil; {
		k.report(errors.Join(k.engine.TakeNotice(batch), messages.setOut(ctx), k.fireSchedules(), k.fireWatches()))
		select {
		case <-ctx.Done():
		case <-ticks:
		case <-k.wake:
		}
	}
}

func (k *Keeper) fireSchedules() error {
	firings, err := k.engine.DueSchedules(time.Now(), k.runs.Scheduled(), k.mostRuns)
	for _, firing := range firings {
		// Until it has begun, it would be found due again.
		_, failure := k.runs.Fire(firing).Begun()
		err = errors.Join(err, failure)
	}
	return err
}

func (k *Keeper) fireWatches() error {
	room := checksPerCore*runtime.GOMAXPROCS(0) - int(k.checks.Load())
	firings, err := k.engine.DueWatches(time.Now(), max(room, 0))
	for _, firing := range firings {
		r := k.runs.Fire(firing)
		id, failure := r.Begun()
		if err = errors.Join(err, failure); id != "" {
			k.checks.Add(1)
			go func() {
				select {
				case <-r.Ended():
				case <-time.After(slowCheck):
				}
				k.checks.Add(-1)
				k.rouse()
			}()
		}
	}
	return err
}

func (k *Keeper) report(err error) {
	if err == nil {
		k.trouble = ""
	} else if err.Error() != k.trouble {
		k.trouble = err.Error()
		k.log.Error("cannot keep the schedules", "error", err)
	}
}
