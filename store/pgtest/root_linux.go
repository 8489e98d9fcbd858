package pgtest

import (
	"os"
	"syscall"
)

// notAsRoot gets PostgreSQL, which refuses root, to start in a container. In a
// user namespace it has another id, and can still read root's directories.
func notAsRoot() *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	asSomeone := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
	return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: asSomeone, GidMappings: asSomeone}
}
