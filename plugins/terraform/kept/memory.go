package kept

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sync/semaphore"

	"github.com/terrace/terrace/plugins/terraform/providers"
)

// Guesses of the memory that a process needs, given the lazier collector. A provider's
// share includes what Terraform holds of its schema, and both grow with its program.
const (
	terraformMemory, memoryPerStateByte = 64 << 20, 200
	providerMemory                      = 16 << 20
	// Past largeModule, a still lazier collector costs hundreds of megabytes and saves next to no time.
	largeModule = 512 << 20
)

// Budget is memory that commands wait for their turn to use.
type Budget struct {
	size    int64
	free    *semaphore.Weighted
	waiting atomic.Int64
}

// NewBudget returns a budget of so many bytes.
func NewBudget(size int64) *Budget { return &Budget{size: size, free: semaphore.NewWeighted(size)} }

// MachineBudget is three quarters of the machine's memory, or of the container's, for all executions of this process.
var MachineBudget = sync.OnceValue(func() *Budget {
	total := uint64(math.MaxInt64)
	for _, find := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := find(); err == nil {
			total = min(total, limit)
		}
	}
	return NewBudget(int64(total / 4 * 3))
})

// take returns how much is to be given back. What needs more than there is runs alone.
func (b *Budget) take(ctx context.Context, needed int64, announce func()) (int64, error) {
	if needed = min(needed, b.size); b.free.TryAcquire(needed) {
		return needed, nil
	}
	announce()
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	if err := b.free.Acquire(ctx, needed); err != nil {
		return 0, err
	}
	return needed, nil
}

// lazyCollector returns what to add to the environment of a module that needs so much memory.
func lazyCollector(env []string, needed int64) []string {
	switch {
	case slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "GOGC=") }):
		return nil
	case needed > largeModule:
		return []string{"GOGC=200"}
	}
	return []string{"GOGC=400"}
}

func (p *Providers) estimate(packages []providers.Package) int64 {
	needed := terraformMemory + memoryPerStateByte*int64(p.StateSize())
	for _, found := range packages {
		each := providerMemory + found.Size/4*3
		if needed += each; !p.Single(found.Address) {
			needed += each / 2 // Terraform starts one for each configuration
		}
	}
	return needed
}
