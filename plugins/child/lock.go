package child

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

// AwaitLock takes a file for [Command.Lock], once no program of an earlier run holds it.
func AwaitLock(ctx context.Context, name string, warn func(string)) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	announce := sync.OnceFunc(func() { warn("waiting for a script that an earlier run left running") })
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

// Unlock removes and releases what [AwaitLock] returned.
func Unlock(file *os.File) {
	os.Remove(file.Name())
	file.Close()
}
