package backend

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
)

// sweepInterval is how soon a server takes up a change that another process has left.
const sweepInterval = 2 * time.Second

// Mount adds the backend to a server, which must run the chore that it returns.
func Mount(mux *access.Mux, e *engine.Engine, manager *runs.Manager, log *slog.Logger) (chore func(context.Context)) {
	b := &backend{
		log:    log,
		borrow: func() (*engine.Engine, func(), error) { return e, func() {}, nil },
		start: func(_ context.Context, caller string, order engine.Order) error {
			_, err := manager.Start(caller, runs.Request{Order: order, Queue: true, Unattended: true}).Begun()
			return err
		},
	}
	for _, route := range routes() {
		mux.HandleRoute(route.Route, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			b.answer(route, w, r, access.From(r.Context()))
		}))
	}
	return func(ctx context.Context) { b.sweep(ctx, sweepInterval) }
}
