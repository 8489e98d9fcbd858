package api

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

// Converse is how the command line runs anything. It is one connection, and not
// a stream beside requests, so that answers and interrupts reach the server that has the run.
var Converse = Route[None, huma.StreamResponse]{
	Pattern: "GET /conversation", Role: access.Operator, Summary: "The WebSocket of terrace's own command line; its messages may change",
	serve: func(c Call, _ None) (huma.StreamResponse, error) {
		return huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			// Accept refuses a page of another site, and has answered whatever it refuses.
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				defer conn.CloseNow() //nolint:errcheck // all has been said by then
				conn.SetReadLimit(access.LargeBody)
				c.converse(conn)
			}
		}}, nil
	},
}

// Protocol is raised whenever a conversation's messages change, so that nothing asked for is silently lost.
const Protocol = 1

// Opening is a client's first message.
type Opening struct {
	Protocol                 int
	Order                    engine.Order
	Options                  run.Options
	ShowSensitive, Summarise bool
	Queue, CanAsk, Progress  bool
	// File, Deployments and Secrets name what the client's terrace.yaml declares. The server asks for what it needs.
	File                 string
	Deployments, Secrets []string
}

// Report is a message from the server. One thing is set in it.
type Report struct {
	Begin    *store.Execution `json:",omitempty"`
	Event    *store.Event     `json:",omitempty"`
	Progress *run.Progress    `json:",omitempty"`
	Need     *Need            `json:",omitempty"`
	// Withdrawn is the number of a need that has passed.
	Withdrawn int `json:",omitempty"`
	// Outcomes ends the conversation.
	Outcomes []engine.Outcome `json:",omitempty"`
}

// Need asks the client for an answer, a declared deployment or a secret.
type Need struct {
	Number             int
	Question           *run.Question
	Deployment, Secret string
}

// Reply is a later message from the client: a level of cancelling, or what meets a need.
type Reply struct {
	Cancel      store.Status
	Number      int
	Yes         bool
	Declaration engine.Declaration
	Secret      string
	Fault       *engine.Fault
}

const (
	openingTime = time.Minute
	sendTime    = time.Minute
	// backlog is how many reports a client may fall behind before it is dropped. It never slows the run.
	backlog = 200_000
)

var errClientLeft = errors.New("the command that started this run has left, and only it has the checkout")

type conversation struct {
	conn *websocket.Conn
	// present ends when the client has left.
	present context.Context
	leave   context.CancelFunc
	wake    chan struct{}

	mu      sync.Mutex // guards the fields below
	unsent  []Report
	needs   int
	awaited map[int]chan Reply
}

func (c Call) converse(conn *websocket.Conn) {
	v := &conversation{conn: conn, wake: make(chan struct{}, 1), awaited: map[int]chan Reply{}}
	v.present, v.leave = context.WithCancel(context.Background())
	defer v.leave()
	opening, err := c.hear(conn)
	if err != nil {
		v.tell(Report{Outcomes: []engine.Outcome{{Err: err}}})
		v.flush()
		return
	}
	r := c.Runs.Start(c.Who.Name, v.request(opening))
	go v.listen(r)
	v.relay(c.Request.Context(), r)
	// Nobody else could see the result of a run that changes nothing.
	if !opening.Order.Changes() {
		r.Cancel(store.ForceCancelling)
	}
}

