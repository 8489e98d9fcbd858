// Package crud runs the create, read, update and delete scripts that stand for a
// resource, by the protocols of the shell and multiverse Terraform providers.
//
// It keeps nothing. Node types and providers are its two front ends, and each
// stores results in its own way. An answer that cannot be understood is always
// an error, and never means that the resource is gone.
package crud

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/terrace/terrace/plugins/child"
)

const (
	// maxOutput limits each of a script's two streams.
	maxOutput = 32 << 20
	// maxLogged is how many lines of one script are logged.
	maxLogged = 1000
	// maxShown is how much of a stream's end is searched for lines to explain a failure.
	maxShown = 128 << 10
)

// Resource is one resource's scripts, under either protocol.
type Resource interface {
	// Create makes the resource. After an error it may exist, unless the error is a [Refusal].
	Create(ctx context.Context) (*Result, error)
	// Read returns nil if the resource is gone.
	Read(ctx context.Context, stored *Result) (*Result, error)
	Update(ctx context.Context, stored *Result) (*Result, error)
	Delete(ctx context.Context, stored *Result) error
}

// Runner is the setting in which scripts run.
type Runner struct {
	// Dir is where relative paths start; "" stands for our own directory.
	Dir string
	// Environ is the environment that scripts inherit.
	Environ []string
	// Timeout, if positive, limits each script.
	Timeout time.Duration
	// Log receives the lines of a script's stderr, unmasked.
	Log func(line string)
	// Kill, Lock and Outlived are those of [child.Command].
	Kill     <-chan struct{}
	Lock     *os.File
	Outlived func()
}

// call is one run of a script, and what it printed.
type call struct {
	event     string
	args, env []string
	dir       string
	stdin     string
	// context is what a failure shows besides the output.
	context        []section
	stdout, stderr stream
}

type section struct{ title, text string }

// failure is a script's error, shown with its output.
type failure struct {
	message string
	err     error
	refusal bool
}

func (f *failure) Error() string { return f.message }

func (f *failure) Unwrap() error { return f.err }

// Refusal reports whether an error is a script's own verdict, a non-zero exit,
// or says that it never started. Any other leaves open what the script has done.
func Refusal(err error) bool {
	failed, ok := errors.AsType[*failure](err)
	return ok && failed.refusal
}

func (c *call) fail(err error) *failure {
	message := fmt.Sprintf("the %s script failed: %v", c.event, err)
	for _, s := range append([]section{{"stderr", c.stderr.end()}, {"stdout", c.stdout.end()}}, c.context...) {
		var tail child.Tail
		for line := range strings.Lines(s.text) {
			tail.Add(strings.ToValidUTF8(strings.TrimRight(line, "\r\n"), "\uFFFD"))
		}
		if lines := tail.String(); lines != "" {
			message += "\n" + s.title + ":" + lines
		}
	}
	return &failure{message: message, err: err}
}

// confirmGone doubts a read that was interrupted: `look || true` then finds nothing, and still exits 0.
func (c *call) confirmGone(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return c.fail(err)
	}
	return nil
}

func (r Runner) run(ctx context.Context, c *call) error {
	if err := ctx.Err(); err != nil {
		return &failure{message: fmt.Sprintf("the %s script was not started: %v", c.event, err), err: err, refusal: true}
	}
	kill, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	go func() {
		select {
		case <-r.Kill:
			stop(child.ErrKilled)
		case <-kill.Done():
		}
	}()
	if r.Timeout > 0 {
		defer time.AfterFunc(r.Timeout, func() { stop(fmt.Errorf("it timed out after %s", r.Timeout)) }).Stop()
	}
	c.stdout.overflow = func() { stop(fmt.Errorf("it printed more than the limit of %d MiB", maxOutput>>20)) }
	c.stderr.overflow, c.stderr.log = c.stdout.overflow, r.logger()
	err := child.Command{
		Args: c.args, Dir: c.dir, Env: append(append([]string{}, r.Environ...), c.env...),
		Stdin: strings.NewReader(c.stdin), Stdout: &c.stdout, Stderr: &c.stderr,
		Kill: kill.Done(), Lock: r.Lock, Outlived: r.Outlived, WholeStdout: c.event != deleteEvent,
	}.Run(ctx)
	c.stderr.log.Flush()
	switch {
	case errors.Is(err, child.ErrKilled), c.stdout.full:
		return c.fail(context.Cause(kill))
	case errors.Is(err, child.ErrStdoutHeld):
		return c.fail(fmt.Errorf("%w, so its result may be incomplete; start that process with >/dev/null", err))
	case err == nil:
		return nil
	}
	failed := c.fail(explain(err, c.dir))
	failed.refusal = ctx.Err() == nil && !diedOfSignal(err)
	return failed
}

func diedOfSignal(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && !exit.Exited()
}

// explain names the causes that the system blames on the interpreter.
func explain(err error, dir string) error {
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return err
	}
	if _, dirErr := os.Stat(cmp.Or(dir, ".")); dirErr != nil {
		return fmt.Errorf("its working directory cannot be used: %w", dirErr)
	}
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("%w; keep a long script or value in a file", err)
	}
	return err
}

func (r Runner) logger() *child.Lines {
	logged := 0
	announce := sync.OnceFunc(func() { r.Log(fmt.Sprintf("(only the first %d lines are logged)", maxLogged)) })
	return &child.Lines{Each: func(line string) {
		if logged++; logged > maxLogged {
			announce()
		} else {
			r.Log(line)
		}
	}}
}

// stream keeps a script's output up to the limit.
type stream struct {
	data     []byte
	full     bool
	overflow func()
	log      *child.Lines
}

func (s *stream) Write(data []byte) (int, error) {
	if s.full = s.full || len(s.data)+len(data) > maxOutput; s.full {
		s.overflow()
		return len(data), nil
	}
	s.data = append(s.data, data...)
	if s.log != nil {
		return s.log.Write(data)
	}
	return len(data), nil
}

// end returns whole lines only, since the half of a secret would escape masking.
func (s *stream) end() string {
	data := s.data
	if s.full {
		data = data[:bytes.LastIndexByte(data, '\n')+1]
	}
	return string(data[bytes.LastIndexByte(data[:max(0, len(data)-maxShown)], '\n')+1:])
}
