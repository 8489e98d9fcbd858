package source

import "fmt"

// The limits of one source, be it a directory, an archive or a repository.
const (
	MaxEntries = 200_000
	// MaxFileSize keeps a file within what SQLite holds in one value. It limits a download too.
	MaxFileSize  = 900 << 20
	MaxTotalSize = 4 << 30
	// MaxReadSize limits what [Fetcher.Read] returns in memory.
	MaxReadSize = 256 << 20
)

// tally counts a source's entries against the limits.
type tally struct {
	entries int
	size    int64
}

func (t *tally) add(name string, size int64) error {
	if size < 0 || size > MaxFileSize {
		return tooLarge(name, MaxFileSize)
	}
	t.entries++
	t.size += size
	if t.entries > MaxEntries {
		return fmt.Errorf("the source passes the limit of %d files and directories at %s", MaxEntries, name)
	}
	if t.size > MaxTotalSize {
		return fmt.Errorf("the source passes the limit of %d GiB at %s", MaxTotalSize>>30, name)
	}
	return nil
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
}
