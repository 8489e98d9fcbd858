//go:build !linux

package main

import "errors"

func adoptOrphans() error {
	return errors.New("only Linux can count the CPU time of detached processes")
}
