package lock

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/terrace/terrace/store"
	"github.com/terrace/terrace/store/pgtest"
)

func TestOnlyItsOwnHomeKnowsAtOnceThatAHolderIsDead(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := pgtest.Start(t.TempDir())
	must(err)
	t.Cleanup(server.Stop)
	key, home := filepath.Join(t.TempDir(), "key"), t.TempDir()
	open := func(dir string) Set {
		s, err := store.Place{Dir: dir, KeyFile: key, URL: server.URL()}.Open()
		must(err)
		t.Cleanup(func() { must(s.Close()) })
		return New(filepath.Join(dir, "locks"), s)
	}
	expectRefused := func(locks Set) {
		t.Helper()
		_, err := locks.Try("a", "the second")
		held, heldErr := locks.Held("a")
		if _, refused := errors.AsType[*HeldError](err); !refused || !held {
			t.Fatalf("got %v, and held is %v, %v", err, held, heldErr)
		}
	}
	neighbour, stranger := open(home), open(t.TempDir())
	first, err := open(home).Try("a", "the first")
	must(err)
	expectRefused(neighbour)
	expectRefused(stranger)

	must(first.file.Close()) // as its death would
	expectRefused(stranger)
	second, err := neighbour.Try("a", "the second")
	must(err)
	if err := neighbour.store.Write(first.Guard); !errors.Is(err, store.ErrLockLost) {
		t.Errorf("got %v", err)
	}
	must(errors.Join(neighbour.store.Write(second.Guard), second.Release()))
	third, err := stranger.Wait(t.Context(), "a", "the third")
	must(err)
	must(third.Release())
}
