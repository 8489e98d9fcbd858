// Package server serves an engine over HTTP: the REST API, Terraform's state
// backend and the console. It also owns the runs that they start, and the schedules.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/api"
	"github.com/terrace/terrace/server/backend"
	"github.com/terrace/terrace/server/console"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/server/timekeeper"
	"github.com/terrace/terrace/store"
)

// The bounds on a client's time. A stream has writeTime for each of its writes.
const (
	headerTime   = 10 * time.Second
	readTime     = time.Minute
	writeTime    = 5 * time.Minute
	idleTime     = 2 * time.Minute
	farewellTime = 10 * time.Second
)

// Config is all that a server needs.
type Config struct {
	Engine  *engine.Engine
	Log     *slog.Logger
	Version string
	// ApprovalTimeout, unless 0, replaces [runs.DefaultPatience].
	ApprovalTimeout time.Duration
	// ScheduledRuns, unless 0, replaces [timekeeper.DefaultMostRuns].
	ScheduledRuns int
	// StateTask names the modules' task that replaces a state.
	StateTask string
}

// Server is an engine with its routes and its runs.
type Server struct {
	Config
	mux   *access.Mux
	runs  *runs.Manager
	meter *meter
	// chores go on in the background until the server begins to stop.
	chores   []func(context.Context)
	stopping context.Context
	stop     context.CancelFunc
}

// New returns a server that does nothing until [Server.Serve].
func New(config Config) *Server {
	s := &Server{Config: config, mux: access.NewMux(config.Engine.Store()), runs: runs.New(config.Engine, config.Log)}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.runs.Patience = cmp.Or(config.ApprovalTimeout, s.runs.Patience)
	s.meter = newMeter(config.Engine.Store(), s.runs, config.Log)
	keeper := timekeeper.New(config.Engine, s.runs, config.Log, cmp.Or(config.ScheduledRuns, timekeeper.DefaultMostRuns))
	s.chores = append(s.chores, s.rest, s.runs.TakeOver, keeper.Run)
	s.chores = append(s.chores, backend.Mount(s.mux, config.Engine, s.runs, config.Log))
	(&api.API{Engine: config.Engine, Runs: s.runs, Mux: s.mux, Version: config.Version}).Mount()
	(&console.Console{Engine: config.Engine, Runs: s.runs, Tokens: s.mux.Tokens, Log: config.Log, StateTask: config.StateTask}).Register(s.mux)
	s.mux.Handle("GET /healthz", access.Public, http.HandlerFunc(s.health))
	s.mux.Handle("GET /metrics", access.Viewer, http.HandlerFunc(s.meter.serve))
	return s
}

// Routes lists every route.
func (s *Server) Routes() []access.Route { return s.mux.Routes() }

// Handler returns what answers every request.
func (s *Server) Handler() http.Handler { return s.meter.around(s.mux) }

// health tells nothing but whether this server can take work, since it needs no token.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	if _, err := s.Engine.Store().Promised(); err != nil || s.stopping.Err() != nil {
		http.Error(w, "unavailable", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// Serve answers requests until, after [Server.Stop], the last run has ended.
// It answers while runs wind up, since their Terraform may keep its state here.
func (s *Server) Serve(listener net.Listener) error {
	streams, endStreams := context.WithCancel(context.Background())
	defer endStreams()
	web := &http.Server{
		Handler: s.Handler(), BaseContext: func(net.Listener) context.Context { return streams },
		ReadHeaderTimeout: headerTime, ReadTimeout: readTime, IdleTimeout: idleTime, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	var background sync.WaitGroup
	for _, chore := range s.chores {
		background.Go(func() { s.keepAt(chore) })
	}
	failure := make(chan error, 1)
	go func() {
		failure <- web.Serve(listener)
		s.Stop(store.Cancelling)
	}()
	<-s.stopping.Done()
	background.Wait()
	s.runs.Wait()

	endStreams()
	farewell, cancel := context.WithTimeout(context.Background(), farewellTime)
	defer cancel()
	_ = web.Shutdown(farewell) // what has not ended by then is cut off
	s.meter.wait(farewell)
	if err := <-failure; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// keepAt starts a chore again after a panic.
func (s *Server) keepAt(chore func(context.Context)) {
	for s.stopping.Err() == nil {
		err := run.Contain(func() error { chore(s.stopping); return nil })
		if err == nil {
			return
		}
		s.Log.Error("a background task has failed, and starts again", "error", err)
		time.Sleep(time.Second)
	}
}

// Stop makes the server take no new runs, and raises a level of cancelling in those
// under way. The next server to run on the store carries them on.
func (s *Server) Stop(level store.Status) {
	s.runs.Stop(level)
	s.stop()
}

// ActiveRuns counts the runs that are under way or queued.
func (s *Server) ActiveRuns() int { return s.runs.Active() }
