package cli

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
)

// Diagnostic is one of Terraform's errors or warnings.
type Diagnostic struct {
	Summary string
	// Body has the position, the code and the detail.
	Body string
	// Address is the resource or provider concerned, and Context the block that holds the code.
	Address, Context string
	// Positioned is set if it points at a line of configuration.
	Positioned bool
}

func (d Diagnostic) String() string {
	return strings.TrimSpace(d.Summary + "\n" + d.Body)
}

// Error is the failure of a command, in Terraform's words.
type Error struct {
	Diagnostics []Diagnostic
	// Hint says what to do, if we know better than Terraform.
	Hint string
	// cause is the cancelling of the command, if that is why it failed.
	cause error
}

func (e *Error) Error() string {
	var texts []string
	for _, d := range e.Diagnostics {
		texts = append(texts, d.String())
	}
	return strings.TrimSpace(strings.Join(texts, "\n\n") + "\n" + e.Hint)
}

func (e *Error) Unwrap() error { return e.cause }

// InConfiguration reports whether the module or its variables are at fault, so that no retry can help.
func (e *Error) InConfiguration() bool {
	return e.cause == nil && !slices.ContainsFunc(e.Diagnostics, func(d Diagnostic) bool {
		return !d.Positioned || d.Address != "" || strings.HasPrefix(d.Context, "provider ") || strings.Contains(d.Summary, "download")
	})
}

// position names a file by its path in the source. It reports false for a file
// that we wrote, whose lines may hold secrets.
func (t *Terraform) position(filename, line string) (string, bool) {
	if filepath.IsAbs(filename) || t.Ours(filename) {
		return filepath.Base(filename) + ":" + line, false
	}
	return path.Join(t.Root, filename) + ":" + line, true
}

func indented(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \n"); line != "" {
			lines = append(lines, "  "+line+"\n")
		}
	}
	return strings.Join(lines, "")
}

func (t *Terraform) diagnostic(given *tfjson.Diagnostic) Diagnostic {
	d := Diagnostic{Summary: given.Summary, Address: given.Address, Positioned: given.Range != nil}
	var body strings.Builder
	if given.Address != "" {
		fmt.Fprintf(&body, "with %s\n", given.Address)
	}
	if given.Range != nil {
		where, showCode := t.position(given.Range.Filename, fmt.Sprint(given.Range.Start.Line))
		if given.Snippet != nil && given.Snippet.Context != nil {
			d.Context = *given.Snippet.Context
			where += ", in " + d.Context
		}
		fmt.Fprintf(&body, "on %s\n", where)
		if given.Snippet != nil && showCode {
			for at, line := range strings.Split(given.Snippet.Code, "\n") {
				fmt.Fprintf(&body, "%4d: %s\n", given.Snippet.StartLine+at, line)
			}
			for _, known := range given.Snippet.Values {
				fmt.Fprintf(&body, "      %s %s\n", known.Traversal, known.Statement)
			}
		}
	}
	d.Body = indented(body.String() + given.Detail)
	return d
}

type textPatterns struct{ decoration, heading, position, code, logLine, lockID *regexp.Regexp }

var patterns = sync.OnceValue(func() textPatterns {
	return textPatterns{
		decoration: regexp.MustCompile(`\x1b\[[0-9;]*m`),
		heading:    regexp.MustCompile(`^(Error|Warning): (.*)`),
		position:   regexp.MustCompile(`^\s+on (.+) line (\d+)(?:, in (.*))?:$`),
		code:       regexp.MustCompile(`^\s+\d+:`),
		logLine:    regexp.MustCompile(`^\d{4}[-/]\d\d[-/]\d\d[T ]\S+ \[[A-Z]+\] `),
		lockID:     regexp.MustCompile(`(?m)Lock Info:\s+ID:\s+(\S+)`),
	}
})

// textErrors reads the errors in the stderr of a command that has no -json.
func (t *Terraform) textErrors(lines []string) []Diagnostic {
	var errors []Diagnostic
	var preamble, warning Diagnostic
	current, showCode := &preamble, true
	for _, line := range lines {
		line = strings.TrimLeft(patterns().decoration.ReplaceAllString(line, ""), "╷╵")
		line = strings.TrimPrefix(strings.TrimPrefix(line, "│ "), "│")
		if heading := patterns().heading.FindStringSubmatch(line); heading != nil {
			// Some versions head their preamble as an error too.
			if current = &warning; heading[1] == "Error" && !strings.Contains(heading[2], "encountered problems during") {
				errors = append(errors, Diagnostic{Summary: heading[2]})
				current = &errors[len(errors)-1]
			}
			continue
		}
		if at := patterns().position.FindStringSubmatch(line); at != nil {
			line, showCode = t.position(at[1], at[2])
			line = strings.TrimSuffix("on "+line+", in "+at[3], ", in ")
			current.Positioned, current.Context = true, at[3]
		}
		if showCode || !patterns().code.MatchString(line) {
			current.Body += indented(line)
		}
	}
	if len(errors) == 0 && preamble.Body != "" {
		return []Diagnostic{preamble}
	}
	return errors
}

func distinct(diagnostics []Diagnostic) []Diagnostic {
	seen := map[Diagnostic]bool{}
	return slices.DeleteFunc(diagnostics, func(d Diagnostic) bool {
		defer func() { seen[d] = true }()
		return seen[d]
	})
}

// hint adds what Terraform cannot know: how its advice is followed here.
func (t *Terraform) hint(e *Error) {
	text := e.Error()
	if lock := patterns().lockID.FindStringSubmatch(text); lock != nil {
		e.Hint = "if no other run holds the lock, clear it with: " + t.Invocation + " force-unlock " + lock[1]
	} else if strings.Contains(strings.Join(strings.Fields(text), " "), "init -upgrade") {
		e.Hint = "to let init choose other versions, set provider_upgrade: true on the node"
	}
}
