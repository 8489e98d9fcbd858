package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

// performance is one run as a command wants it shown.
type performance struct {
	order engine.Order
	flags *runFlags
	// mode is for text, and jsonMode for JSON.
	mode, jsonMode display.Mode
	// present writes the report as text. Without it, the summary is written.
	present func(*run.Report)
	// comment, if set, takes all that would go to standard output.
	comment *display.Comment
	// again is the start of the command that takes in changed files, if there is one.
	again []string
}

// perform runs an order to its end, shows it, and reports its errors.
func (a *app) perform(e executionService, p performance) (outcomes []engine.Outcome, err error) {
	a.json = a.json || p.flags.jsonOutput
	watcher := a.watcher(p)
	if p.flags.needsApproval && !p.flags.autoApprove && !watcher.CanAsk() {
		return nil, errors.New("there is no terminal to ask on; preview with terrace plan, then pass --auto-approve")
	}
	if p.flags.options.Parallelism < 0 || p.flags.timeout < 0 {
		return nil, errors.New("--parallelism and --timeout cannot be negative")
	}
	several := p.order.Targets != nil
	control := a.control(p.flags, watcher)
	guard := guardRun(control.Signals, watcher, seconds(p.flags.timeout))
	control.Observer = guard.observe(control.Observer)
	outcomes = e.Perform(control.Signals.Interrupt, p.order, control)
	interrupted, timedOut := guard.stop()
	watcher.Close()

	for _, ended := range outcomes {
		if ended.Err != nil && timedOut {
			ended.Err = fmt.Errorf("%w: the timeout of %s has passed", ended.Err, seconds(p.flags.timeout))
		}
		ended.Err = a.pointAtInputs(ended.Err, p.order.Target.DeploymentID)
		if ended.Report != nil {
			a.present(p, ended, several)
		}
		if report := ended.Report; ended.Err != nil && report != nil {
			ended.Err = fmt.Errorf("%s of %s: %w%s", report.WorkflowID, report.DeploymentID, ended.Err, a.continuation(p, report, ended.Err))
		}
		err = errors.Join(err, ended.Err)
	}
	if reports := reportsOf(outcomes); p.comment != nil {
		p.comment.Reports, p.comment.Err = reports, err
	} else if several && len(reports) > 0 {
		a.presentTogether(reports, err)
	}
	if interrupted {
		a.complain(err)
		return outcomes, exitCode(exitInterrupted)
	}
	return outcomes, err
}

func reportsOf(outcomes []engine.Outcome) (reports []*run.Report) {
	for _, ended := range outcomes {
		if ended.Report != nil {
			reports = append(reports, ended.Report)
		}
	}
	return reports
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
		Out: a.out, Err: a.err, In: os.Stdin, Mode: mode, NoLogs: p.flags.noLogs || !p.flags.logs, Verbose: a.verbosity > 0, Comment: p.comment,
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

func (a *app) present(p performance, ended engine.Outcome, several bool) {
	report := ended.Report
	a.ran = p.mode == display.Narrate
	switch {
	case p.comment != nil, a.json && (several || p.jsonMode == display.Events):
	case a.json:
		_ = show(a, struct { // a report always encodes
			*run.Report
			failure
		}{report, failureOf(ended.Err)}, nil)
	case len(report.Nodes) == 0 && report.Status != store.Completed:
		// It was refused before anything began, which the error says.
	case p.present != nil:
		if p.present(report); several {
			a.out.Linef("")
		}
	default:
		a.out.Summary(report, ended.Took)
	}
	a.err.Failures(report)
}

func (a *app) presentTogether(reports []*run.Report, err error) {
	if !a.json {
		a.out.Overall(reports)
		return
	}
	_ = show(a, struct { // reports always encode
		Deployments []*run.Report `json:"deployments"`
		failure
	}{reports, failureOf(err)}, nil)
}

// continuation tells how to carry on after a run that did not get through.
func (a *app) continuation(p performance, report *run.Report, err error) string {
	_, incomplete := errors.AsType[*run.IncompleteError](err)
	_, unwritable := errors.AsType[*store.WriteError](err)
	if report.DryRun || p.flags.options.Expected != nil || p.mode != display.Narrate || !incomplete && !unwritable && !errors.Is(err, run.ErrCancelled) {
		return ""
	}
	place := []string{"-d", report.DeploymentID}
	for _, flag := range [][]string{{"--server", a.server}, {"--home", a.home}, {"--work", a.work}, {"--key-file", a.keyFile}} {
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
