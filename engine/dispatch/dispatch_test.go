package dispatch

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/store"
	"github.com/terrace/terrace/store/pgtest"
)

func TestJobIsDueAtOnceThoughTheDatabasesClockIsBehind(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := pgtest.Start(t.TempDir())
	must(err)
	defer server.Stop()
	home := t.TempDir()
	s, err := store.Place{Dir: home, KeyFile: filepath.Join(home, "key"), URL: server.URL()}.Open()
	must(err)
	defer s.Close()
	d := New(s)
	defer d.Close()
	_, queues, err := d.join()
	must(err)

	// Within a transaction now() stands still, and so falls behind this process's clock.
	tx, err := s.DB().Begin()
	must(err)
	_, err = queues.InsertTx(t.Context(), tx, link.Ticket{}, nil)
	var due bool
	must(errors.Join(err, tx.QueryRow(`SELECT state = 'available' AND scheduled_at <= now() FROM river_job`).Scan(&due), tx.Rollback()))
	if !due {
		t.Error("no worker would fetch the job yet")
	}
}
