package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

func TestMain(m *testing.M) {
	if IsCtx(os.Args[0]) {
		os.Exit(Ctx(os.Args[1:], os.Stdout, os.Stderr))
	}
	// Under the race detector, each ctx would otherwise pause for a second as it exits.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	must(t, err)
	return v
}

type secretMap map[string]value.Value

func (m secretMap) Secret(key string) (value.Value, bool, error) {
	secret, found := m[key]
	return secret, found, nil
}

func (m secretMap) SetSecret(key string, secret value.Value) error {
	m[key] = secret
	return nil
}

func (m secretMap) DeleteSecret(key string) error {
	delete(m, key)
	return nil
}

// bench is an execution over a blueprint's files.
type bench struct {
	t      testing.TB
	runner plugins.Runner
	keeper plugins.Keeper
	tree   string
	dir    string
}

func newBench(t testing.TB, files map[string]string) *bench {
	home, blueprint := t.TempDir(), t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(blueprint, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(blueprint, name), []byte(content), 0o644))
	}
	database, err := store.Open(home, filepath.Join(home, "key"))
	must(t, err)
	t.Cleanup(func() { database.Close() })
	b := &bench{t: t, keeper: state.NewKeeper(database, state.Owner{}), dir: filepath.Join(home, "dep")}
	b.tree, err = source.Snapshot(b.keeper, blueprint)
	must(t, err)
	b.begin()
	return b
}

func (b *bench) begin() {
	executable, err := os.Executable()
	must(b.t, err)
	begun := New(Config{Executable: executable}).Begin(plugins.Execution{
		ID: "run-1", WorkflowID: "install", DeploymentID: "dep", BlueprintID: "bp", Dir: b.dir,
	})
	b.t.Cleanup(func() { must(b.t, begun.Close()) })
	b.runner = begun
}

func (b *bench) instance(node string) *plugins.Instance {
	return &plugins.Instance{
		ID: node + "_1", NodeID: node, Index: 1, Types: []string{"Root", "Web"}, Dir: filepath.Join(b.dir, node),
		Properties: parse(b.t, `{"port": 80, "zero": 0, "items": {"z-z": ["a", {"on": true}], "a": null}}`),
	}
}

// attempt is an operation, with what came of it.
type attempt struct {
	*plugins.Operation
	bench     *bench
	log       []string
	concealed []string
	result    plugins.Result
	err       error
}

// prepare takes a file's name or, if it has a newline, inline text. inputs is JSON's members.
func (b *bench) prepare(script, inputs string) *attempt {
	key := "script_path"
	if strings.Contains(script, "\n") {
		key = "script_source"
	}
	a := &attempt{bench: b}
	a.Operation = &plugins.Operation{
		Name: "lifecycle.create", Task: runTask, MaxRetries: 3, Instance: b.instance("web"),
		Inputs: parse(b.t, "{"+inputs+"}").With(key, value.String(script)),
		Tree:   b.tree, Keeper: b.keeper, Secrets: secretMap{},
		Log: func(level plugins.Level, message string) {
			if level != plugins.Info {
				message = fmt.Sprintf("%s: %s", level, message)
			}
			a.log = append(a.log, message)
		},
		Conceal: func(v value.Value) value.Value {
			a.concealed = append(a.concealed, v.SensitiveTexts()...)
			return v
		},
	}
	return a
}

func (b *bench) run(script, inputs string) *attempt {
	return b.prepare(script, inputs).run(b.t.Context())
}

func (a *attempt) run(ctx context.Context) *attempt {
	a.result, a.err = a.bench.runner.Run(ctx, a.Operation)
	return a
}

// printed checks for success and for the log's lines.
func (a *attempt) printed(lines ...string) *attempt {
	a.bench.t.Helper()
	if got, want := strings.Join(a.log, "\n"), strings.Join(lines, "\n"); a.err != nil || got != want {
		a.bench.t.Errorf("error %v; printed\n%s\nwant\n%s", a.err, got, want)
	}
	return a
}

// failed checks the error's text, and its kind: "final", "retry" or "plain".
func (a *attempt) failed(kind, text string) *attempt {
	a.bench.t.Helper()
	got := "plain"
	if _, is := errors.AsType[*plugins.FinalError](a.err); is {
		got = "final"
	}
	if _, is := errors.AsType[*plugins.RetryError](a.err); is {
		got = "retry"
	}
	if a.err == nil || got != kind || !strings.Contains(a.err.Error(), text) {
		a.bench.t.Errorf("got the %s error %v, want a %s one with %q", got, a.err, kind, text)
	}
	return a
}

// left checks the runtime properties, with sensitive parts masked.
func (a *attempt) left(want string) {
	a.bench.t.Helper()
	if got := a.Instance.Runtime.Masked(); !got.Equal(parse(a.bench.t, want)) {
		a.bench.t.Errorf("left %s, want %s", got, want)
	}
}
