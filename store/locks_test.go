package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func isLost(l *Lock) bool {
	select {
	case <-l.Lost():
		return true
	default:
		return false
	}
}

func TestManyLocksRideOnOneConnectionAndOutlastARestart(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	s, other := openAt(t, place), openAt(t, elsewhere(t, place))
	locks := make([]*Lock, 120)
	for at := range locks {
		var err error
		locks[at], err = s.TryLock(fmt.Sprint("lock ", at), "the first")
		must(t, err)
	}
	server.Crash()
	must(t, server.Start())
	for _, taker := range []*Store{other, s} {
		_, err := taker.TryLock("lock 0", "the second")
		refused(t, err, "in use by the first (process ")
	}
	locks[0].Release()
	_, err := other.TryLock("lock 0", "the second")
	must(t, err)
	if holders, err := other.Holders("lock 11"); err != nil || len(holders) != 11 || isLost(locks[1]) {
		t.Errorf("got %v, %v", holders, err)
	}
	_, err = openIn(t, t.TempDir()).TryLock("lock 1", "another store in the database")
	must(t, errors.Join(err, s.Close()))
	if holders, err := other.Holders(""); err != nil || len(holders) != 1 {
		t.Errorf("got %v, %v", holders, err)
	}
}

func TestHolderThatIsCutOffLearnsOfItBeforeAnotherGetsIn(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	other := openAt(t, elsewhere(t, place))
	place.URL += "&lease=4s"
	wire := tap(t, &place)
	s := openAt(t, place)
	lock, err := s.TryLock("a", "the first")
	must(t, err)
	write := func(tx *Tx) error { return tx.Under(lock) }
	must(t, s.Write(write))

	wire.down.Store(true)
	await(t, func() bool {
		_, err := other.TryLock("a", "the second")
		return err == nil
	})
	if !isLost(lock) {
		t.Error("two held the lock at once")
	}
	wire.down.Store(false)
	if err := s.Write(write); !errors.Is(err, ErrLockLost) {
		t.Errorf("got %v", err)
	}
	lock.Release()
	_, err = s.TryLock("a", "the first again")
	refused(t, err, "in use by the second")
	if lock, err = s.TryLock("b", "the first again"); err != nil || isLost(lock) {
		t.Errorf("it takes no new lock: %v", err)
	}
}

func TestGuestKeepsItsLockByRenewingItsLease(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	other := openAt(t, place)
	place.URL, place.Guest = place.URL+"&lease=4s", true
	lock, err := openAt(t, elsewhere(t, place)).TryLock("a", "the guest")
	must(t, err)
	seen := func() time.Time { return rowsOf(t, other, "store_sessions")[1][3].(time.Time) }
	first := seen()
	await(t, func() bool { return seen().Sub(first) > 4*time.Second })
	if holders, err := other.Holders("a"); err != nil || !strings.HasSuffix(holders["a"], ")") || isLost(lock) {
		t.Errorf("got %v, %v", holders, err)
	}
}

func TestSuspendedHolderKeepsItsLock(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	s, other := openAt(t, place), openAt(t, elsewhere(t, place))
	_, err := s.TryLock("a", "the sleeper")
	must(t, err)
	s.postgres.session.quit()
	s.postgres.session.kept.Wait()
	_, err = s.writer.Exec(`UPDATE store_sessions SET lease = '0'`)
	must(t, err)
	_, err = other.TryLock("a", "the second")
	refused(t, err, "in use by the sleeper")
}

func TestReleaseDuringAnOutageIsMadeUpFor(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	lock, err := s.TryLock("a", "the first")
	must(t, err)
	server.Stop()
	lock.Release()
	must(t, server.Start())
	await(t, func() bool {
		holders, err := s.Holders("a")
		return err == nil && len(holders) == 0
	})
}

func TestAloneHoldsAcrossMachines(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	s, other := openAt(t, place), openAt(t, elsewhere(t, place))
	guestPlace := elsewhere(t, place)
	guestPlace.Guest = true
	guest := openAt(t, guestPlace)
	refused(t, s.Alone(func() error { return nil }), "another terrace process")
	must(t, other.Close())

	latecomer, opened := elsewhere(t, place), make(chan error, 1)
	must(t, s.Alone(func() error {
		go func() {
			late, err := latecomer.Open()
			if err == nil {
				_, err = late.Secret("made while alone")
				err = errors.Join(err, late.Close())
			}
			opened <- err
		}()
		await(t, func() bool { return len(rowsOf(t, s, "store_sessions")) == 2 })
		return s.Write(func(tx *Tx) error { return tx.PutSecret(Secret{Key: "made while alone"}) })
	}))
	must(t, <-opened)

	_, err := s.RotateKey()
	must(t, err)
	refused(t, guest.Write(func(tx *Tx) error { return tx.PutSecret(Secret{Key: "under the old key"}) }), "another key")
}
