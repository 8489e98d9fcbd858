package script

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"github.com/terrace/terrace/plugins/child"
)

const python = "python3"

// dedent removes leading blank lines, and the indentation that all lines share.
func dedent(text string) string {
	var lines []string
	var margin string
	for line := range strings.Lines(text) {
		blank := strings.TrimSpace(line) == ""
		if len(lines) == 0 {
			if blank {
				continue
			}
			margin = line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		}
		for !blank && !strings.HasPrefix(line, margin) {
			margin = margin[:len(margin)-1]
		}
		lines = append(lines, line)
	}
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(line, margin)
	}
	return strings.Join(lines, "")
}

// looksLikePython lets "#!" decide, and else whether Python can parse the text.
func (r *runner) looksLikePython(ctx context.Context, text string) (bool, error) {
	if words := interpreter([]byte(text)); len(words) > 0 {
		return strings.Contains(strings.Join(words, " "), "python"), nil
	}
	if hasShellCommand(text) {
		return false, nil
	}
	return r.isPython.get(text, func() (bool, error) {
		err := child.Command{
			Args:  []string{python, "-I", "-S", "-c", "import ast, sys; ast.parse(sys.stdin.buffer.read())"},
			Stdin: strings.NewReader(text), Env: r.Environ, Kill: r.execution.Kill,
		}.Run(ctx)
		if _, refused := errors.AsType[*exec.ExitError](err); refused && !isStopped(err) || errors.Is(err, exec.ErrNotFound) {
			return false, nil
		}
		return err == nil, err
	})
}

// hasShellCommand spares most shell scripts a start of Python. It finds a line
// that opens with two operands, as `echo hello` does and no Python can.
func hasShellCommand(text string) bool {
	keywords := strings.Fields(`and as assert async await case class def del elif else except finally for from
		global if import in is lambda lazy match nonlocal not or raise return type while with yield`)
	isNotName := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && !strings.ContainsFunc(words[0], isNotName) {
			name := words[1][:strings.IndexFunc(words[1]+" ", isNotName)]
			isOperand := name != "" || strings.ContainsAny(words[1][:1], `"'$`)
			if isOperand && !slices.Contains(keywords, words[0]) && !slices.Contains(keywords, name) {
				return true
			}
		}
		// What follows may be the inside of a string.
		if strings.Contains(line, `"""`) || strings.Contains(line, "'''") || strings.HasSuffix(line, "\\\n") {
			break
		}
	}
	return false
}
