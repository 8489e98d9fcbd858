package dispatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine/dispatch/link"
)

// DescribeWorkers counts the workers of each queue. It fails if a job waits on
// a queue that has none, or if some worker is needed and there is none at all.
func (d *Dispatcher) DescribeWorkers(needed bool) (string, error) {
	sweepErr := link.Sweep(d.store)
	jobs, jobsErr := d.store.Jobs("")
	served, err := link.Served(d.store)
	if err = cmp.Or(sweepErr, jobsErr, err); err != nil {
		return "", err
	}
	for _, job := range jobs {
		if job.Worker == "" && served[job.Queue] == 0 {
			return "", unserved(job.Queue)
		}
	}
	if needed && len(served) == 0 {
		return "", unserved(DefaultQueue)
	}
	var counts []string
	for _, queue := range slices.Sorted(maps.Keys(served)) {
		counts = append(counts, fmt.Sprintf("%d on %s", served[queue], queue))
	}
	return cmp.Or(strings.Join(counts, ", "), "none"), nil
}
