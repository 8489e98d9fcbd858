package supervisor

import "golang.org/x/sys/unix"

// terraform-exec asks the kernel to kill its child when the parent dies. The
// request belongs to the main thread, which only init is sure to run on.
func init() {
	if Active() {
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0) // fails only for an invalid signal
	}
}
