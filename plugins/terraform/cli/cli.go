// Package cli runs Terraform's commands in one root module, logs their
// progress, and turns their diagnostics into errors.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/kept"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/supervisor"
)

// Terraform is a binary set up for one root module. It runs one command at a time.
type Terraform struct {
	Client *supervisor.Client
	// Job is what all its commands share.
	Job    supervisor.Job
	Binary binary.Terraform
	// Root is the module's directory in its source, and Ours tells the files in it that we wrote.
	Root string
	Ours func(name string) bool
	// Invocation is what a person types before a Terraform command to run it here.
	Invocation string
	// Quiet keeps progress out of the log.
	Quiet bool
	Log   func(level plugins.Level, message string)
	// Starting is told the name of each command.
	Starting func(name string)
	// Providers, if set, are kept running for the commands that use providers.
	Providers *kept.Providers
	// StandIns, if set, is the environment that spares the commands which only read a backend from reading providers.
	StandIns []string
	// Overridden is set once init has said that the user's settings replace some provider's program.
	Overridden bool

	warned map[Diagnostic]bool
}

// call is one command.
type call struct {
	name  string
	drive func(context.Context, *tfexec.Terraform) error
	args  []string
	flags []string
	env   []string
	// streams asks for the -json stream, where there is one.
	streams, journal bool
	// observe sees each event. Without it, stdout is the command's result, and is not logged.
	observe func(report.Event)
	// differs accepts exit code 2.
	differs bool
}

// answer is what a command printed, unless it was observed, and its exit code.
type answer struct {
	stdout   []byte
	exitCode int
}

// ErrKilled is in the error of a command that did not end by itself.
var ErrKilled = errors.New("killed")

// Streams reports whether plan and apply have -json.
func (t *Terraform) Streams() bool { return t.Binary.AtLeast("0.15.3") }

// attaching lists the commands that load providers. Init must not be among
// them: it leaves a provider that is running out of the lock file.
var attaching = []string{"plan", "apply", "show", "refresh", "import", "validate", "providers", "state pull"}

func (t *Terraform) run(ctx context.Context, c call) (answer, error) {
	if t.StandIns != nil && (c.name == "state pull" || c.name == "workspace list") {
		return t.supervise(ctx, c, kept.Attachment{Env: t.StandIns})
	}
	if ctx.Err() != nil || !slices.Contains(attaching, c.name) {
		return t.supervise(ctx, c, kept.Attachment{})
	}
	attached, err := t.Providers.Attach(ctx, t.Job.Env, c.name == "apply")
	if err != nil {
		return answer{}, err
	}
	result, err := t.supervise(ctx, c, attached)
	t.Providers.Detach()
	// After a failure or an interrupt, nobody knows what a provider is still doing.
	if err != nil || ctx.Err() != nil {
		if crashes := t.Providers.Stop(); crashes != "" {
			t.Log(plugins.Failure, crashes)
		}
	}
	return result, err
}

func (t *Terraform) supervise(ctx context.Context, c call, providers kept.Attachment) (answer, error) {
	if err := ctx.Err(); err != nil {
		return answer{}, err
	}
	t.Starting(c.name)
	var result answer
	var failures []Diagnostic
	var stderr []string
	command := supervisor.Command{Job: t.Job, Drive: c.drive, Args: c.args}
	command.Flags, command.Env, command.Journal = c.flags, slices.Concat(t.Job.Env, c.env, providers.Env), c.journal
	command.Lifeline = providers.Lifeline
	if c.streams && t.Streams() {
		command.Flags = append(slices.Clip(c.flags), "-json")
	}
	command.Stdout = func(line []byte) {
		if c.observe == nil {
			result.stdout = append(append(result.stdout, line...), '\n')
			return
		}
		event := report.ParseEvent(line)
		c.observe(event)
		if d := event.Diagnostic; d != nil && d.Severity == tfjson.DiagnosticSeverityError {
			failures = append(failures, t.diagnostic(d))
		} else {
			t.log(event)
		}
	}
	tracing := false
	command.Stderr = func(line []byte) {
		// TF_LOG has asked for these. An entry goes on in indented lines.
		if tracing = len(line) > 0 && (tracing && line[0] == ' ' || patterns().logLine.Match(line)); tracing {
			t.Log(plugins.Trace, string(line))
		} else {
			stderr = append(stderr, string(line))
		}
	}
	outcome, err := t.Client.Run(ctx, command)
	result.exitCode = outcome.ExitCode
	if err != nil {
		return result, errors.Join(err, ErrKilled)
	}
	if outcome.Failure != "" {
		err = errors.New(outcome.Failure)
	}
	if outcome.ExitCode == 0 || outcome.ExitCode == 2 && c.differs && len(failures) == 0 && !panicked(stderr) {
		return result, err
	}
	if len(failures) == 0 {
		failures = t.textErrors(stderr)
	}
	return result, errors.Join(t.failure(ctx, c.name, outcome, failures), err)
}

