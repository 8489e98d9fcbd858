package checkout

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
	"github.com/terrace/terrace/engine/borrow"
)

func (r *reader) secret(key, entry *yamltree.Node) borrow.Lender {
	r.expectMap(entry, "env", "command")
	variable, command := r.words(entry.Get("env")), r.words(entry.Get("command"))
	switch {
	case len(variable) == 1 && len(command) == 0:
		return func() (string, error) { return fromEnvironment(variable[0]) }
	case len(variable) > 0 || len(command) == 0:
		r.check(key, fmt.Errorf("secret %q needs either env or command", key.Name()))
	case entry.Get("command").Kind() != value.KindList:
		command = []string{"/bin/sh", "-c", command[0]}
	}
	return func() (string, error) { return fromCommand(r.dir, command) }
}

// fromEnvironment refuses an empty value, which is how CI systems pass a secret that they withhold.
func fromEnvironment(name string) (string, error) {
	if text := os.Getenv(name); text != "" {
		return text, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set", name)
}

func fromCommand(dir string, words []string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	// An agent that the command starts may keep its output open.
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("its command failed: %w\n%s", err, strings.TrimSpace(complaints.String()))
	}
	// As in a shell, the line end is not part of the value; a PEM block needs its own.
	text := string(output)
	if line := strings.TrimRight(text, "\r\n"); !strings.Contains(line, "\n") {
		text = line
	}
	if text == "" {
		return "", errors.New("its command printed nothing")
	}
	return text, nil
}
