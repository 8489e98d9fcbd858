package backend

import (
	"context"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

const (
	// daemonSweepInterval is long, since each look keeps gc out for a moment.
	daemonSweepInterval = 30 * time.Second
	requestTime         = time.Minute
	farewellTime        = 30 * time.Second
)

// Daemon is the backend alone, for one terraform.Backend node. It has the store
// open only while it has work, so gc and a key rotation find it free in between.
type Daemon struct {
	// Open opens the engine. The daemon closes it before it calls Open again.
	Open func() (*engine.Engine, error)
	Log  *slog.Logger
	// Password reaches the state of Name, those below it, and those of the deployment's nodes.
	DeploymentID, NodeID, Name, Password string

	mu     sync.Mutex // guards engine and users
	engine *engine.Engine
	users  int
	runs   sync.WaitGroup
}

// Serve answers requests until ctx ends, which also interrupts the daemon's runs.
func (d *Daemon) Serve(ctx context.Context, listener net.Listener) error {
	b := &backend{borrow: d.borrow, start: d.start, log: d.Log, deploymentID: d.DeploymentID}
	sender := access.Identity{Name: d.NodeID, Role: access.State, States: []string{d.Name, d.Name + "/*", state.NodePrefix + d.DeploymentID + "/*"}}
	mux := http.NewServeMux()
	for _, route := range routes() {
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { b.answer(route, w, r, sender) })
		mux.Handle(route.Pattern, http.MaxBytesHandler(handler, route.MaxBytes))
	}
	web := &http.Server{Handler: d.guard(mux), ReadTimeout: requestTime, WriteTimeout: 3 * requestTime}
	ctx, end := context.WithCancelCause(ctx)
	go func() { end(web.Serve(listener)) }()
	b.sweep(ctx, daemonSweepInterval)
	// Their Terraform may keep its state here.
	d.runs.Wait()
	farewell, cancel := context.WithTimeout(context.Background(), farewellTime)
	defer cancel()
	if failure, failed := errors.AsType[*net.OpError](context.Cause(ctx)); failed {
		return failure
	}
	return web.Shutdown(farewell)
}

func (d *Daemon) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); subtle.ConstantTimeCompare([]byte(password), []byte(d.Password)) == 0 {
			access.WriteFault(w, r, &engine.Fault{Code: engine.CodeUnauthorized, Message: "give the username and password that the backend's node publishes"})
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (d *Daemon) borrow() (_ *engine.Engine, release func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users == 0 {
		if d.engine, err = d.Open(); err != nil {
			return nil, nil, err
		}
	}
	d.users++
	return d.engine, d.release, nil
}

func (d *Daemon) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users--; d.users > 0 {
		return
	}
	if err := d.engine.Close(); err != nil {
		d.Log.Error("cannot close the store", "error", err)
	}
}

// start returns only once the run has begun, since no one would take up one that the daemon left queued.
func (d *Daemon) start(ctx context.Context, caller string, order engine.Order) error {
	e, release, err := d.borrow()
	if err != nil {
		return err
	}
	begun, signals := make(chan error, 2), run.NewSignals()
	control := engine.Control{Queue: true, Signals: signals, Observer: run.Observer{Begin: func(store.Execution) { begun <- nil }}}
	d.runs.Go(func() {
		defer release()
		defer context.AfterFunc(ctx, func() { signals.Raise(store.ForceCancelling) })()
		err := e.For(engine.Caller{Name: caller}).Perform(signals.Interrupt, order, control)[0].Err
		if errors.Is(err, run.ErrCancelled) && ctx.Err() == nil {
			err = nil // a person does not want it
		}
		begun <- err
	})
	return <-begun
}
