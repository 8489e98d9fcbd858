//go:build !linux

package e2e

import "syscall"

func notAsRoot() *syscall.SysProcAttr { return nil }
