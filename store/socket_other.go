//go:build !linux

package store

import (
	"syscall"
	"time"
)

func limitUnacknowledged(time.Duration) func(network, address string, socket syscall.RawConn) error {
	return nil
}
