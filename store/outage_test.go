package store

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/terrace/terrace/store/pgtest"
)

// writeThrough starts a write, and calls mend once it has met the outage.
func writeThrough(t *testing.T, s *Store, mend func() error) {
	t.Helper()
	s.writer.SetMaxIdleConns(0) // so that it is not just a broken connection that the write meets
	written := make(chan error, 1)
	go func() { written <- s.Write(putSecret) }()
	await(t, func() bool { return len(written) > 0 || s.postgres.downSince.Load() != nil })
	must(t, errors.Join(mend(), <-written))
}

func TestWriteWaitsForAStandbyToBePromoted(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	lock, err := s.TryLock("a", "the first")
	must(t, errors.Join(err, server.Demote()))
	writeThrough(t, s, func() error { return server.Exec(`SELECT pg_promote()`) })
	must(t, s.Write(func(tx *Tx) error { return tx.Under(lock) }))
}

func TestURLMayNameSeveralServers(t *testing.T) {
	onlyOnPostgres(t)
	standby, err := pgtest.Start(t.TempDir())
	must(t, err)
	t.Cleanup(standby.Stop)
	must(t, standby.Demote())
	place := placeIn(t, t.TempDir())
	place.URL = strings.Replace(place.URL, "@", "@"+pgtest.Host+":"+standby.Port+",", 1)
	must(t, openAt(t, place).Write(putSecret))
}

func TestWriteLeavesAConnectionThatHasBecomeReadOnly(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	s.writer.SetMaxOpenConns(1)
	_, err := s.writer.Exec(`SET default_transaction_read_only = on`)
	must(t, errors.Join(err, s.Write(putSecret)))
}

func TestWriteWaitsWhileConnectionsAreRefused(t *testing.T) {
	onlyOnPostgres(t)
	name, place := inOwnDatabase(t)
	s := openAt(t, place)
	must(t, server.Exec(`ALTER DATABASE `+name+` ALLOW_CONNECTIONS false`))
	must(t, server.Exec(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '`+name+`'`))
	writeThrough(t, s, func() error { return server.Exec(`ALTER DATABASE ` + name + ` ALLOW_CONNECTIONS true`) })
}

func TestConnectionsToAServerThatIsGoneAreGivenUp(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	place.URL += "&lease=4s"
	wire := tap(t, &place)
	s := openAt(t, place)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	heard := make(chan string, 8)
	go s.Listen(ctx, "news", func(payload string) { heard <- payload })
	<-heard

	wire.clinging.Store(true)
	written, crashed := make(chan error, 1), false
	go func() {
		written <- s.Write(func(tx *Tx) (err error) {
			if !crashed {
				server.Crash()
				crashed, err = true, server.Start()
			}
			return errors.Join(err, putSecret(tx))
		})
	}()
	await(t, func() bool { return len(written) > 0 && len(heard) > 0 })
	must(t, <-written)
}

func TestWriteThatIsNeverAnsweredFails(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	place.URL += "&lease=2s&connect_timeout=1"
	wire := tap(t, &place)
	s := openAt(t, place)
	written := make(chan error, 1)
	go func() {
		written <- s.Write(func(tx *Tx) error {
			wire.mute.Store(true)
			s.postgres.patient.Store(false)
			return putSecret(tx)
		})
	}()
	await(t, func() bool { return len(written) > 0 })
	wire.down.Store(true)
	refused(t, <-written, "the database cannot be reached")
}

func TestSilentHolderBehindAProxyLosesItsLock(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	other := openAt(t, elsewhere(t, place))
	tap(t, &place)
	s := openAt(t, place)
	lock, err := s.TryLock("a", "the vanished")
	must(t, err)
	s.postgres.session.quit()
	s.postgres.session.kept.Wait()
	_, err = s.writer.Exec(`UPDATE store_sessions SET lease = '0' WHERE id = $1`, s.postgres.session.currentID())
	must(t, err)
	_, err = other.TryLock("a", "the second")
	must(t, err)
	if err := s.Write(func(tx *Tx) error { return tx.Under(lock) }); !errors.Is(err, ErrLockLost) {
		t.Errorf("got %v", err)
	}
}
