package child

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// runUntilReady calls act when the script prints "ready", and returns the other lines.
func runUntilReady(ctx context.Context, c Command, act func()) (lines []string, err error) {
	c.Stdout = &Lines{Each: func(line string) {
		if line == "ready" {
			act()
		} else {
			lines = append(lines, line)
		}
	}}
	err = c.Run(ctx)
	return lines, err
}

func TestStreamsAndExitCode(t *testing.T) {
	var stdout, stderr bytes.Buffer
	err := Command{
		Args:   shell("cat; head -c 300000 /dev/zero; echo a > /dev/stderr; echo b > /dev/stderr; exit 3"),
		Stdout: &stdout, Stderr: &stderr,
	}.Run(t.Context())
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 || stdout.Len() != 300000 || stderr.String() != "a\nb\n" {
		t.Errorf("got %v, %d bytes and %q", err, stdout.Len(), &stderr)
	}
}

func TestCancelInterruptsOnceAndWaits(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	script := `trap 'echo interrupted; stop=1' INT; echo ready; until [ "$stop" ]; do :; done; sleep 0.2; echo saved; exit 1`
	lines, err := runUntilReady(ctx, Command{Args: shell(script)}, cancel)
	if !errors.Is(err, context.Canceled) || !slices.Equal(lines, []string{"interrupted", "saved"}) {
		t.Errorf("got %q, %v", lines, err)
	}
}

func TestKillReachesWhatIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	kill := make(chan struct{})
	_, err := runUntilReady(t.Context(), Command{Args: shell("trap '' TERM; echo ready; sleep 600"), Kill: kill}, func() { close(kill) })
	if !errors.Is(err, ErrKilled) || !strings.Contains(err.Error(), "signal: killed") {
		t.Errorf("got %v", err)
	}
}

func TestDeadlineTerminates(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := (Command{Args: []string{"sleep", "600"}}).Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

// talker waits at the pipe "gate", writes more than a pipe holds, and reports there that it lives.
const talker = `read line < gate; head -c 300000 /dev/zero && echo alive > gate || echo dead > gate`

func gateIn(t *testing.T) (dir string, checkAlive func()) {
	dir = t.TempDir()
	gate := filepath.Join(dir, "gate")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, func() {
		if err := os.WriteFile(gate, []byte("go\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if answer, err := os.ReadFile(gate); string(answer) != "alive\n" {
			t.Errorf("got %q, %v", answer, err)
		}
	}
}

func TestDaemonIsNeitherAwaitedNorHarmed(t *testing.T) {
	dir, checkAlive := gateIn(t)
	if err := (Command{Args: shell("(" + talker + ") &"), Dir: dir}).Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	checkAlive()
}

func TestProgramOutlivesUs(t *testing.T) {
	if dir := os.Getenv("DOOMED_IN"); dir != "" {
		script := `kill -9 $PPID; ` + talker
		t.Fatal(Command{Args: shell(script), Dir: dir}.Run(t.Context()))
	}
	dir, checkAlive := gateIn(t)
	doomed := exec.Command(os.Args[0], "-test.run=^TestProgramOutlivesUs$")
	doomed.Env = append(os.Environ(), "DOOMED_IN="+dir)
	if err := doomed.Run(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("got %v", err)
	}
	checkAlive()
}

func TestALineIsNeverCutInTwo(t *testing.T) {
	var got []string
	lines := Lines{Each: func(line string) { got = append(got, line[max(0, len(line)-50):]) }}
	for _, part := range []string{strings.Repeat("x", maxLine) + "half of a", " secret\nnext\n"} {
		_, _ = lines.Write([]byte(part))
	}
	if !slices.Equal(got, []string{longLine, "next"}) {
		t.Errorf("got %q", got)
	}
}

func TestLinesAndTail(t *testing.T) {
	var tail Tail
	lines := Lines{Each: tail.Add}
	for _, part := range []string{strings.Repeat("old\n", 30), "sp", "lit\r\n\n\xff\nlast"} {
		_, _ = lines.Write([]byte(part))
	}
	lines.Flush()
	if want := strings.Repeat("\n  old", 17) + "\n  split\n  \uFFFD\n  last"; tail.String() != want {
		t.Errorf("got %q", tail.String())
	}
}
