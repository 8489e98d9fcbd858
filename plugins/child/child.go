// Package child runs a user's program so that it can be stopped cleanly and
// cannot hold us up.
//
// The program has a session of its own, so it has no terminal to prompt on, and
// a Ctrl-C reaches it only through us. What it leaves running in the background
// is neither waited for nor harmed.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// killDelay is the time between SIGTERM and SIGKILL.
const killDelay = 5 * time.Second

// ErrKilled reports that [Command.Kill] ended the program.
var ErrKilled = errors.New("killed on request")

// ErrStdoutHeld is the failure that [Command.WholeStdout] asks for.
var ErrStdoutHeld = errors.New("it left a process running that holds its standard output")

// Command is one run of a program.
type Command struct {
	// Args holds the program and its arguments. A bare name is looked up on our own PATH.
	Args []string
	Dir  string
	// Env is the whole environment, where a later entry wins; nil stands for ours.
	Env []string
	// Stdin is the program's input; nil gives it none.
	Stdin io.Reader
	// Stdout and Stderr receive the output as it comes, and may be written to at
	// once. A nil Stderr shares Stdout's stream, which keeps their order. A
	// writer's errors are ignored, so that the program never blocks.
	Stdout, Stderr io.Writer
	// Kill, once closed, ends the program's process group: SIGTERM, then SIGKILL.
	Kill <-chan struct{}
	// Lock, if set, is kept open while the program runs, even if we die. What the
	// program leaves in the background does not hold it.
	Lock *os.File
	// WholeStdout makes it a failure if Stdout has not ended soon after the program.
	WholeStdout bool
	// Outlived, if set, is called if the program leaves processes of its group running.
	Outlived func()
}

// Run runs the program and waits for it. Cancelling ctx sends one SIGINT to its
// group and goes on waiting; reaching ctx's deadline acts as [Command.Kill] does.
//
// A failure wraps an [*exec.ExitError], and the reason for stopping if there was
// one. A program that exits 0 after an interrupt has succeeded.
func (c Command) Run(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	out, err := openOutput(c.Stdout, c.Stderr)
	if err != nil {
		return err
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.Dir, c.Env, c.Stdin
	cmd.Stdout, cmd.Stderr = out.streams[0].childEnd, out.streams[len(out.streams)-1].childEnd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// A background process may hold the input open without reading it.
	cmd.WaitDelay = outputGrace
	out.startHeir(c.Lock)
	if err := cmd.Start(); err != nil {
		out.close()
		return err
	}
	out.start(cmd.Process.Pid)
	sign(c.Lock, cmd.Process.Pid)
	exited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		if errors.Is(err, exec.ErrWaitDelay) {
			err = nil
		}
		exited <- err
	}()
	err = c.supervise(ctx, group(cmd.Process.Pid), exited)
	if c.Outlived != nil && group(cmd.Process.Pid).signal(0) {
		c.Outlived()
	}
	if err != nil || !c.WholeStdout {
		out.finish(outputGrace)
		return err
	}
	if out.finish(resultGrace); out.stdoutHeld.Load() {
		return ErrStdoutHeld
	}
	return nil
}

func (c Command) supervise(ctx context.Context, processes group, exited <-chan error) error {
	cancelled := ctx.Done()
	// The deadline has its own timer, since it still holds after a cancel.
	var expired <-chan time.Time
	if deadline, ok := ctx.Deadline(); ok {
		expired = time.After(time.Until(deadline))
	}
	var interrupt error
	for {
		select {
		case err := <-exited:
			if err == nil || interrupt == nil {
				return err
			}
			return stopped(interrupt, err)
		case <-cancelled:
			cancelled, interrupt = nil, ctx.Err()
			if errors.Is(interrupt, context.DeadlineExceeded) {
				return stopped(interrupt, processes.kill(exited))
			}
			processes.signal(syscall.SIGINT)
		case <-expired:
			return stopped(context.DeadlineExceeded, processes.kill(exited))
		case <-c.Kill:
			return stopped(ErrKilled, processes.kill(exited))
		}
	}
}

func stopped(reason, exit error) error {
	if exit == nil {
		return reason
	}
	return fmt.Errorf("%w (%w)", reason, exit)
}

// group is a process group's id.
type group int

// signal reports whether any process was left to receive the signal.
func (g group) signal(signal syscall.Signal) bool { return syscall.Kill(-int(g), signal) == nil }

// kill ends the whole group, and returns how its leader exited.
func (g group) kill(exited <-chan error) error {
	g.signal(syscall.SIGTERM)
	// No event tells when a group is empty.
	for deadline := time.Now().Add(killDelay); g.signal(0); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.signal(syscall.SIGKILL)
			break
		}
	}
	return <-exited
}
