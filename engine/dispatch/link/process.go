// Package link connects the owner of an execution with the workers that run its operations.
//
// River decides which worker gets a job. From then on the two write to each
// other through the store, and wake each other with notifications. Each holds a
// lock of the store as a sign of life, and gives up the jobs of one whose lock has gone.
package link

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terrace/terrace/store"
)

const (
	processLocks  = "process "
	watchInterval = time.Second
	sweepInterval = time.Minute
)

// Why a [Line] breaks, beside [store.ErrJobEnded] and the store's own errors.
var (
	ErrCutOff    = errors.New("this process was cut off from the database")
	ErrOtherGone = errors.New("it has died, or lost the database")
)

// Process is an owner or a worker, for as long as it keeps its lock. One that
// loses it is dead to the others, and may join again as a new one.
type Process struct {
	ID, Name string
	// Context ends when the process has left or is cut off.
	Context context.Context

	store *store.Store
	end   context.CancelCauseFunc
	ended sync.WaitGroup
	// sessionEnded is told of [Process.EndSession].
	sessionEnded func(session string)

	mu    sync.Mutex // guards lines
	lines map[string]*Line
}

// Join makes this process known in a role, such as "the worker".
func Join(s *store.Store, role string, sessionEnded func(session string)) (*Process, error) {
	host, _ := os.Hostname() // only messages depend on it
	name := fmt.Sprintf("%s (process %d on %s)", role, os.Getpid(), host)
	p := &Process{ID: strings.ToLower(rand.Text()[:16]), Name: name, store: s, sessionEnded: sessionEnded, lines: map[string]*Line{}}
	lock, err := s.TryLock(processLocks+p.ID, role)
	if err != nil {
		return nil, err
	}
	p.Context, p.end = context.WithCancelCause(context.Background())
	p.ended.Go(func() {
		select {
		case <-lock.Lost():
			p.end(ErrCutOff)
		case <-p.Context.Done():
		}
		lock.Release()
	})
	p.ended.Go(func() { s.Listen(p.Context, store.ProcessChannel(p.ID), p.hear) })
	go p.watch()
	return p, nil
}

// Leave gives the lock up. The process's jobs should have ended.
func (p *Process) Leave() {
	p.end(ErrCutOff)
	p.ended.Wait()
}

// Bury spares owners the wait for the lease of a process of this home that the caller knows to be dead.
func Bury(s *store.Store, id string) {
	if lock, err := s.TryLockForHome(processLocks+id, ""); err == nil { // or else the lease runs out
		lock.Release()
	}
}

// Living returns the names of the processes that hold their locks, by id.
func Living(s *store.Store) (map[string]string, error) {
	holders, err := s.Holders(processLocks)
	names := make(map[string]string, len(holders))
	for lock, name := range holders {
		names[strings.TrimPrefix(lock, processLocks)] = name
	}
	return names, err
}

const sessionNotice = "end of "

// EndSession tells workers that no more jobs of a session will come.
func (p *Process) EndSession(session string, workers []string) error {
	return p.store.WriteTo("session "+session, func(tx *store.Tx) (err error) {
		for _, worker := range workers {
			err = errors.Join(err, tx.Notify(store.ProcessChannel(worker), sessionNotice+session))
		}
		return err
	})
}

// hear gets a job's id, or "" if notifications may have been missed.
func (p *Process) hear(notice string) {
	if session, ok := strings.CutPrefix(notice, sessionNotice); ok {
		p.sessionEnded(session)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if line := p.lines[notice]; line != nil {
		signal(line.news)
	} else if notice == "" {
		for _, line := range p.lines {
			signal(line.news)
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// watch ignores errors: it looks again, and a database that stays away takes the lock.
func (p *Process) watch() {
	var strays map[string]bool
	for swept := (time.Time{}); ; {
		if time.Since(swept) > sweepInterval && Sweep(p.store) == nil {
			swept = time.Now()
		}
		select {
		case <-p.Context.Done():
			return
		case <-time.After(watchInterval):
			strays = p.look(strays)
		}
	}
}

// Sweep removes the jobs that have neither a living owner nor a living worker.
func Sweep(s *store.Store) error {
	jobs, err := s.Jobs("")
	if err != nil || len(jobs) == 0 {
		return err
	}
	living, err := Living(s)
	for _, job := range jobs {
		if err == nil && living[job.Owner] == "" && living[job.Worker] == "" {
			err = s.DeleteJob(job.ID)
		}
	}
	return err
}

// look breaks the lines that lead nowhere. It removes the jobs that had no line
// this time and the last, and returns those that had none this time.
func (p *Process) look(earlier map[string]bool) (strays map[string]bool) {
	p.mu.Lock()
	lines := maps.Clone(p.lines)
	p.mu.Unlock()
	recorded := slices.DeleteFunc(slices.Collect(maps.Values(lines)), func(l *Line) bool { return !l.recorded.Load() })
	jobs, err := p.store.JobsOf(p.ID)
	var living map[string]string
	if err == nil && len(jobs) > 0 {
		living, err = Living(p.store)
	}
	if err != nil {
		return nil
	}
	stored, strays := make(map[string]store.Job, len(jobs)), map[string]bool{}
	for _, job := range jobs {
		if stored[job.ID] = job; lines[job.ID] == nil {
			if strays[job.ID] = true; earlier[job.ID] {
				_ = p.store.DeleteJob(job.ID)
			}
		}
	}
	for _, line := range recorded {
		switch job, ok := stored[line.job]; {
		case !ok:
			line.cut(store.ErrJobEnded)
		case job.Worker != "" && living[job.Other(p.ID)] == "":
			line.cut(ErrOtherGone)
		}
	}
	return strays
}
