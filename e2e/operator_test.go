package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// operator runs the binary in the background, for the tests that need loops or
// chance. Its directory starts with the fixtures of testdata/faults in bp.
type operator struct {
	*testing.T
	dir, temp, binary string
	env               []string
	attributes        *syscall.SysProcAttr
	// output is what the last command wrote, and transcript what all did.
	output     string
	transcript strings.Builder
}

func newOperator(t *testing.T, engine string) *operator {
	o := &operator{T: t, binary: suite.binary}
	var err error
	o.dir, err = os.MkdirTemp("/tmp", "u")
	o.check(err)
	o.temp = o.path("tmp")
	o.env = append(environment(engine, o.dir), "TMPDIR="+o.temp, "LEDGER="+o.path("ledger"),
		"GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(o.temp, "data-race")) // found as a file left behind
	o.check(errors.Join(os.Mkdir(o.temp, 0o700), os.CopyFS(o.path("bp"), os.DirFS("testdata/faults/fixtures"))))
	t.Cleanup(func() {
		if err := errors.Join(leftBehind(o.temp), os.RemoveAll(o.dir)); err != nil {
			t.Error(err)
		}
	})
	return o
}

func (o *operator) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *operator) path(name string) string { return filepath.Join(o.dir, name) }

func (o *operator) write(name, text string) {
	o.check(errors.Join(os.MkdirAll(filepath.Dir(o.path(name)), 0o755), os.WriteFile(o.path(name), []byte(text), 0o644)))
}

func (o *operator) terrace(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(o.Context(), o.binary, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = o.dir, o.env, o.attributes
	return cmd
}

func (o *operator) start(args ...string) *job {
	j := &job{cmd: o.terrace(args...), ended: make(chan struct{})}
	j.cmd.Stdout, j.cmd.Stderr = j, j
	o.check(j.cmd.Start())
	go func() {
		defer close(j.ended)
		_ = j.cmd.Wait() // wait returns the exit code
	}()
	return j
}

// wait returns the exit code, which is -1 after a signal.
func (o *operator) wait(j *job) int {
	select {
	case <-j.ended:
	case <-time.After(patience):
		o.Fatalf("%v never ended:\n%s", j.cmd.Args, j.text())
	}
	o.output = j.text()
	o.transcript.WriteString("$ " + strings.Join(j.cmd.Args, " ") + "\n" + o.output + j.cmd.ProcessState.String() + "\n")
	return j.cmd.ProcessState.ExitCode()
}

func (o *operator) run(args ...string) {
	o.Helper()
	if o.wait(o.start(args...)) != 0 {
		o.Fatalf("%v failed:\n%s", args, o.output)
	}
}

// query reads a command's JSON, and stays out of the transcript.
func (o *operator) query(into any, args ...string) {
	o.Helper()
	cmd := o.terrace(append(args, "--json")...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	text, err := cmd.Output()
	if err = errors.Join(err, json.Unmarshal(text, into)); err != nil {
		o.Fatalf("%v: %v\n%s", args, err, &complaint)
	}
}
