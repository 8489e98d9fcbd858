package run

import (
	"fmt"
	"runtime/debug"
)

// Contain calls work, and returns its panic as an error. One process may hold many
// people's runs, and a defect that one of them meets must not end the others.
func Contain(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("terrace has met a defect of its own; please report it: %v\n\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
