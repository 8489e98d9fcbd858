package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	scripts, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for at, script := range scripts {
		scripts[at] = filepath.Base(filepath.Dir(script))
	}
	for _, topic := range slices.Compact(scripts) {
		t.Run(topic, func(t *testing.T) { runScripts(t, topic, "terraform", false) })
		if slices.Contains(bothWays, topic) {
			t.Run(topic+"-remote", func(t *testing.T) { runScripts(t, topic, "terraform", true) })
		}
		if slices.Contains(bothEngines, topic) {
			t.Run(topic+"-tofu", func(t *testing.T) { runScripts(t, topic, "tofu", false) })
		}
	}
}

type command = func(ts *testscript.TestScript, neg bool, args []string)

func runScripts(t *testing.T, topic, engine string, remote bool) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", topic),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			if err := setUp(env, engine); err != nil || !remote {
				return err
			}
			return putServerInFront(env)
		},
		Condition: func(name string) (bool, error) {
			holds, known := map[string]bool{"tofu": engine == "tofu", "remote": remote}[name]
			if !known {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return holds, nil
		},
		Cmds: faultCommands(map[string]command{
			"check": check, "exits": takes(2, exits), "capture": takes(2, capture), "instance": takes(2, instance),
			"replace": takes(3, replace), "expand": takes(1, expand), "cptree": takes(2, copyTree), "pack": takes(2, pack),
			"serve": takes(1, serve), "postgres": takes(0, startPostgres), "unrecorded": takes(1, unrecorded), "absent": takes(2, absent), "await": takes(1, await),
			"spawn": takes(2, spawn), "expect": takes(2, expect), "send": takes(2, send), "signal": takes(2, sendSignal),
			"sharedstore": takes(0, useSharedStore), "pgctl": takes(1, controlPostgres),
			"providers": takes(0, useOwnProviders), "gocache": takes(0, shareGoCache),
			"server": takes(0, startServer), "remote": takes(0, goRemote), "request": takes(3, request), "certificate": takes(0, writeCertificate),
			"receiver": takes(0, startReceiver),
			"page":     takes(1, openPage), "job": takes(3, runJob), "block": takes(0, runBlock), "save": takes(2, saveBlock), "shown": takes(0, expectShown),
			"registry": takes(2, serveRegistry), "hangup": takes(1, hangUp), "reap": takes(2, reap),
		}),
	})
}

// takes makes a command that cannot be negated, and needs at least some arguments.
func takes(least int, run func(*testscript.TestScript, []string)) command {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) < least {
			ts.Fatalf("this command takes no ! and at least %d arguments", least)
		}
		run(ts, args)
	}
}

func setUp(env *testscript.Env, engine string) error {
	// Providers listen on sockets in TMPDIR, whose paths must be short.
	temp, err := os.MkdirTemp("/tmp", "t")
	if err != nil {
		return err
	}
	env.Vars = append(append(env.Vars, environment(engine, env.WorkDir)...), "TMPDIR="+temp)
	// A race in a process whose exit code nobody sees still leaves a file behind.
	env.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+temp+"/data-race")
	env.Values[jobsKey{}] = map[string]*job{}
	setUpReading(env)
	env.Defer(func() {
		if err := errors.Join(leftBehind(temp), os.RemoveAll(temp)); err != nil {
			env.T().Fatal(err)
		}
	})
	return errors.Join(os.Mkdir(env.Getenv("HOME"), 0o755), setUpStore(env))
}

// leftBehind finds a test's processes by the TMPDIR that they inherited.
func leftBehind(temp string) error {
	var survivor string
	ended := eventually(10*time.Second, func() bool {
		environments, _ := filepath.Glob("/proc/[0-9]*/environ") // none where there is no /proc
		return !slices.ContainsFunc(environments, func(path string) bool {
			survivor = filepath.Dir(path)
			variables, _ := os.ReadFile(path) // the process may have ended
			return bytes.Contains(variables, []byte("TMPDIR="+temp+"\x00"))
		})
	})
	if !ended {
		name, _ := os.ReadFile(survivor + "/cmdline")
		return fmt.Errorf("a process is left behind: %s %q", survivor, name)
	}
	files, err := os.ReadDir(temp)
	for _, file := range files {
		// A provider that is killed cannot remove its socket.
		if file.Type()&os.ModeSocket == 0 {
			err = errors.Join(err, fmt.Errorf("a temporary file is left behind: %s", file.Name()))
		}
	}
	return err
}

// patience bounds every wait, so that a test that would hang fails instead.
const patience = time.Minute

// eventually waits for something that another process does and does not announce.
func eventually(limit time.Duration, happened func() bool) bool {
	looks, timeout := time.Tick(10*time.Millisecond), time.After(limit)
	for !happened() {
		select {
		case <-looks:
		case <-timeout:
			return false
		}
	}
	return true
}
