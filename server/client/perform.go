package client

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/server/api"
	"github.com/terrace/terrace/store"
)

// silence is how long a server may say nothing before it counts as gone. It speaks several times in that while.
const silence = 2 * time.Minute

// conversation is one order under way on the server.
type conversation struct {
	client  *Client
	conn    *websocket.Conn
	control engine.Control
	// going ends with the conversation.
	going context.Context
	// executionID is that of the latest run that has begun.
	executionID string
	withdraw    map[int]context.CancelFunc
	// meeting waits for the needs that are being met; asking keeps questions from sharing the terminal.
	meeting sync.WaitGroup
	asking  sync.Mutex
}

// Perform calls [engine.Engine.Perform] on the server.
func (c *Client) Perform(ctx context.Context, order engine.Order, control engine.Control) []engine.Outcome {
	outcomes, err := c.converse(ctx, order, control)
	if err != nil {
		return []engine.Outcome{{Err: err}}
	}
	return outcomes
}

func (c *Client) converse(ctx context.Context, order engine.Order, control engine.Control) ([]engine.Outcome, error) {
	opening, err := c.opening(ctx, order, control)
	if err != nil {
		return nil, err
	}
	conn, err := c.dial(ctx)
	if control.Signals.Stop.Err() != nil {
		err = run.ErrCancelled
	}
	if conn != nil {
		defer conn.CloseNow() //nolint:errcheck // all has been said by then
	}
	if err != nil {
		return nil, err
	}
	going, end := context.WithCancel(context.Background())
	v := &conversation{client: c, conn: conn, control: control, going: going, withdraw: map[int]context.CancelFunc{}}
	defer v.meeting.Wait()
	defer end()
	if err := wsjson.Write(going, conn, opening); err != nil {
		return nil, c.unreachable(err)
	}
	for level, signal := range map[store.Status]context.Context{
		store.Cancelling: control.Signals.Stop, store.ForceCancelling: control.Signals.Interrupt, store.KillCancelling: control.Signals.Kill,
	} {
		defer context.AfterFunc(signal, func() { v.reply(api.Reply{Cancel: level}) })()
	}
	return v.follow(order)
}

func (c *Client) opening(ctx context.Context, order engine.Order, control engine.Control) (api.Opening, error) {
	order.Targets = slices.Clone(order.Targets)
	err := c.packTarget(ctx, &order.Target)
	for at := 0; at < len(order.Targets) && err == nil; at++ {
		err = c.packTarget(ctx, &order.Targets[at])
	}
	checkout := c.config.Local.Repository
	return api.Opening{
		Protocol: api.Protocol, Order: order, Options: control.Options, ShowSensitive: control.Options.ShowSensitive, Summarise: control.Options.Summarise,
		Queue: control.Queue, CanAsk: control.Observer.Ask != nil, Progress: control.Observer.Progress != nil,
		File: checkout.File, Deployments: checkout.Declared(), Secrets: slices.Collect(maps.Keys(checkout.Secrets)),
	}, err
}

func (c *Client) dial(ctx context.Context) (*websocket.Conn, error) {
	address := c.config.URL + api.Prefix + strings.TrimPrefix(api.Converse.Pattern, http.MethodGet+" ")
	conn, answer, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header()}) //nolint:bodyclose // Dial closes it
	switch {
	case err != nil && answer != nil:
		return nil, c.refusal(answer)
	case err != nil:
		return nil, c.unreachable(err)
	}
	conn.SetReadLimit(-1)
	return conn, nil
}

// reply leaves it to the reading side to notice a broken connection.
func (v *conversation) reply(reply api.Reply) { _ = wsjson.Write(v.going, v.conn, reply) }

func (v *conversation) follow(order engine.Order) ([]engine.Outcome, error) {
	for {
		var reports []api.Report
		ctx, cancel := context.WithTimeout(v.going, silence)
		err := wsjson.Read(ctx, v.conn, &reports)
		if cancel(); err != nil {
			return nil, v.lost(order)
		}
		for _, report := range reports {
			if report.Outcomes != nil {
				return report.Outcomes, nil
			}
			v.show(report)
		}
	}
}

func (v *conversation) lost(order engine.Order) error {
	message := "lost the connection to the server " + v.client.config.URL
	if refusal := v.client.tokenEnded(); refusal != nil {
		message = refusal.Error()
	}
	switch {
	case !order.Changes():
	case v.executionID != "":
		message += "; the run belongs to the server and goes on there. To follow it, run: terrace events list --tail " + v.executionID
	default:
		message += "; to see whether the run has begun, run: terrace executions list"
	}
	return &engine.Fault{Code: engine.CodeUnavailable, Message: message}
}

func (v *conversation) show(report api.Report) {
	switch observer := v.control.Observer; {
	case report.Begin != nil:
		if v.executionID = report.Begin.ID; observer.Begin != nil {
			observer.Begin(*report.Begin)
		}
	case report.Event != nil && observer.Event != nil:
		observer.Event(*report.Event)
	case report.Progress != nil && observer.Progress != nil:
		observer.Progress(*report.Progress)
	case report.Need != nil:
		ctx, withdraw := context.WithCancel(v.going)
		v.withdraw[report.Need.Number] = withdraw
		v.meeting.Go(func() {
			defer withdraw()
			reply, err := v.meet(ctx, *report.Need)
			if reply.Number, reply.Fault = report.Need.Number, engine.FaultOf(err); ctx.Err() == nil {
				v.reply(reply)
			}
		})
	case v.withdraw[report.Withdrawn] != nil:
		v.withdraw[report.Withdrawn]()
	}
}

func (v *conversation) meet(ctx context.Context, need api.Need) (reply api.Reply, err error) {
	switch checkout := v.client.config.Local.Repository; {
	case need.Question != nil && v.control.Observer.Ask != nil:
		v.asking.Lock()
		defer v.asking.Unlock()
		reply.Yes, err = v.control.Observer.Ask(ctx, *need.Question)
	case checkout.Secrets[need.Secret] != nil:
		reply.Secret, err = checkout.Secrets[need.Secret]()
	case checkout.Deployments[need.Deployment] != nil:
		if reply.Declaration, err = checkout.Deployments[need.Deployment](); err == nil {
			err = v.client.pack(ctx, &reply.Declaration.Address)
		}
	default:
		err = fmt.Errorf("the server asked for what this command has not offered: %s%s", need.Deployment, need.Secret)
	}
	return reply, err
}
