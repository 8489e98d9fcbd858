package scripted

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/crud"
	"github.com/terrace/terrace/plugins/source"
)

// open lays out a definition's files, and returns its scripts.
func (n *node) open(ctx context.Context, d definition) (crud.Resource, error) {
	timeout, err := n.timeout()
	if err != nil {
		return nil, err
	}
	tree, err := n.tree(d.Tree)
	if err != nil {
		return nil, err
	}
	if err := n.work.open(ctx, n.warn); err != nil {
		return nil, err
	}
	if err := n.work.lay(ctx, n.spares, n.op.Keeper, d.Tree, tree, n.record.written); err != nil {
		return nil, err
	}
	n.work.startedIn = append(n.work.startedIn, d.Settings.Get(directoryKey).Text())
	runner := crud.Runner{
		Dir: n.work.dir, Environ: n.environ, Timeout: timeout,
		Log:  func(line string) { n.op.Log(plugins.Info, line) },
		Kill: n.execution.Kill, Lock: n.work.lock, Outlived: func() { n.work.haunted = true },
	}
	if d.Type != MultiverseType {
		return d.shell(runner), nil
	}
	text := func(key string) string { return d.Settings.Get(key).Text() }
	return crud.Multiverse{Runner: runner, Executor: text(executorKey), Script: text(scriptKey), IDKey: text(idKeyKey), Data: d.data()}, nil
}

// timeout is not recorded, since it is no part of the resource.
func (n *node) timeout() (time.Duration, error) {
	given := n.op.Instance.Properties.Get("timeout")
	if given.IsNull() || given.IsUnknown() {
		return 0, nil
	}
	number, err := value.Number(given.Text())
	seconds, _ := number.AsFloat()
	if err != nil || seconds < 0 || seconds > math.MaxInt32 {
		return 0, plugins.Finalf("timeout is %s, not a number of seconds", given)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

func (n *node) tree(id string) (source.Tree, error) {
	if known, ok := n.trees.Load(id); ok {
		return known.(source.Tree), nil
	}
	tree, err := source.Load(n.op.Keeper, id)
	if err == nil {
		n.trees.Store(id, tree)
	}
	return tree, err
}

func (d definition) shell(runner crud.Runner) crud.Shell {
	shell := crud.Shell{
		Runner: runner, Interpreter: d.Settings.Get(interpreterKey).Texts(), WorkingDirectory: d.Settings.Get(directoryKey).Text(),
		Environment: map[string]string{}, Sensitive: map[string]string{},
	}
	for name, variable := range value.Merge(d.Settings.Get(environmentKey), d.Settings.Get(sensitiveKey)).Entries() {
		if variable.IsSensitive() {
			shell.Sensitive[name] = variable.Text()
		} else {
			shell.Environment[name] = variable.Text()
		}
	}
	script := func(event string) string {
		text := d.Settings.Get(commandsKey, event)
		loader := d.loader()
		if !text.IsSensitive() || text.IsEmpty() || loader == "" {
			return text.Text()
		}
		name := "TERRACE_SCRIPT_" + strings.ToUpper(event)
		shell.Sensitive[name] = text.Text()
		return fmt.Sprintf(loader, name)
	}
	shell.Scripts = crud.Scripts{Create: script("create"), Read: script("read"), Update: script("update"), Delete: script("delete")}
	return shell
}

// loader is the format of a script that runs another out of a variable, if the
// interpreter is a known one. It keeps a secret off the command line, which
// anyone on the machine can read.
func (d definition) loader() string {
	const shellLoader = `eval "$%s"`
	words := d.Settings.Get(interpreterKey).Texts()
	if len(words) == 0 {
		return shellLoader
	}
	for _, word := range slices.Backward(words) {
		switch strings.TrimRight(filepath.Base(word), "0123456789.") {
		case "sh", "ash", "dash", "bash", "ksh", "zsh":
			return shellLoader
		case "python":
			return `exec(__import__("os").environ["%s"])`
		}
	}
	return ""
}

func (d definition) checkCommandLine() error {
	for event, text := range d.Settings.Get(commandsKey).Entries() {
		if text.IsSensitive() && d.loader() == "" {
			return fmt.Errorf("the %s script holds a secret, which would show on its interpreter's command line; pass it in %s", event, sensitiveKey)
		}
	}
	return nil
}

// read asks a definition's read script about the recorded resource.
func (n *node) read(ctx context.Context, d definition) (*crud.Result, error) {
	if d.Type == ShellType && d.Settings.Get(commandsKey, "read").IsEmpty() {
		return n.record.Result, nil
	}
	scripts, err := n.open(ctx, d)
	if err != nil {
		return nil, err
	}
	n.ran("read")
	return scripts.Read(ctx, n.record.Result)
}

// change runs a script that may change the resource. Then it stores the record,
// as run has left it, with the files that the script wrote.
func (n *node) change(ctx context.Context, d definition, event string, run func(crud.Resource) error) error {
	scripts, err := n.open(ctx, d)
	if err != nil {
		return err
	}
	tree, err := n.tree(d.Tree)
	if err != nil {
		return err
	}
	if err := n.work.markChanging(); err != nil {
		return err
	}
	n.ran(event)
	err = run(scripts)
	return errors.Join(err, n.work.collect(n.op.Keeper, tree, &n.record))
}

func (n *node) ran(event string) { n.result.Commands = append(n.result.Commands, event) }
