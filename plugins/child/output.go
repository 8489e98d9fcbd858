package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// outputGrace is how long output is still read after the program has exited.
	outputGrace = 250 * time.Millisecond
	// heirDelay spares a quick program the cost of an heir.
	heirDelay = 100 * time.Millisecond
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
	held      atomic.Bool
	heirTimer *time.Timer
	// heir starts the heir unless it runs, and returns what dismisses it.
	heir func() (dismiss func())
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
	for _, s := range o.streams {
		s.ourEnd.Close()
		s.childEnd.Close()
	}
}

func (o *output) start(pid int, lock *os.File) {
	for _, s := range o.streams {
		s.childEnd.Close()
		o.copying.Go(func() { o.copy(s) })
	}
	o.heir = sync.OnceValue(func() func() { return o.startHeir(pid, lock) })
	o.heirTimer = time.AfterFunc(heirDelay, func() { o.heir() })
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
			return
		}
	}
}

// finish reads what is left, and hands pipes that are still held to the heir.
func (o *output) finish() {
	grace := time.AfterFunc(outputGrace, func() { o.stopping.Store(true) })
	o.copying.Wait()
	grace.Stop()
	if started := !o.heirTimer.Stop(); started || o.held.Load() {
		dismiss := o.heir()
		dismiss()
	}
	o.close()
}

// heirScript takes over when its input closes, unless it was sent a line. It
// empties the pipes, and keeps the lock while the program lives.
const heirScript = `read -r line && exit
command -p cat <&3 5<&- &
command -p cat <&4 5<&- &
while kill -0 "$0"; do command -p sleep 1; done &`

// startHeir starts a shell to stand in for us once we stop reading, so that
// neither a daemon nor a program that outlives us dies of SIGPIPE.
func (o *output) startHeir(pid int, lock *os.File) (dismiss func()) {
	cmd := exec.Command("/bin/sh", "-c", heirScript, strconv.Itoa(pid))
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.ExtraFiles = []*os.File{o.streams[0].ourEnd, o.streams[len(o.streams)-1].ourEnd, lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		// Being out of processes is no reason to fail the program itself.
		return func() {}
	}
	return func() {
		if !o.held.Load() {
			_, _ = io.WriteString(lifeline, "\n")
		}
		lifeline.Close()
		_ = cmd.Wait()
	}
}
