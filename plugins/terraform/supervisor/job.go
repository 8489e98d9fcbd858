// Package supervisor runs each Terraform command under a small process of our
// own, so that the command outlives the engine and its state is still saved.
//
// The engine hands the supervisor a [Job] through a named pipe, which then
// carries its orders to interrupt or kill. The end of that pipe tells the
// supervisor that the engine has died. The supervisor's last line on stderr is
// the [Outcome], since an exit status cannot tell Terraform's from its own.
package supervisor

import (
	"os"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins/terraform/workdir"
)

const (
	// pipeVariable selects supervisor mode, and names the pipe.
	pipeVariable = "TERRACE_SUPERVISOR"
	// versionVariable holds the answer to terraform-exec's question for the version.
	versionVariable = "TERRACE_SUPERVISOR_VERSION"
	outcomePrefix   = "\x00outcome "
)

// The orders that may follow the job.
const (
	orderInterrupt = 'i'
	orderKill      = 'k'
)

// Job is one command. Its arguments are the supervisor's own, with Flags added.
type Job struct {
	Binary string
	// Flags go after the flags that follow the subcommand, so they win over them.
	Flags []string
	// Env is the command's whole environment.
	Env  []string
	Work workdir.Dir
	// Keeper is the address of the instance's storage.
	Keeper string
	// Lifeline, if set, is a named pipe that keeps the command's providers alive while it is open.
	Lifeline string
	// Journal keeps the command's stdout on disk until it has been settled.
	Journal bool
	// Terminal runs the command on descriptors 3 to 5, in the engine's process group.
	Terminal bool
	// Engine is the id of the process that waits for the command.
	Engine int
}

// Outcome is how a command ended.
type Outcome struct {
	// ExitCode is -1 if the command was killed or never started.
	ExitCode int
	// Failure says why the supervisor could not start or settle the command.
	Failure string
}

// Active reports whether this process was started as a supervisor.
func Active() bool { return os.Getenv(pipeVariable) != "" }

func (j *Job) arguments(given []string) []string {
	at := min(1, len(given))
	for at < len(given) && strings.HasPrefix(given[at], "-") {
		at++
	}
	return slices.Concat(given[:at], j.Flags, given[at:])
}
