package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	locksDir     = ".locks"
	lockInterval = 50 * time.Millisecond
)

// Lock is held for as long as a command runs in a directory. It dies with the
// last process that has its file open.
type Lock struct{ file *os.File }

// Lock waits for the directory's lock.
func (d Dir) Lock() (*Lock, error) {
	name := d.beside(locksDir)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", name, err), file.Close())
	}
	return &Lock{file}, nil
}

// File returns the descriptor that holds the lock.
func (l *Lock) File() *os.File { return l.file }

// Sign notes the command's process id for whoever has to wait.
func (l *Lock) Sign(pid int) {
	_, _ = l.file.WriteAt(fmt.Appendf(nil, "%10d", pid), 0) // only a message depends on it
}

// Release unlocks, even if some daemon that the command started has the file open.
func (l *Lock) Release() {
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN) // closing comes next in any case
	l.file.Close()
}

// Busy reports whether a command is running in the directory, and its process id if known.
func (d Dir) Busy() (pid string, busy bool) {
	file, err := os.Open(d.beside(locksDir))
	if err != nil {
		return "", false
	}
	lock := Lock{file}
	defer lock.Release()
	if !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return "", false
	}
	var signed int
	if _, err := fmt.Fscan(file, &signed); err != nil {
		return "unknown", true
	}
	return strconv.Itoa(signed), true
}

// Await returns when no command runs in the directory. If it has to wait, it first calls say.
func (d Dir) Await(ctx context.Context, say func(pid string)) error {
	pid, busy := d.Busy()
	if busy {
		say(pid)
	}
	for ; busy; pid, busy = d.Busy() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped waiting for Terraform, which still runs as process %s: %w", pid, ctx.Err())
		case <-time.After(lockInterval):
		}
	}
	return nil
}
