package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// outputGrace is how long output is still read after the program has exited.
	outputGrace = 250 * time.Millisecond
	// resultGrace replaces it where the output must be whole, so that a filter such as tee can finish.
	resultGrace = 2 * time.Second
	// pipeSize is all that a pipe holds, so one read empties it.
	pipeSize     = 64 << 10
	pollInterval = 50 // milliseconds
)

// output carries a program's output through pipes. Files would not do: on Linux,
// `echo x > /dev/stderr` truncates one, and a daemon would fill it for ever.
type output struct {
	streams  []stream
	copying  sync.WaitGroup
	stopping atomic.Bool
	// held is set if some process still has a pipe open when we stop reading.
	held, stdoutHeld atomic.Bool
	// heir is nil if it could not start. It reads lifeline.
	heir     *exec.Cmd
	lifeline io.WriteCloser
}

type stream struct {
	ourEnd, childEnd *os.File
	to               io.Writer
}

func openOutput(stdout, stderr io.Writer) (*output, error) {
	if stdout == nil {
		stdout = io.Discard
	}
	out := &output{}
	for _, to := range []io.Writer{stdout, stderr} {
		if to == nil {
			continue
		}
		ourEnd, childEnd, err := os.Pipe()
		if err != nil {
			out.close()
			return nil, err
		}
		out.streams = append(out.streams, stream{ourEnd, childEnd, to})
	}
	return out, nil
}

func (o *output) close() {
	o.dismissHeir()
	for _, s := range o.streams {
		s.ourEnd.Close()
		s.childEnd.Close()
	}
}

func (o *output) start(pid int) {
	if o.heir != nil {
		fmt.Fprintln(o.lifeline, pid)
	}
	for _, s := range o.streams {
		s.childEnd.Close()
		o.copying.Go(func() { o.copy(s) })
	}
}

// copy polls by hand, since the heir shares the pipe and needs it blocking.
func (o *output) copy(s stream) {
	buffer := make([]byte, pipeSize)
	watched := []unix.PollFd{{Fd: int32(s.ourEnd.Fd()), Events: unix.POLLIN}}
	for {
		last := o.stopping.Load()
		ready, err := unix.Poll(watched, pollInterval)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if ready > 0 {
			n, err := s.ourEnd.Read(buffer)
			if err != nil {
				return
			}
			_, _ = s.to.Write(buffer[:n])
		}
		if last {
			o.held.Store(true)
			if s.ourEnd == o.streams[0].ourEnd && watched[0].Revents&unix.POLLHUP == 0 {
				o.stdoutHeld.Store(true)
			}
			return
		}
	}
}

// finish reads what is left, and hands pipes that are still held to the heir.
func (o *output) finish(wait time.Duration) {
	grace := time.AfterFunc(wait, func() { o.stopping.Store(true) })
	o.copying.Wait()
	grace.Stop()
	o.close()
}

// heirScript reads the program's id, and takes over when its input closes without a
// second line. It empties the pipes, and keeps the lock while the program lives; or,
// if we died before we could name the program, while anything holds the pipes.
const heirScript = `read -r pid && read -r line && exit
command -p cat <&3 5<&- &
test -n "$pid" || { command -p cat <&4; exit; }
command -p cat <&4 5<&- &
while kill -0 "$pid"; do command -p sleep 1; done &`

// startHeir starts a shell to stand in for us once we stop reading, so that
// neither a daemon nor a program that outlives us dies of SIGPIPE. It comes
// before the program, which is thus never without the lock.
func (o *output) startHeir(lock *os.File) {
	cmd := exec.Command("/bin/sh", "-c", heirScript)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.ExtraFiles = []*os.File{o.streams[0].ourEnd, o.streams[len(o.streams)-1].ourEnd, lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Being out of processes is no reason to fail the program itself.
	if lifeline, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		o.heir, o.lifeline = cmd, lifeline
	}
}

func (o *output) dismissHeir() {
	if o.heir == nil {
		return
	}
	if !o.held.Load() {
		_, _ = io.WriteString(o.lifeline, "\n\n") // the first stands for the id of a program that never started
	}
	o.lifeline.Close()
	_ = o.heir.Wait()
}
