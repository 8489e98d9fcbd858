package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine/run"
)

// runFlags are the flags of every command that runs something.
type runFlags struct {
	options                         run.Options
	queue, noLogs, logs, jsonOutput bool
	autoApprove                     bool
	timeout, retryInterval          float64
	// needsApproval refuses to go on where nobody can be asked.
	needsApproval bool
}

// registerQueue adds the one flag that every run has.
func (f *runFlags) registerQueue(cmd *cobra.Command) {
	f.logs, f.retryInterval = true, -1
	cmd.Flags().BoolVar(&f.queue, "queue", false, "wait for another run on the deployment, instead of being refused")
}

func (f *runFlags) register(cmd *cobra.Command) {
	f.registerQueue(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.options.Parallelism, "parallelism", 0, fmt.Sprintf("work on at most `N` instances at once (default %d)", run.DefaultParallelism))
	flags.Float64Var(&f.timeout, "timeout", 0, "after `SECONDS`, start nothing more and fail (default: no limit)")
}

// registerChanging adds the flags of commands that run operations.
func (f *runFlags) registerChanging(cmd *cobra.Command) {
	f.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.autoApprove, "auto-approve", false, "ask no questions")
	flags.BoolVar(&f.options.ResetOperations, "reset-operations", false, "run again the scripts, and build again the resources, that an earlier run left in doubt")
	flags.BoolVar(&f.noLogs, "no-logs", false, "leave out the operations' logs")
	flags.IntVar(&f.options.Retries, "task-retries", 0, "retry a failed operation `N` times, unless it sets max_retries")
	flags.Float64Var(&f.retryInterval, "task-retry-interval", -1, "wait `SECONDS` between retries, unless the operation sets retry_interval")
	flags.Lookup("task-retry-interval").DefValue = "15"
	flags.BoolVar(&f.logs, "include-logs", true, "the opposite of --no-logs")
	flags.BoolVar(&f.jsonOutput, "json-output", false, "the same as --json")
	flags.IntVar(&f.options.Parallelism, "task-thread-pool-size", 0, "the same as --parallelism")
	for _, name := range []string{"include-logs", "json-output", "task-thread-pool-size"} {
		_ = flags.MarkHidden(name) // they were defined just above
	}
}
