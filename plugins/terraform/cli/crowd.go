package cli

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/terrace/terrace/plugins"
)

// mostInits is above what one run starts by default. Inits wait for no budget
// of memory, and a server may have hundreds of runs that fall due together.
const mostInits = 64

var inits = semaphore.NewWeighted(mostInits)

// awaitInit waits until the process has room for another init.
func (t *Terraform) awaitInit(ctx context.Context) (done func(), err error) {
	if !inits.TryAcquire(1) {
		t.Log(plugins.Debug, "waiting for other modules to initialise")
		err = inits.Acquire(ctx, 1)
	}
	return func() { inits.Release(1) }, err
}
