package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/store"
)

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

// part is a performance's work on one of several deployments.
type part struct {
	deploy.Vertex
	start func(context.Context, engine.Control) (*run.Report, error)
}

// outcome is how a part ended. It has no report if nothing began.
type outcome struct {
	report *run.Report
	err    error
	took   time.Duration
}

// perform runs something to its end, shows it, and reports its errors.
func (a *app) perform(p performance) error {
	_, err := a.performAll(p, nil)
	return err
}

// performAll is perform for the parts in turn, or for the performance's own start if there are none.
func (a *app) performAll(p performance, parts []part) (reports []*run.Report, err error) {
	a.json = a.json || p.flags.jsonOutput
	watcher := a.watcher(p)
	if p.flags.needsApproval && !p.flags.autoApprove && !watcher.CanAsk() {
		return nil, errors.New("there is no terminal to ask on; preview with terrace plan, then pass --auto-approve")
	}
	if p.flags.options.Parallelism < 0 || p.flags.timeout < 0 {
		return nil, errors.New("--parallelism and --timeout cannot be negative")
	}
	several := parts != nil
	if !several {
		parts = []part{{start: p.start}}
	}
	control := a.control(p.flags, watcher)
	guard := guardRun(control.Signals, watcher, seconds(p.flags.timeout))
	control.Observer = guard.observe(control.Observer)
	outcomes := runParts(parts, control)
	interrupted, timedOut := guard.stop()
	watcher.Close()

	for _, ended := range outcomes {
		if ended.report != nil {
			reports = append(reports, ended.report)
			a.present(p, ended, several)
		}
		if ended.err != nil && timedOut {
			ended.err = fmt.Errorf("%w: the timeout of %s has passed", ended.err, seconds(p.flags.timeout))
		}
		if report := ended.report; ended.err != nil && report != nil {
			ended.err = fmt.Errorf("%s of %s: %w%s", report.WorkflowID, report.DeploymentID, ended.err, a.continuation(p, report, ended.err))
		}
		err = errors.Join(err, ended.err)
	}
	if several {
		a.presentTogether(reports)
	}
	if interrupted {
		a.complain(err)
		return reports, exitCode(exitInterrupted)
	}
	return reports, err
}

// runParts leaves out a deployment whose provider did not get through.
func runParts(parts []part, control engine.Control) (outcomes []outcome) {
	failed := map[string]bool{}
	for _, p := range parts {
		var ended outcome
		began := time.Now()
		switch at := slices.IndexFunc(p.DependsOn, func(id string) bool { return failed[id] }); {
		case at >= 0:
			ended.err = fmt.Errorf("it was left out, because it depends on %s", p.DependsOn[at])
		case len(outcomes) > 0 && control.Signals.Stop.Err() != nil:
			ended.err = run.ErrCancelled
		default:
			ended.report, ended.err = p.start(control.Signals.Interrupt, control)
		}
		if ended.err != nil && ended.report == nil && p.ID != "" {
			ended.err = fmt.Errorf("deployment %s: %w", p.ID, ended.err)
		}
		ended.took, failed[p.ID] = time.Since(began), ended.err != nil
		outcomes = append(outcomes, ended)
	}
	return outcomes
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

func (a *app) present(p performance, ended outcome, several bool) {
	report := ended.report
	a.ran = p.mode == display.Narrate
	switch {
	case a.json && (several || p.jsonMode == display.Events):
	case a.json:
		_ = show(a, report, nil) // a report always encodes
	case len(report.Nodes) == 0 && report.Status != store.Completed:
		// It was refused before anything began, which the error says.
	case p.present != nil:
		if p.present(report); several {
			a.out.Linef("")
		}
	default:
		a.out.Summary(report, ended.took)
	}
	a.err.Failures(report)
}

func (a *app) presentTogether(reports []*run.Report) {
	if !a.json {
		a.out.Overall(reports)
		return
	}
	_ = show(a, struct { // reports always encode
		Deployments []*run.Report `json:"deployments"`
	}{append([]*run.Report{}, reports...)}, nil)
}

// continuation tells how to carry on after a run that did not get through.
func (a *app) continuation(p performance, report *run.Report, err error) string {
	_, incomplete := errors.AsType[*run.IncompleteError](err)
	_, unwritable := errors.AsType[*store.WriteError](err)
	if report.DryRun || p.flags.options.Expected != nil || p.mode != display.Narrate || !incomplete && !unwritable && !errors.Is(err, run.ErrCancelled) {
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
