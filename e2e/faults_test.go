package e2e

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// faultCommands are the commands of the scripts in testdata/faults:
//
//	fixtures             copy testdata/faults/fixtures to bp, and set $LEDGER for them
//	press JOB            press Ctrl-C on its terminal
//	powercut JOB         kill it and all that descends from it, at one stroke
//	commandlines JOB     put the command lines of it and its descendants in stdout
//	backend              serve a Terraform HTTP backend, with locking, on loopback at $URL
//	relay [cut|mend]     set $RELAYED to the store's URL by way of a relay; or break or restore that
//	until PROGRAM ...    run a program until it succeeds
func faultCommands(commands map[string]command) map[string]command {
	commands["fixtures"] = takes(0, copyFixtures)
	commands["backend"] = takes(0, serveBackend)
	commands["relay"] = takes(0, controlRelay)
	commands["press"] = takes(1, func(ts *testscript.TestScript, args []string) {
		_, err := jobNamed(ts, args[0]).end.WriteString("\x03")
		ts.Check(err)
	})
	commands["powercut"] = takes(1, func(ts *testscript.TestScript, args []string) {
		ts.Check(killTree(jobNamed(ts, args[0]).cmd.Process))
	})
	commands["commandlines"] = takes(1, func(ts *testscript.TestScript, args []string) {
		family, err := processTree(jobNamed(ts, args[0]).cmd.Process.Pid)
		ts.Check(err)
		for _, member := range family {
			_, err := ts.Stdout().Write([]byte(member.commandLine + "\n"))
			ts.Check(err)
		}
	})
	commands["until"] = takes(1, func(ts *testscript.TestScript, args []string) {
		if !eventually(patience, func() bool { return ts.Exec(args[0], args[1:]...) == nil }) {
			ts.Fatalf("it never succeeded")
		}
	})
	return commands
}

func copyFixtures(ts *testscript.TestScript, _ []string) {
	from := filepath.Join(suite.root, "e2e/testdata/faults/fixtures")
	ts.Check(os.CopyFS(ts.MkAbs("bp"), os.DirFS(from)))
	ts.Setenv("LEDGER", ts.MkAbs("ledger"))
}

// serveBackend keeps one state. Like most backends' locks, its lock outlives a client that dies.
func serveBackend(ts *testscript.TestScript, _ []string) {
	var mu sync.Mutex
	var state, lock []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case r.Method == "LOCK" && lock != nil:
			w.WriteHeader(http.StatusLocked)
			_, _ = w.Write(lock)
		case r.Method == "LOCK":
			lock = body
		case r.Method == "UNLOCK":
			lock = nil
		case r.Method == http.MethodPost:
			state = body
		default:
			_, _ = w.Write(state)
		}
	}))
	ts.Defer(server.Close)
	ts.Setenv("URL", server.URL)
}

type process struct {
	pid, parent int
	commandLine string
}

// processTree returns a process and its descendants.
func processTree(root int) ([]process, error) {
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,ppid=,args=").Output()
	children := map[int][]process{}
	var family []process
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		p := process{commandLine: strings.Join(fields[2:], " ")}
		p.pid, _ = strconv.Atoi(fields[0])
		p.parent, _ = strconv.Atoi(fields[1])
		if children[p.parent] = append(children[p.parent], p); p.pid == root {
			family = append(family, p)
		}
	}
	for at := 0; at < len(family); at++ {
		family = append(family, children[family[at].pid]...)
	}
	return family, err
}

// killTree stops every descendant before it kills any, so that none sees another die.
func killTree(root *os.Process) error {
	// This fails for a process that has ended, whose id may be another's by now.
	if err := root.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	var stopped []int
	for grown := true; grown; {
		family, err := processTree(root.Pid)
		if err != nil {
			return err
		}
		grown = false
		for _, member := range family {
			if !slices.Contains(stopped, member.pid) {
				stopped, grown = append(stopped, member.pid), true
				_ = syscall.Kill(member.pid, syscall.SIGSTOP) // it may have just ended
			}
		}
	}
	var errs []error
	for _, pid := range slices.Backward(stopped) {
		if err := syscall.Kill(pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
