package server

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	restInterval = 5 * time.Second
	// quietBytes is more than the background chores allocate in an interval, and less than any real work.
	quietBytes = 1 << 20
)

// rest gives memory back once a busy time is over. The runtime would do so only
// after collections, which an idle process has every two minutes.
func (s *Server) rest(ctx context.Context) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastLook, atLastRest uint64
	for ticks := time.Tick(restInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-atLastLook < quietBytes && now-atLastRest > 2*quietBytes {
			// What pools hold outlives one collection.
			debug.FreeOSMemory()
			debug.FreeOSMemory()
			atLastRest = now
		}
		atLastLook = now
	}
}
