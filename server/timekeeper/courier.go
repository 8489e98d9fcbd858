package timekeeper

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/webhook"
)

const (
	// mostMessages bounds the connections to webhooks.
	mostMessages = 100
	// messagePause keeps a store that cannot record a delivery from having it made again each second.
	messagePause = time.Minute
	// farewell is how long messages under way may take once the server stops. The next server sends the rest.
	farewell = 5 * time.Second
)

// courier sends the notices that wait in the store.
type courier struct {
	engine *engine.Engine
	log    *slog.Logger
	// carried holds the ids of the notices under way.
	carried sync.Map
	under   sync.WaitGroup
}

// setOut starts on the oldest notices, and returns at once. Sending ends a little after ctx.
func (c *courier) setOut(ctx context.Context) error {
	ids, err := c.engine.Store().Notices(mostMessages)
	for _, id := range ids {
		if _, carried := c.carried.LoadOrStore(id, true); !carried {
			c.under.Go(func() {
				defer c.carried.Delete(id)
				c.carry(ctx, id)
			})
		}
	}
	return err
}

func (c *courier) carry(ctx context.Context, id int64) {
	sending, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, abandon) })()
	err := c.engine.Deliver(sending, id, func(address string, notice engine.Notice) error {
		log := c.log.With("deployment", notice.DeploymentID, "schedule", notice.ScheduleID, "event", notice.Event)
		failure := webhook.Default().Post(sending, address, notice)
		if failure != nil {
			log.Warn("a webhook failed", "error", failure)
		} else {
			log.Info("called a webhook")
		}
		return failure
	})
	if err != nil && ctx.Err() == nil {
		c.log.Error("cannot see a webhook's message through", "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(messagePause):
		}
	}
}
