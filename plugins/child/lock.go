package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

// AwaitLock takes a file for [Command.Lock], once no program of an earlier run holds it.
func AwaitLock(ctx context.Context, name string, warn func(string)) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	announce := sync.OnceFunc(func() {
		signature, _ := os.ReadFile(name) // only this message depends on it
		warn("waiting for a script that an earlier run left running" + strings.TrimRight(string(signature), " "))
	})
	for {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			announce()
			time.Sleep(100 * time.Millisecond)
			err = ctx.Err()
		}
		if err != nil {
			file.Close()
			return nil, err
		}
	}
}

// sign notes the program's process id for whoever has to wait, over that of any earlier program.
func sign(lock *os.File, pid int) {
	if lock != nil {
		_, _ = lock.WriteAt(fmt.Appendf(nil, "%-24s", fmt.Sprintf(" (process %d)", pid)), 0)
	}
}

// Unlock removes and releases what [AwaitLock] returned.
func Unlock(file *os.File) {
	os.Remove(file.Name())
	file.Close()
}
