package main

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// runGuard turns signals and the timeout into a run's own signals.
type runGuard struct {
	signals *run.Signals
	watcher *display.Watcher
	quit    chan struct{}
	ended   sync.WaitGroup
	// The goroutine writes these, and stop reads them after it has ended.
	interrupts int
	timedOut   bool

	mu sync.Mutex
	// running holds node ids by instance.
	running map[string]string
}

func guardRun(signals *run.Signals, watcher *display.Watcher, timeout time.Duration) *runGuard {
	g := &runGuard{signals: signals, watcher: watcher, quit: make(chan struct{}), running: map[string]string{}}
	interrupts := catchInterrupts()
	var expiry <-chan time.Time
	if timeout > 0 {
		expiry = time.After(timeout)
	}
	g.ended.Go(func() {
		for {
			select {
			case <-g.quit:
				return
			case <-interrupts:
				g.interrupt()
			case <-expiry:
				g.timedOut = true
				signals.Raise(store.Cancelling)
				watcher.Tell("the timeout has passed: starting nothing new" + g.awaited())
			}
		}
	})
	return g
}

func (g *runGuard) interrupt() {
	switch g.interrupts++; g.interrupts {
	case 1:
		awaited := g.awaited()
		g.signals.Raise(store.ForceCancelling)
		g.watcher.Tell("interrupted: starting nothing new" + awaited)
	case 2:
		g.watcher.Tell("still stopping" + g.awaited() + "; a third interrupt kills them, and Terraform may then forget what it was creating")
	default:
		g.signals.Raise(store.KillCancelling)
		g.watcher.Tell("killing what is still running")
	}
}

func (g *runGuard) awaited() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var nodes []string
	for _, node := range g.running {
		nodes = append(nodes, node)
	}
	if len(nodes) == 0 {
		return ""
	}
	return ", and waiting for " + run.Enumerate(nodes) + " to stop"
}

// observe lets the guard see which instances are running.
func (g *runGuard) observe(observer run.Observer) run.Observer {
	next := observer.Progress
	observer.Progress = func(p run.Progress) {
		g.mu.Lock()
		if delete(g.running, p.InstanceID); p.Activity == run.Running {
			g.running[p.InstanceID] = p.NodeID
		}
		g.mu.Unlock()
		if next != nil {
			next(p)
		}
	}
	return observer
}

func (g *runGuard) stop() (interrupted, timedOut bool) {
	close(g.quit)
	g.ended.Wait()
	return g.interrupts > 0, g.timedOut
}

// onStopSignals calls stop with a stronger level of cancelling for each of three signals.
func onStopSignals(stop func(level store.Status, message string)) {
	signals := catchInterrupts()
	go func() {
		<-signals
		stop(store.Cancelling, "stopping once the running operations have finished; another signal interrupts them")
		<-signals
		stop(store.ForceCancelling, "interrupting the running operations; another signal kills them")
		<-signals
		stop(store.KillCancelling, "killing the running operations")
	}()
}

// catchInterrupts returns the signals that ask the process to stop.
func catchInterrupts() <-chan os.Signal {
	// A closed terminal or pipe is no reason to abandon an apply. They are caught and
	// not ignored, because children would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	interrupts := make(chan os.Signal, 3)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM)
	return interrupts
}
