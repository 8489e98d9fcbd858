package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// channel keeps the notices of two stores in one database apart.
func (p *postgres) channel(name string) string { return fmt.Sprintf("terrace_%x", uint64(p.key(name))) }

// Notify has the listeners of a shared store's channel told when the transaction commits.
func (t *Tx) Notify(channel, payload string) error {
	return t.exec(`SELECT pg_notify($1, $2)`, t.store.postgres.channel(channel), payload)
}

// Listen calls heard with each notice on a shared store's channel, until ctx ends.
// Each time that it has connected it calls heard with "", since notices may have been missed.
func (s *Store) Listen(ctx context.Context, channel string, heard func(payload string)) {
	for ctx.Err() == nil {
		s.postgres.listen(ctx, channel, heard)
		select {
		case <-ctx.Done():
		case <-time.After(retryInterval):
		}
	}
}

// listen returns when its connection fails. Whoever reads or writes reports the outage.
func (p *postgres) listen(ctx context.Context, channel string, heard func(string)) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return
	}
	defer conn.Close(context.Background())
	if _, err := conn.Exec(ctx, `LISTEN `+p.channel(channel)); err != nil {
		return
	}
	for payload := ""; ; {
		heard(payload)
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		payload = notice.Payload
	}
}