func (c Call) hear(conn *websocket.Conn) (opening Opening, err error) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), openingTime)
	defer cancel()
	if err := wsjson.Read(ctx, conn, &opening); err != nil {
		return opening, err
	}
	if opening.Protocol != Protocol {
		return opening, fmt.Errorf("the server runs terrace %s, which this terrace cannot start runs on; use the same version", c.Version)
	}
	if order := opening.Order; order.Changes() {
		words := []string{string(order.Action), order.Invocation.Workflow, order.Task.Name, order.Resume.ExecutionID, order.Resume.DeploymentID}
		for _, target := range append(order.Targets, order.Target) {
			words = append(words, target.DeploymentID)
		}
		err = c.Mux.Audit(c.Who, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return opening, err
}

func (v *conversation) request(opening Opening) runs.Request {
	request := runs.Request{Order: opening.Order, Options: opening.Options, Queue: opening.Queue, Unattended: !opening.CanAsk}
	request.Options.ShowSensitive, request.Options.Summarise = opening.ShowSensitive, opening.Summarise
	request.Repository = v.repository(opening)
	request.Observer = run.Observer{
		Begin: func(x store.Execution) {
			x.Request = nil
			v.tell(Report{Begin: &x})
		},
		Event: func(event store.Event) { v.tell(Report{Event: &event}) },
		Ask: func(ctx context.Context, question run.Question) (bool, error) {
			reply, err := v.need(ctx, Need{Question: &question})
			return reply.Yes, err
		},
	}
	if opening.Progress {
		request.Observer.Progress = func(p run.Progress) { v.tell(Report{Progress: &p}) }
	}
	return request
}

func (v *conversation) repository(opening Opening) engine.Repository {
	repository := engine.Repository{File: opening.File, Deployments: map[string]func() (engine.Declaration, error){}, Secrets: map[string]borrow.Lender{}}
	for _, id := range opening.Deployments {
		repository.Deployments[id] = sync.OnceValues(func() (engine.Declaration, error) {
			reply, err := v.need(v.present, Need{Deployment: id})
			return reply.Declaration, err
		})
	}
	for _, name := range opening.Secrets {
		repository.Secrets[name] = func() (string, error) {
			reply, err := v.need(v.present, Need{Secret: name})
			return reply.Secret, err
		}
	}
	return repository
}

func (v *conversation) tell(report Report) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.unsent) >= backlog {
		v.leave()
	}
	if v.present.Err() != nil {
		v.unsent = nil
		return
	}
	v.unsent = append(v.unsent, report)
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

func (v *conversation) need(ctx context.Context, need Need) (Reply, error) {
	replies := make(chan Reply, 1)
	v.mu.Lock()
	v.needs++
	need.Number, v.awaited[v.needs] = v.needs, replies
	v.mu.Unlock()
	v.tell(Report{Need: &need})
	select {
	case reply := <-replies:
		if reply.Fault != nil {
			return reply, reply.Fault
		}
		return reply, nil
	case <-ctx.Done():
		v.tell(Report{Withdrawn: need.Number})
	case <-v.present.Done():
	}
	return Reply{}, errClientLeft
}

func (v *conversation) listen(r *runs.Run) {
	defer v.leave()
	for {
		var reply Reply
		if wsjson.Read(v.present, v.conn, &reply) != nil {
			return
		}
		if reply.Cancel.IsCancelling() {
			r.Cancel(reply.Cancel)
		}
		v.mu.Lock()
		if replies := v.awaited[reply.Number]; replies != nil {
			replies <- reply
			delete(v.awaited, reply.Number)
		}
		v.mu.Unlock()
	}
}

// relay passes reports on until the run ends, the client leaves, or it may no longer listen.
func (v *conversation) relay(allowed context.Context, r *runs.Run) {
	for pings := time.Tick(pingInterval); allowed.Err() == nil && v.present.Err() == nil && !hasEnded(r); {
		select {
		case <-v.wake:
			v.flush()
		case <-pings:
			v.tell(Report{})
		case <-r.Ended():
		case <-allowed.Done():
		case <-v.present.Done():
		}
	}
	if hasEnded(r) {
		v.tell(Report{Outcomes: r.Wait()})
		v.flush()
		_ = v.conn.Close(websocket.StatusNormalClosure, "") // it waits for the client, so that nothing sent is cut off
	}
}

func hasEnded(r *runs.Run) bool {
	select {
	case <-r.Ended():
		return true
	default:
		return false
	}
}

// flush sends all that is waiting as one message.
func (v *conversation) flush() {
	v.mu.Lock()
	reports := v.unsent
	v.unsent = nil
	v.mu.Unlock()
	ctx, cancel := context.WithTimeout(v.present, sendTime)
	defer cancel()
	if len(reports) > 0 && wsjson.Write(ctx, v.conn, reports) != nil {
		v.leave()
	}
}
