package script

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/child"
)

const shell = "/bin/sh"

// process is the operation's input of that name.
type process struct {
	env, evalPython      value.Value
	args                 []string
	cwd, prefix          string
	logStdout, logStderr bool
}

func readProcess(settings value.Value) (process, error) {
	if !settings.IsEmpty() && settings.Kind() != value.KindMap {
		return process{}, plugins.Finalf("the input process must be a map, not %s", settings.Kind())
	}
	kinds := map[string]value.Kind{
		"env": value.KindMap, "args": value.KindList, "cwd": value.KindString, "command_prefix": value.KindString,
		"eval_python": value.KindBool, "log_stdout": value.KindBool, "log_stderr": value.KindBool, "stderr_to_stdout": value.KindBool,
	}
	for key, setting := range settings.Entries() {
		if kind, known := kinds[key]; known && !setting.IsNull() && setting.Kind() != kind {
			return process{}, plugins.Finalf("process.%s must be %s, not %s", key, kind, setting.Kind())
		}
	}
	for _, key := range []string{"command_prefix", "args"} {
		if settings.Get(key).HasSensitive() {
			return process{}, plugins.Finalf("process.%s holds a secret, which the shell would run as code and show on its command line; "+
				"make it an input, which the script gets as a variable", key)
		}
	}
	isOn := func(key string) bool { return settings.Get(key).IsNull() || settings.Get(key).IsTrue() }
	p := process{
		env: settings.Get("env"), evalPython: settings.Get("eval_python"),
		cwd: settings.Get("cwd").Text(), prefix: settings.Get("command_prefix").Text(),
		logStdout: isOn("log_stdout"), logStderr: isOn("log_stderr"),
	}
	if settings.Get("stderr_to_stdout").IsTrue() {
		p.logStderr = p.logStderr && p.logStdout
	}
	for _, arg := range settings.Get("args").Items() {
		p.args = append(p.args, variableText(arg))
	}
	return p, nil
}

// connect sends the streams that are to be logged to log.
func (p process) connect(command *child.Command, log io.Writer) {
	command.Stdout = log
	if !p.logStderr {
		command.Stderr = io.Discard
	}
	if !p.logStdout {
		command.Stdout = io.Discard
		if p.logStderr {
			command.Stderr = log
		}
	}
}

// command writes the script into dir, and returns what runs it there.
func (r *runner) command(s script, inputs value.Value, dir, socket string) (command child.Command, err error) {
	file := filepath.Join(dir, s.file)
	if err := writeRunnable(file, s.content, 0o755); err != nil {
		return command, err
	}
	var variables value.Value
	if s.python {
		command.Args = []string{python, "-u", filepath.Join(r.workspace.dir, "python", "run_script.py"), file}
		if err := r.workspace.installPython(); err != nil {
			return command, err
		}
	} else {
		command.Args, command.Dir = programArgs(s, file), s.process.cwd
		variables = value.Merge(parameters(inputs), s.process.env)
		if info, err := os.Stat(cmp.Or(command.Dir, ".")); err != nil || !info.IsDir() {
			return command, fmt.Errorf("process.cwd: there is no directory %s", command.Dir)
		}
	}
	command.Kill = r.execution.Kill
	command.Env, err = r.environment(variables, socket)
	return command, err
}

// parameters returns the inputs that are the script's own.
func parameters(inputs value.Value) value.Value {
	return value.Merge(inputs).Without("process", "script_path", "script_source", "ssl_cert_content")
}

func programArgs(s script, file string) []string {
	prefix := s.process.prefix
	if prefix == "" && strings.EqualFold(filepath.Ext(file), ".ps1") {
		prefix = "powershell"
	}
	if prefix != "" || len(s.process.args) > 0 {
		// The prefix and the arguments are shell text by definition. The trap makes
		// this outer shell wait for a script that is handling an interrupt.
		return []string{shell, "-c", strings.Join(append([]string{"trap : INT TERM;", prefix, shellescape.Quote(file)}, s.process.args...), " ")}
	}
	// Naming the interpreter saves a process, and works where temporary files may not be executed.
	if words := interpreter(s.content); len(words) > 0 {
		return append(words, file)
	}
	if isBinary(s.content) {
		return []string{file}
	}
	return []string{shell, file}
}

func (r *runner) environment(variables value.Value, socket string) ([]string, error) {
	env := slices.Clone(r.Environ)
	for name, variable := range variables.Entries() {
		text := variableText(variable)
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(text, "\x00") {
			return nil, plugins.Finalf("the input %q cannot be an environment variable, whose name holds no \"=\" and whose value no NUL", name)
		}
		env = append(env, name+"="+text)
	}
	searchPath := "/usr/bin:/bin"
	for _, entry := range env {
		if text, found := strings.CutPrefix(entry, "PATH="); found && text != "" {
			searchPath = text
		}
	}
	return append(env, "PATH="+r.workspace.bin()+":"+searchPath, socketVariable+"="+socketScheme+socket), nil
}

// variableText spells a value as scripts expect it in their environment.
func variableText(v value.Value) string {
	switch v.Kind() {
	case value.KindNull:
		return "None"
	case value.KindList, value.KindMap:
		return spacedJSON(v)
	}
	return v.Text()
}

// spacedJSON has Python's space after each comma and colon, which scripts may match on.
func spacedJSON(v value.Value) string {
	var members []string
	switch v.Kind() {
	case value.KindList:
		for _, item := range v.Items() {
			members = append(members, spacedJSON(item))
		}
		return "[" + strings.Join(members, ", ") + "]"
	case value.KindMap:
		for key, item := range v.Entries() {
			members = append(members, string(value.String(key).JSON())+": "+spacedJSON(item))
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	return string(v.JSON())
}

// explainStart gives the cause and remedy of a failure to start, and passes other errors on.
func explainStart(err error, command child.Command) error {
	switch {
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return plugins.Finalf("its interpreter %s is not installed", command.Args[0])
	case errors.Is(err, syscall.E2BIG):
		name, _, _ := strings.Cut(slices.MaxFunc(command.Env, func(a, b string) int { return len(a) - len(b) }), "=")
		return plugins.Finalf("%s is too large for an environment variable; make it a property, and read it with ctx", name)
	}
	return err
}
