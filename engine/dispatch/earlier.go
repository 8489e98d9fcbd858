package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/terrace/terrace/engine/dispatch/link"
)

// AwaitEarlier returns when no worker is at work for an earlier run of a
// deployment, whose lock the caller holds. A running operation may finish.
func (d *Dispatcher) AwaitEarlier(ctx context.Context, deploymentID string, warn func(string)) error {
	for told := map[string]bool{}; ; {
		jobs, err := d.store.Jobs(deploymentID)
		if err != nil || len(jobs) == 0 {
			return err
		}
		living, err := link.Living(d.store)
		if err != nil {
			return err
		}
		waiting := false
		for _, job := range jobs {
			switch worker := living[job.Worker]; {
			case worker == "":
				err = d.store.DeleteJob(job.ID)
			case !told[job.ID]:
				warn(fmt.Sprintf("%s: waiting for %s to finish what an earlier run gave it", job.NodeID, worker))
				told[job.ID], err = true, d.store.DisownJob(job.ID)
				fallthrough
			default:
				waiting = true
			}
			if err != nil {
				return err
			}
		}
		if !waiting {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped waiting for the workers: %w", ctx.Err())
		case <-time.After(250 * time.Millisecond):
		}
	}
}
