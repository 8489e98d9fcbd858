package supervisor

import (
	"io"
	"os"
	"time"
)

const followInterval = 50 * time.Millisecond

// follower copies a file that is being written to one of our own streams.
type follower struct {
	from *os.File
	to   io.Writer
	// sync makes what was written survive a power cut.
	sync   bool
	copied int64
}

func (f *follower) follow(ended <-chan struct{}) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f.catchUp(f.sync)
		case <-ended:
			f.catchUp(false)
			return
		}
	}
}

// catchUp ignores errors: the reader may be dead, and the command must go on.
func (f *follower) catchUp(sync bool) {
	info, err := f.from.Stat()
	if err != nil || info.Size() == f.copied {
		return
	}
	if sync {
		_ = f.from.Sync()
	}
	_, _ = io.Copy(f.to, io.NewSectionReader(f.from, f.copied, info.Size()-f.copied))
	f.copied = info.Size()
}
