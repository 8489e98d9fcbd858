package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace/terrace/tools/manual"
)

var pages = sync.OnceValues(func() ([]manual.Page, error) { return manual.Read(suite.root) })

func TestEveryPageWithCommandsHasAScript(t *testing.T) {
	all, err := pages()
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range all {
		path := "testdata/manual/" + page.Name() + ".txtar"
		script, _ := os.ReadFile(path) // a missing script runs nothing
		if slices.ContainsFunc(page.Blocks, manual.Block.MustRun) && !strings.Contains(string(script), "\npage "+page.Path+"\n") {
			t.Errorf("%s must run the shell blocks of %s, or they must be marked <!-- not run: REASON -->", path, page.Path)
		}
	}
}

type readingKey struct{}

// reading is the blocks of a page that a script has yet to reach.
type reading struct{ blocks []manual.Block }

func setUpReading(env *testscript.Env) {
	r := new(reading)
	env.Values[readingKey{}] = r
	env.Defer(func() {
		if at := slices.IndexFunc(r.blocks, manual.Block.MustRun); at >= 0 {
			env.T().Fatal(fmt.Sprintf("the block at line %d of the page was not run; run it, or mark it <!-- not run: REASON -->", r.blocks[at].Line))
		}
	})
}

func openPage(ts *testscript.TestScript, args []string) {
	all, err := pages()
	ts.Check(err)
	at := slices.IndexFunc(all, func(page manual.Page) bool { return page.Path == args[0] })
	if at < 0 {
		ts.Fatalf("there is no page %s", args[0])
	}
	ts.Value(readingKey{}).(*reading).blocks = all[at].Blocks
}

// nextBlock moves on to a block, and never past one that must be run. Each OLD=NEW fills in one of its placeholders.
func nextBlock(ts *testscript.TestScript, wanted func(manual.Block) bool, placeholders []string) string {
	r := ts.Value(readingKey{}).(*reading)
	at := slices.IndexFunc(r.blocks, func(b manual.Block) bool { return wanted(b) || b.MustRun() })
	if at < 0 || !wanted(r.blocks[at]) {
		ts.Fatalf("the page has no such block next")
	}
	text := r.blocks[at].Text
	ts.Logf("line %d:\n%s", r.blocks[at].Line, text)
	r.blocks = r.blocks[at+1:]
	for _, placeholder := range placeholders {
		old, replacement, _ := strings.Cut(placeholder, "=")
		if !strings.Contains(text, old) {
			ts.Fatalf("the block does not have %q", old)
		}
		text = strings.ReplaceAll(text, old, replacement)
	}
	return text
}

func saveBlock(ts *testscript.TestScript, args []string) {
	text := nextBlock(ts, func(b manual.Block) bool { return b.Language == args[0] }, args[2:])
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o755))
}

func expectShown(ts *testscript.TestScript, _ []string) {
	if printed := ts.ReadFile("stdout"); !strings.Contains(printed, nextBlock(ts, func(b manual.Block) bool { return b.Language == "text" }, nil)) {
		ts.Fatalf("the page shows something else than:\n%s", printed)
	}
}

// runBlock gives each block the directory and the exported variables that the last one left.
func runBlock(ts *testscript.TestScript, args []string) {
	const prelude = `set -e -o pipefail; shopt -s expand_aliases
if [ -f "$WORK/.shell" ]; then . "$WORK/.shell"; fi
before=$(export -p)
trap '{ export -p | grep -vxF "$before" || true; printf "cd %q\n" "$PWD"; } >> "$WORK/.shell"' EXIT
`
	onTerminal := len(args) > 0 && args[0] == "-yes"
	if onTerminal {
		args = args[1:]
	}
	script := prelude + nextBlock(ts, manual.Block.MustRun, args)
	if strings.Contains(script, "example.com") {
		ts.Fatalf("the block names an outside host; put one on loopback in its place")
	}
	if !onTerminal {
		ts.Check(ts.Exec("bash", "-c", script))
		return
	}
	spawn(ts, []string{"-tty", "block", "bash", "-c", script})
	agreeToAll(ts, jobNamed(ts, "block"))
	reap(ts, []string{"block", "0"})
}

func agreeToAll(ts *testscript.TestScript, j *job) {
	answered := 0
	ended := eventually(3*patience, func() bool {
		for ; answered < strings.Count(j.text(), "[y/N]"); answered++ {
			send(ts, []string{"block", "y"})
		}
		select {
		case <-j.ended:
			return true
		default:
			return false
		}
	})
	if !ended {
		ts.Fatalf("it never ended:\n%s", j.text())
	}
}
