package script

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/terrace/terrace/blueprint/value"
)

const (
	// renderFlag makes the ctx command the renderer, and renderRefused is its exit code for a faulty template.
	renderFlag     = "--render-template"
	renderRefused  = 3
	maxRenderStack = 16 << 20
)

// render fills a Jinja template with ctx and the given variables. That takes a process of
// its own, since the library can be neither stopped nor kept from overflowing the stack.
func (s *session) render(ctx context.Context, content []byte, variables value.Value) ([]byte, error) {
	if !variables.IsNull() && variables.Kind() != value.KindMap {
		return nil, errors.New("template_variables must be a map")
	}
	if _, taken := variables.Lookup("ctx"); taken {
		return nil, errors.New("template_variables may not hold ctx")
	}
	if !bytes.Contains(content, []byte("{{")) && !bytes.Contains(content, []byte("{%")) && !bytes.Contains(content, []byte("{#")) {
		return content, nil
	}
	described := s.describe()
	job := template{Text: content, Ctx: described, Variables: variables, Unresolved: map[string]string{}}
	for _, name := range described.Keys() {
		job.Unresolved[name] = unresolved(s.instanceAt(name)).Error()
	}
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	renderer := exec.CommandContext(ctx, filepath.Join(s.runner.workspace.bin(), ctxName), renderFlag)
	// As for a script, a Ctrl-C at the terminal must not reach it.
	renderer.Stdin, renderer.SysProcAttr = bytes.NewReader(encoded), &syscall.SysProcAttr{Setsid: true}
	printed, err := renderer.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		if exit.ExitCode() == renderRefused {
			return nil, errors.New(string(printed))
		}
		return nil, fmt.Errorf("the renderer died (%w), as it does if a template calls or includes itself without end", err)
	}
	return printed, err
}

// runRenderer is the process that render starts. It prints the text, or else the reason.
func runRenderer(stdin io.Reader, stdout io.Writer) int {
	debug.SetMaxStack(maxRenderStack)
	var job template
	var text []byte
	err := json.NewDecoder(stdin).Decode(&job)
	if err == nil {
		text, err = job.fill()
	}
	if err != nil {
		fmt.Fprint(stdout, err)
		return renderRefused
	}
	if _, err := stdout.Write(text); err != nil {
		return 1
	}
	return 0
}
