package link

import (
	"context"
	"database/sql"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/terrace/terrace/store"
)

// Line is one end of a job. Messages arrive once and in order, or the line breaks.
type Line struct {
	// Context ends when the line has broken, with the reason as its cause.
	Context context.Context

	process *Process
	job     string
	cut     context.CancelCauseFunc
	// recorded is set once the store has the job as this process's.
	recorded atomic.Bool
	news     chan struct{}
	// read is the id of the last message received.
	read int64

	mu     sync.Mutex // guards the fields below
	outbox []Message
	// sent is closed when the outbox is empty. It is nil while nothing is being sent.
	sent chan struct{}
}

func (p *Process) open(job string, record func() error) (*Line, error) {
	l := &Line{process: p, job: job, news: make(chan struct{}, 1)}
	l.Context, l.cut = context.WithCancelCause(p.Context)
	p.mu.Lock()
	p.lines[job] = l
	p.mu.Unlock()
	if err := record(); err != nil {
		l.Close()
		return nil, err
	}
	l.recorded.Store(true)
	return l, nil
}

// Offer records a new job of this owner, in the transaction of enqueue.
func (p *Process) Offer(job store.Job, enqueue func(*sql.Tx) (int64, error)) (l *Line, ticket int64, err error) {
	job.Owner = p.ID
	l, err = p.open(job.ID, func() (err error) {
		ticket, err = p.store.AddJob(job, enqueue)
		return err
	})
	return l, ticket, err
}

// Take makes a job this worker's. It fails with [store.ErrJobEnded] if nobody waits for that.
func (p *Process) Take(job string) (*Line, error) {
	if p.Context.Err() != nil {
		return nil, ErrCutOff // the owner would take its first operation for lost
	}
	greeting, _ := json.Marshal([]Message{{Kind: Taken, Key: p.ID, Text: p.Name}}) // strings always encode
	return p.open(job, func() error { return p.store.TakeJob(job, p.ID, greeting) })
}

// Send returns at once. What is sent while an earlier write is under way shares the next one.
func (l *Line) Send(m Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Context.Err() != nil {
		return
	}
	if l.outbox = append(l.outbox, m); l.sent == nil {
		l.sent = make(chan struct{})
		go l.write()
	}
}

func (l *Line) write() {
	for {
		l.mu.Lock()
		batch := l.outbox
		if l.outbox = nil; len(batch) == 0 || l.Context.Err() != nil {
			close(l.sent)
			l.sent = nil
			l.mu.Unlock()
			return
		}
		l.mu.Unlock()
		body, err := json.Marshal(batch)
		if err == nil {
			err = l.process.store.SendMessage(l.job, l.process.ID, body)
		}
		if err != nil {
			l.cut(err)
		}
	}
}

// Receive hands each message to handle, until that returns false or the line
// breaks. What the other end sent before it died is handed over too.
func (l *Line) Receive(handle func(Message) (more bool)) {
	for broken := false; !broken; {
		select {
		case <-l.news:
		case <-l.Context.Done():
			broken = true
		}
		if l.process.Context.Err() != nil {
			return
		}
		messages, err := l.fetch()
		for _, m := range messages {
			if !handle(m) {
				return
			}
		}
		if err != nil {
			l.cut(err)
			return
		}
	}
}

func (l *Line) fetch() (messages []Message, err error) {
	rows, err := l.process.store.Messages(l.job, l.process.ID, l.read)
	for _, row := range rows {
		var batch []Message
		if err := json.Unmarshal(row.Body, &batch); err != nil {
			return messages, err
		}
		l.read, messages = row.ID, append(messages, batch...)
	}
	return messages, err
}

// Break gives the other end up.
func (l *Line) Break(reason error) { l.cut(reason) }

// Close ends the line once all that was sent has been written. The job stays in the store.
func (l *Line) Close() {
	l.mu.Lock()
	sent := l.sent
	l.mu.Unlock()
	if sent != nil {
		select {
		case <-sent:
		case <-l.Context.Done():
		}
	}
	l.cut(store.ErrJobEnded)
	l.process.mu.Lock()
	defer l.process.mu.Unlock()
	delete(l.process.lines, l.job)
}
