// Package worker runs the operations that the owners of executions hand out through a shared store.
//
// It has the same plugins as a local run, and decides nothing. What a plugin
// stores goes straight to the store; whatever else it needs is asked of the owner.
//
//   - If the owner dies, a running operation finishes and saves its state.
//   - If the worker is cut off from the database, it interrupts its operations, and
//     hands in what they left as soon as it can.
package worker

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// DefaultQueue serves the nodes that name no queue.
const DefaultQueue = link.DefaultQueue

// ownDir keeps a worker's directories apart from those of commands that share its home.
const ownDir = ".worker"

// Config is all that a worker needs.
type Config struct {
	// Store is a shared one.
	Store   *store.Store
	Plugins deploy.Plugins
	WorkDir string
	// Queues each get as many jobs at once as there are Slots.
	Queues []string
	Slots  int
	// Signals end the worker. After Stop it takes no new job, and finishes those that it has.
	Signals *run.Signals
	// Say tells the operator something. It may be called concurrently.
	Say func(message string)
}

// Worker is a worker that has started.
type Worker struct {
	Config
	process atomic.Pointer[link.Process]
	// serving holds the locks that tell owners of the queues.
	serving []*store.Lock
	ended   chan struct{}
	// over carries the ids of the sessions that their owners have ended.
	over chan string

	mu    sync.Mutex // guards sites
	sites map[string]*site
}

func (c Config) check() (err error) {
	if c.Slots < 1 || c.Slots > river.QueueNumWorkersMax {
		return fmt.Errorf("a worker has from 1 to %d slots, not %d", river.QueueNumWorkersMax, c.Slots)
	}
	if len(c.Queues) == 0 {
		return fmt.Errorf("a worker needs a queue; name one, or leave --queue out for %q", DefaultQueue)
	}
	for _, queue := range c.Queues {
		err = errors.Join(err, blueprint.CheckQueue(queue))
	}
	return err
}

// Start returns once the worker takes jobs.
func Start(config Config) (_ *Worker, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	w := &Worker{Config: config, ended: make(chan struct{}), over: make(chan string, 1024), sites: map[string]*site{}}
	w.Queues = slices.Compact(slices.Sorted(slices.Values(config.Queues)))
	w.WorkDir = filepath.Join(config.WorkDir, ownDir)
	if err := os.MkdirAll(w.WorkDir, 0o700); err != nil {
		return nil, err
	}
	own := flock.New(filepath.Join(w.WorkDir, ".lock"))
	if alone, err := own.TryLock(); !alone {
		return nil, errors.Join(err, fmt.Errorf("another worker is using %s; give each its own TERRACE_HOME and TERRACE_WORK", config.WorkDir))
	}
	if predecessor, _ := os.ReadFile(w.idFile()); len(predecessor) > 0 { // the first worker here has none
		link.Bury(w.Store, string(predecessor))
	}
	queues, listeners, err := w.connect()
	if err != nil {
		return nil, errors.Join(err, own.Close())
	}
	go func() {
		defer close(w.ended)
		defer own.Close()
		defer listeners.Close()
		w.live(queues)
	}()
	return w, nil
}

func (w *Worker) idFile() string { return filepath.Join(w.WorkDir, ".id") }

// Wait returns when the worker has been stopped and its last job has ended.
func (w *Worker) Wait() { <-w.ended }

func (w *Worker) connect() (*river.Client[*sql.Tx], *pgxpool.Pool, error) {
	if err := link.PrepareQueues(w.Store); err != nil {
		return nil, nil, err
	}
	settings, err := pgxpool.ParseConfig("pool_max_conns=1")
	if err != nil {
		return nil, nil, err
	}
	settings.ConnConfig = w.Store.ConnConfig()
	listeners, err := pgxpool.NewWithConfig(context.Background(), settings)
	if err != nil {
		return nil, nil, err
	}
	config := &river.Config{
		Queues: map[string]river.QueueConfig{}, Workers: river.NewWorkers(),
		JobTimeout: -1, FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
		// Its errors are those of an outage, which is reported once and not at each try.
		Logger: slog.New(slog.DiscardHandler),
	}
	for _, queue := range w.Queues {
		config.Queues[queue] = river.QueueConfig{MaxWorkers: w.Slots}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[link.Ticket]) error {
		return w.work(job.Args)
	}))
	queues, err := river.NewClient(riverdatabasesql.NewWithPgxListener(w.Store.DB(), listeners), config)
	if err == nil {
		err = w.join()
	}
	if err == nil {
		if err = queues.Start(context.Background()); err != nil {
			w.process.Load().Leave()
		}
	}
	if err != nil {
		w.stopServing()
		listeners.Close()
	}
	return queues, listeners, err
}

func (w *Worker) join() error {
	w.stopServing()
	process, err := link.Join(w.Store, "the worker", w.endSession)
	if err != nil {
		return err
	}
	for _, queue := range w.Queues {
		lock, err := process.Serve(queue)
		if err != nil {
			process.Leave()
			return err
		}
		w.serving = append(w.serving, lock)
	}
	w.process.Store(process)
	_ = os.WriteFile(w.idFile(), []byte(process.ID), 0o600) // it only saves a successor some time
	return nil
}

func (w *Worker) stopServing() {
	for _, lock := range w.serving {
		lock.Release()
	}
	w.serving = nil
}

func (w *Worker) live(queues *river.Client[*sql.Tx]) {
	quit := make(chan struct{})
	var housekeeping sync.WaitGroup
	housekeeping.Go(func() { w.keepHouse(quit) })
	// Taking new jobs must end at once, even if joining again is waiting for the database.
	context.AfterFunc(w.Signals.Stop, func() { _ = queues.Stop(context.Background()) }) // it fails only if its context ends
	w.stayJoined()
	w.stopServing()
	<-queues.Stopped()
	close(quit)
	housekeeping.Wait()
	w.process.Load().Leave()
}

func (w *Worker) stayJoined() {
	for {
		select {
		case <-w.Signals.Stop.Done():
			return
		case <-w.process.Load().Context.Done():
		}
		w.Say("cut off from the database: interrupting the running operations, and keeping their states until it is back")
		for w.join() != nil {
			select {
			case <-w.Signals.Stop.Done():
				return
			case <-time.After(time.Second):
			}
		}
		w.Say("the database is back")
	}
}
