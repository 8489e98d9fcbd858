package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// faultCommands are the commands of the scripts in testdata/faults:
//
//	fixtures             copy testdata/faults/fixtures to bp, and set $LEDGER for them
//	press JOB            press Ctrl-C on its terminal
//	powercut JOB         kill it and all that descends from it, at one stroke
//	slay PID             kill a process that is no job, and wait until it has ended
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
	commands["slay"] = takes(1, func(ts *testscript.TestScript, args []string) {
		pid, err := strconv.Atoi(args[0])
		ts.Check(err)
		ts.Check(slay(pid))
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
