package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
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

func (f *runFlags) register(cmd *cobra.Command) {
	f.logs, f.retryInterval = true, -1
	flags := cmd.Flags()
	flags.IntVar(&f.options.Parallelism, "parallelism", 0, fmt.Sprintf("work on at most `N` instances at once (default %d)", run.DefaultParallelism))
	flags.BoolVar(&f.queue, "queue", false, "wait for another run on the deployment, instead of being refused")
	flags.Float64Var(&f.timeout, "timeout", 0, "after `SECONDS`, start nothing more and fail (default: no limit)")
}

// registerChanging adds the flags of commands that run operations.
func (f *runFlags) registerChanging(cmd *cobra.Command) {
	f.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.autoApprove, "auto-approve", false, "ask no questions")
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

// performance is one run as a command wants it shown.
type performance struct {
	flags *runFlags
	// mode is for text, and jsonMode for JSON.
	mode, jsonMode display.Mode
	start          func(context.Context, engine.Control) (*run.Report, error)
	// present writes the report as text. Without it, the summary is written.
	present func(*run.Report)
	// again is the start of the command that takes in changed files, if there is one.
	again []string
}

// perform runs something to its end, shows it, and reports its errors.
func (a *app) perform(p performance) (*run.Report, error) {
	a.json = a.json || p.flags.jsonOutput
	watcher := a.watcher(p)
	if p.flags.needsApproval && !p.flags.autoApprove && !watcher.CanAsk() {
		return nil, errors.New("there is no terminal to ask on; preview with terrace plan, then pass --auto-approve")
	}
	if p.flags.options.Parallelism < 0 || p.flags.timeout < 0 {
		return nil, errors.New("--parallelism and --timeout cannot be negative")
	}
	began := time.Now()
	control := a.control(p.flags, watcher)
	guard := guardRun(control.Signals, watcher, seconds(p.flags.timeout))
	control.Observer = guard.observe(control.Observer)
	report, err := p.start(control.Signals.Interrupt, control)
	interrupted, timedOut := guard.stop()
	watcher.Close()

	if report != nil {
		a.present(p, report, time.Since(began))
	}
	if err != nil && timedOut {
		err = fmt.Errorf("%w: the timeout of %s has passed", err, seconds(p.flags.timeout))
	}
	if err != nil && report != nil {
		err = fmt.Errorf("%s of %s: %w%s", report.WorkflowID, report.DeploymentID, err, a.continuation(p, report, err))
	}
	if interrupted {
		a.complain(err)
		return report, exitCode(exitInterrupted)
	}
	return report, err
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

func (a *app) watcher(p performance) *display.Watcher {
	mode := p.mode
	switch {
	case a.json:
		mode = p.jsonMode
	case a.quiet:
		mode = display.Silent
	}
	return &display.Watcher{
		Out: a.out, Err: a.err, In: os.Stdin, Mode: mode, NoLogs: p.flags.noLogs || !p.flags.logs, Verbose: a.verbosity > 0,
	}
}

func (a *app) control(flags *runFlags, watcher *display.Watcher) engine.Control {
	control := engine.Control{Options: flags.options, Observer: watcher.Observer(), Signals: run.NewSignals(), Queue: flags.queue}
	control.Options.Interactive = !flags.autoApprove && watcher.CanAsk()
	control.Options.ShowSensitive, control.Options.Attributes = a.showSensitive, a.verbosity > 0
	if flags.retryInterval >= 0 {
		control.Options.RetryInterval = new(seconds(flags.retryInterval))
	}
	return control
}

func (a *app) present(p performance, report *run.Report, took time.Duration) {
	a.ran = p.mode == display.Narrate
	switch {
	case a.json && p.jsonMode == display.Events:
	case a.json:
		_ = show(a, report, nil) // a report always encodes
	case len(report.Nodes) == 0 && report.Status != store.Completed:
		// It was refused before anything began, which the error says.
	case p.present != nil:
		p.present(report)
	default:
		a.out.Summary(report, took)
	}
	a.err.Failures(report)
}

// continuation tells how to carry on after a run that did not get through.
func (a *app) continuation(p performance, report *run.Report, err error) string {
	_, incomplete := errors.AsType[*run.IncompleteError](err)
	_, unwritable := errors.AsType[*store.WriteError](err)
	if report.DryRun || p.mode != display.Narrate || !incomplete && !unwritable && !errors.Is(err, run.ErrCancelled) {
		return ""
	}
	place := []string{"-d", report.DeploymentID}
	for _, flag := range [][]string{{"--home", a.home}, {"--work", a.work}, {"--key-file", a.keyFile}} {
		if flag[1] != "" {
			place = append(place, flag...)
		}
	}
	text := "\nto continue, run: terrace executions resume " + shellescape.QuoteCommand(place)
	if len(p.again) > 0 && incomplete {
		text += "\nor, after changing the blueprint's files: terrace " + shellescape.QuoteCommand(append(p.again, place...))
	}
	return text
}
