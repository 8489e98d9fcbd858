package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

type jobsKey struct{}

// job is a program that runs beside its script.
type job struct {
	cmd *exec.Cmd
	// end is our end of its terminal, or of its output pipe.
	end   *os.File
	ended chan struct{}

	mu      sync.Mutex
	output  strings.Builder
	matched int
}

func (j *job) Write(data []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.output.Write(data)
}

func (j *job) text() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.ReplaceAll(ansi.Strip(j.output.String()), "\r", "")
}

func jobs(ts *testscript.TestScript) map[string]*job { return ts.Value(jobsKey{}).(map[string]*job) }

func jobNamed(ts *testscript.TestScript, name string) *job {
	if jobs(ts)[name] == nil {
		ts.Fatalf("there is no job %q", name)
	}
	return jobs(ts)[name]
}

func spawn(ts *testscript.TestScript, args []string) {
	onTerminal := args[0] == "-tty"
	if onTerminal {
		args = args[1:]
	}
	// Only a child can tell the script's whole environment, and env finds the program on its PATH.
	ts.Check(ts.Exec("env", "-0"))
	j := &job{cmd: exec.Command("/usr/bin/env", args[1:]...), ended: make(chan struct{})}
	j.cmd.Env, j.cmd.Dir = strings.Split(strings.TrimSuffix(ts.ReadFile("stdout"), "\x00"), "\x00"), ts.MkAbs(".")
	var err error
	if onTerminal {
		j.end, err = startOnTerminal(j.cmd)
	} else {
		j.end, err = startOnPipe(j.cmd)
	}
	ts.Check(err)
	go func() {
		defer close(j.ended)
		_, _ = io.Copy(j, j.end) // a terminal ends with an error
		_ = j.cmd.Wait()         // reap looks at the exit code
	}()
	jobs(ts)[args[0]] = j
	ts.Defer(func() {
		_, _ = j.cmd.Process.Kill(), j.end.Close() // it has usually ended
		<-j.ended
	})
}

func startOnTerminal(cmd *exec.Cmd) (*os.File, error) {
	blocking, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 160})
	if err != nil {
		return nil, err
	}
	// Closing a blocking file waits for its reader, and so would not hang up.
	descriptor, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	err = errors.Join(err, blocking.Close(), unix.SetNonblock(descriptor, true))
	return os.NewFile(uintptr(descriptor), "terminal"), err
}

func startOnPipe(cmd *exec.Cmd) (*os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = theirs, theirs
	return ours, errors.Join(cmd.Start(), theirs.Close())
}

func expect(ts *testscript.TestScript, args []string) {
	j := jobNamed(ts, args[0])
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	var found []int
	eventually(patience, func() bool {
		select {
		case <-j.ended:
			found = pattern.FindStringIndex(j.text()[j.matched:])
			return true
		default:
			found = pattern.FindStringIndex(j.text()[j.matched:])
			return found != nil
		}
	})
	if found == nil {
		ts.Fatalf("no match in:\n%s", j.text()[j.matched:])
	}
	j.matched += found[1]
}

func send(ts *testscript.TestScript, args []string) {
	_, err := io.WriteString(jobNamed(ts, args[0]).end, args[1]+"\n")
	ts.Check(err)
}

func sendSignal(ts *testscript.TestScript, args []string) {
	pid := jobNamed(ts, args[0]).cmd.Process.Pid
	if args[1] == "KILL" {
		ts.Check(slay(pid))
		return
	}
	ts.Check(syscall.Kill(pid, unix.SignalNum("SIG"+args[1])))
}

func hangUp(ts *testscript.TestScript, args []string) { ts.Check(jobNamed(ts, args[0]).end.Close()) }

func reap(ts *testscript.TestScript, args []string) {
	j := jobNamed(ts, args[0])
	select {
	case <-j.ended:
	case <-time.After(patience):
		ts.Fatalf("it never ended:\n%s", j.text())
	}
	_, err := io.WriteString(ts.Stdout(), j.text())
	ts.Check(err)
	if code := j.cmd.ProcessState.ExitCode(); strconv.Itoa(code) != args[1] {
		ts.Fatalf("the exit code is %d, want %s:\n%s", code, args[1], j.text())
	}
}
