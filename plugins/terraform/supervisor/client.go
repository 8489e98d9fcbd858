package supervisor

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// timeoutGrace is how long a command that ran out of time has to save its state.
const timeoutGrace = 30 * time.Second

// Terminal is where a command that a person typed runs.
type Terminal struct{ Stdin, Stdout, Stderr *os.File }

// Client starts supervisors in one directory, one at a time.
type Client struct {
	// Executable is our own binary, and Environ its environment.
	Executable string
	Environ    []string
	// Dir is the commands' working directory.
	Dir string
	// Version is Terraform's, for terraform-exec.
	Version string
	// Kill is closed when a running command must be killed.
	Kill <-chan struct{}

	driver *tfexec.Terraform
}

// Command says how to start a job, and where its output goes.
type Command struct {
	Job
	// Drive makes one call to terraform-exec. Without it, Args are the arguments.
	Drive func(context.Context, *tfexec.Terraform) error
	Args  []string
	// On, if set, takes the place of Stdout and Stderr.
	On *Terminal
	// Stdout and Stderr get each line without its ending, and must not keep it.
	Stdout, Stderr func(line []byte)
}

// Run returns when the supervisor has ended. Cancelling ctx interrupts the
// command; past a deadline it is killed too, after a while. An error means
// that there is no outcome, and that the command may still be running.
func (c *Client) Run(ctx context.Context, command Command) (Outcome, error) {
	command.Engine, command.Terminal = os.Getpid(), command.On != nil
	path := command.Work.Private("orders-" + rand.Text())
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return Outcome{}, fmt.Errorf("cannot create %s: %w", path, err)
	}
	defer os.Remove(path)
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return Outcome{}, err
	}
	ended := make(chan struct{})
	var ordering sync.WaitGroup
	ordering.Go(func() { c.order(ctx, command.Job, pipe, ended) })

	var outcome *Outcome
	stdout := &lineWriter{line: command.Stdout}
	stderr := &lineWriter{line: func(line []byte) {
		if report, ok := bytes.CutPrefix(line, []byte(outcomePrefix)); !ok || json.Unmarshal(report, &outcome) != nil {
			command.Stderr(line)
		}
	}}
	// terraform-exec never sees the cancelling, which it handles unsafely.
	err = c.start(context.WithoutCancel(ctx), command, path, stdout, stderr)
	close(ended)
	pipe.Close()
	ordering.Wait()
	stdout.flush()
	if outcome == nil {
		return Outcome{}, fmt.Errorf("the process that supervises Terraform failed: %w", errors.Join(err, errNoOutcome))
	}
	return *outcome, nil
}

var errNoOutcome = errors.New("it did not say how the command ended")

// order ignores write errors, which only mean that the supervisor has ended.
func (c *Client) order(ctx context.Context, job Job, pipe *os.File, ended <-chan struct{}) {
	_ = json.NewEncoder(pipe).Encode(job)
	select {
	case <-ended:
		return
	case <-ctx.Done():
		_, _ = pipe.Write([]byte{orderInterrupt})
	case <-c.Kill:
	}
	var grace <-chan time.Time
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		grace = time.After(timeoutGrace)
	}
	select {
	case <-ended:
		return
	case <-grace:
	case <-c.Kill:
	}
	_, _ = pipe.Write([]byte{orderKill})
}

func (c *Client) start(ctx context.Context, command Command, pipe string, stdout, stderr *lineWriter) error {
	if command.Drive == nil {
		cmd := exec.Command(c.Executable, command.Args...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, stdout, stderr
		cmd.Env = append([]string{pipeVariable + "=" + pipe}, c.Environ...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: command.On == nil}
		if on := command.On; on != nil {
			cmd.ExtraFiles = []*os.File{on.Stdin, on.Stdout, on.Stderr}
		}
		return cmd.Run()
	}
	env := map[string]string{pipeVariable: pipe, versionVariable: c.Version}
	for _, entry := range c.Environ {
		name, text, _ := strings.Cut(entry, "=")
		env[name] = text
	}
	if c.driver == nil {
		driver, err := tfexec.NewTerraform(c.Dir, c.Executable)
		if err != nil {
			return err
		}
		c.driver = driver
	}
	if err := errors.Join(c.driver.SetEnv(tfexec.CleanEnv(env)), c.driver.SetWaitDelay(0)); err != nil {
		return err
	}
	c.driver.SetStdout(stdout)
	c.driver.SetStderr(stderr)
	return command.Drive(ctx, c.driver)
}

// lineWriter splits what is written to it into lines of any length.
type lineWriter struct {
	line    func([]byte)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		w.partial = append(w.partial, line...)
		if line[len(line)-1] == '\n' {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.line(bytes.TrimSuffix(w.partial, []byte("\n")))
	}
	w.partial = w.partial[:0]
}
