package kept_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terrace/terrace/plugins/terraform/kept"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

func TestCommandsWaitForMemory(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		// Each module needs more than there is, and so runs alone.
		budget := kept.NewBudget(1 << 20)
		attach := func(ctx context.Context) (*kept.Providers, chan error) {
			p := &kept.Providers{Budget: budget, Work: workdir.Dir(dir), Root: dir, StateSize: func() int { return 0 }, Note: func(string) {}}
			done := make(chan error, 1)
			go func() {
				_, err := p.Attach(ctx, nil, false)
				done <- err
			}()
			synctest.Wait()
			return p, done
		}
		first, running := attach(t.Context())
		if len(running) == 0 {
			t.Fatal("a module that needs more than the budget never runs")
		}
		limited, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, waited := attach(limited); !errors.Is(<-waited, context.DeadlineExceeded) {
			t.Fatal("a second command runs beside the first")
		}

		second, running := attach(t.Context())
		if first.Stop(); <-running != nil {
			t.Fatal("memory that was given back is not used")
		}
		// The bubble would deadlock if idle providers kept their memory.
		second.Detach()
		third, running := attach(t.Context())
		if len(running) > 0 {
			t.Error("providers make way at once, and so between a plan and its apply")
		}
		if err := <-running; err != nil {
			t.Error(err)
		}
		third.Stop()
	})
}
