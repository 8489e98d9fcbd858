package lock

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLockNamesItsHolderAndPassesOn(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "locks"))
	expectHeld := func(want bool) {
		t.Helper()
		if held, err := dir.Held("a"); held != want || err != nil {
			t.Fatalf("held is %v, %v", held, err)
		}
	}
	expectHeld(false)
	first, err := dir.Try("a", "the first")
	if err != nil {
		t.Fatal(err)
	}
	expectHeld(true)
	_, err = dir.Try("a", "the second")
	if held, ok := errors.AsType[*HeldError](err); !ok || !strings.HasPrefix(held.Holder, "the first (process ") {
		t.Fatalf("got %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := dir.Wait(cancelled, "a", "the impatient"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}

	waited := make(chan error)
	go func() {
		second, err := dir.Wait(t.Context(), "a", "the second")
		if err == nil {
			err = second.Release()
		}
		waited <- err
	}()
	if err := errors.Join(first.Release(), <-waited); err != nil {
		t.Fatal(err)
	}
	expectHeld(false)
}
