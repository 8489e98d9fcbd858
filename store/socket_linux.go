package store

import (
	"errors"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// limitUnacknowledged covers what keepalives do not: a peer that vanishes while data is on its way.
func limitUnacknowledged(limit time.Duration) func(network, address string, socket syscall.RawConn) error {
	return func(network, _ string, socket syscall.RawConn) (err error) {
		if !strings.HasPrefix(network, "tcp") {
			return nil
		}
		controlErr := socket.Control(func(fd uintptr) {
			err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(limit.Milliseconds()))
		})
		if errors.Is(err, unix.ENOPROTOOPT) {
			err = nil // some sandboxes lack it, and then the system's own limit holds
		}
		return errors.Join(controlErr, err)
	}
}
