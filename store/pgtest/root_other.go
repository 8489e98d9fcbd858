//go:build !linux

package pgtest

import "syscall"

func notAsRoot() *syscall.SysProcAttr { return nil }
