package crud

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
)

func TestHowACreateEnds(t *testing.T) {
	for name, c := range map[string]struct {
		shell   Shell
		says    string
		refusal bool
	}{
		"a filter that outlasts the script": {shell: creating(`(sleep 0.3; echo '{"a": 1}') &`)},
		"a daemon that holds only stderr":   {shell: creating(`sleep 3 >/dev/null & echo '{"a": 1}'`)},
		"an exit":                           {shell: creating("exit 3"), says: "exit status 3", refusal: true},
		"no interpreter": {
			shell: Shell{Interpreter: []string{"no-such-program"}}, says: `"no-such-program": executable file not found`, refusal: true,
		},
		"no directory":             {shell: Shell{WorkingDirectory: "nowhere"}, says: "its working directory cannot be used", refusal: true},
		"too long a script":        {shell: creating(strings.Repeat(" ", 4<<20)), says: "keep a long script or value in a file", refusal: true},
		"endless stderr":           {shell: creating("yes $(printf %099d 0) >&2"), says: "more than the limit of 32 MiB"},
		"braces and nothing to go": {shell: creating("echo {x}"), says: "no complete JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			logged := 0
			c.shell.Runner = Runner{Dir: t.TempDir(), Environ: os.Environ(), Log: func(string) { logged++ }}
			result, err := c.shell.Create(t.Context())
			switch {
			case c.says == "" && (err != nil || result.Strings["a"] != "1" || len(result.ID) != 20):
				t.Errorf("got %v, %v", result, err)
			case c.says != "" && (err == nil || !strings.Contains(err.Error(), c.says) || Refusal(err) != c.refusal):
				t.Errorf("got %v (refusal: %t)", err, Refusal(err))
			case logged > maxLogged+1:
				t.Errorf("%d lines were logged", logged)
			}
		})
	}
}

func TestAProcessLeftBehindIsReported(t *testing.T) {
	for script, want := range map[string]bool{"sleep 3 >/dev/null 2>&1 &": true, "true | cat": false} {
		shell, outlived := creating(script), false
		shell.Runner = Runner{Environ: os.Environ(), Outlived: func() { outlived = true }}
		if _, err := shell.Create(t.Context()); err != nil || outlived != want {
			t.Errorf("%s: outlived is %t: %v", script, outlived, err)
		}
	}
}

func TestAnInterruptedReadNeverSaysGone(t *testing.T) {
	const script = `trap 'echo "$reply"; exit 0' INT; echo ready >&2; while :; do sleep 0.01; done`
	for reply, open := range map[string]func(Runner) Resource{
		"":           func(r Runner) Resource { return Shell{Runner: r, Scripts: Scripts{Read: script}} },
		`{"id": ""}`: func(r Runner) Resource { return Multiverse{Runner: r, Executor: "sh", Script: "read.sh", IDKey: "id"} },
	} {
		dir := t.TempDir()
		if err := os.WriteFile(dir+"/read.sh", []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, interrupt := context.WithCancel(t.Context())
		scripts := open(Runner{Dir: dir, Environ: append(os.Environ(), "reply="+reply), Log: func(string) { interrupt() }})
		if found, err := scripts.Read(ctx, Empty()); !errors.Is(err, context.Canceled) || Refusal(err) {
			t.Errorf("%T: got %v, %v", scripts, found, err)
		}
	}
}

func creating(script string) Shell { return Shell{Scripts: Scripts{Create: script}} }