// panicked tells an older Terraform's crash, whose exit code is that of a plan with changes.
func panicked(stderr []string) bool {
	return slices.ContainsFunc(stderr, func(line string) bool { return strings.HasPrefix(line, "panic: ") })
}

func (t *Terraform) failure(ctx context.Context, name string, outcome supervisor.Outcome, diagnostics []Diagnostic) error {
	e := &Error{Diagnostics: distinct(diagnostics), cause: ctx.Err()}
	ending := ""
	switch {
	case outcome.ExitCode < 0 && outcome.Failure != "":
		return ErrKilled
	case outcome.ExitCode < 0:
		ending, e.cause = "was killed", errors.Join(e.cause, ErrKilled)
	case errors.Is(e.cause, context.DeadlineExceeded):
		ending = "ran out of time"
	case e.cause != nil:
		ending = "was interrupted"
	case len(diagnostics) == 0:
		ending = fmt.Sprintf("failed with exit code %d and no message", outcome.ExitCode)
	}
	if ending != "" {
		e.Diagnostics = slices.Insert(e.Diagnostics, 0, Diagnostic{Summary: "terraform " + name + " " + ending})
	}
	t.hint(e)
	return e
}

func (t *Terraform) log(event report.Event) {
	if event.Diagnostic != nil {
		if warning := t.diagnostic(event.Diagnostic); !t.warned[warning] {
			if t.warned == nil {
				t.warned = map[Diagnostic]bool{}
			}
			t.warned[warning] = true
			t.Log(plugins.Warn, warning.String())
		}
		return
	}
	level := plugins.Debug
	switch event.Type {
	case report.Started, report.Completed, report.Provisioned, "apply_progress":
		if event.Action != "read" {
			level = plugins.Info
		}
	}
	if !t.Quiet && strings.TrimSpace(event.Message) != "" {
		t.Log(level, event.Message)
	}
}

// Output runs a command and returns what it printed, which is not logged.
func (t *Terraform) Output(ctx context.Context, args ...string) ([]byte, error) {
	result, err := t.run(ctx, call{name: args[0], args: args})
	return result.stdout, err
}

// Typed runs a command that a person typed: on their terminal or, without one, with no input and its output kept.
func (t *Terraform) Typed(ctx context.Context, on *supervisor.Terminal, args []string) (ended ToolResult, _ error) {
	t.Starting(args[0])
	outcome, err := t.Client.Run(ctx, supervisor.Command{Job: t.Job, Args: args, On: on, Stdout: linesInto(&ended.Stdout), Stderr: linesInto(&ended.Stderr)})
	switch ended.ExitCode = outcome.ExitCode; {
	case err != nil:
		return ended, errors.Join(err, ErrKilled)
	case outcome.ExitCode < 0:
		return ended, fmt.Errorf("terraform %s was %w. %s", args[0], ErrKilled, outcome.Failure)
	case outcome.Failure != "":
		return ended, errors.New(outcome.Failure)
	}
	return ended, nil
}

func linesInto(text *[]byte) func([]byte) {
	return func(line []byte) { *text = append(append(*text, line...), '\n') }
}

// ToolResult is how another program ended.
type ToolResult struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Tool runs another program in the root module.
func (t *Terraform) Tool(ctx context.Context, program string, args, env []string) (ToolResult, error) {
	if err := ctx.Err(); err != nil {
		return ToolResult{}, err
	}
	var stdout, stderr []byte
	command := supervisor.Command{Job: t.Job, Args: args, Stdout: linesInto(&stdout), Stderr: linesInto(&stderr)}
	command.Binary, command.Env = program, slices.Concat(t.Job.Env, env)
	outcome, err := t.Client.Run(ctx, command)
	if outcome.Failure != "" {
		err = errors.New(outcome.Failure)
	}
	return ToolResult{stdout, stderr, outcome.ExitCode}, cmp.Or(err, ctx.Err())
}
