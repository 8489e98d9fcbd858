package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// Pos is a place in a file.
type Pos = yamltree.Pos

// The severities.
const (
	SeverityError   = "error"
	SeverityWarning = "warning"
)

// Diagnostic is one problem in a blueprint or in what it was given.
type Diagnostic struct {
	Pos
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
	// Source is the line that Pos is in.
	Source string `json:"source,omitempty"`
	// Input names the input whose given value, or lack of one, is at fault.
	Input string `json:"input,omitempty"`
}

// String returns the position and message, then the source line with a caret, then the hint.
func (d Diagnostic) String() string {
	var text strings.Builder
	if d.File != "" {
		text.WriteString(d.Pos.String() + ": ")
	}
	if d.Severity == SeverityWarning {
		text.WriteString("warning: ")
	}
	text.WriteString(d.Message)
	if line := []rune(d.Source); len(line) > 0 {
		indent := strings.Map(func(r rune) rune {
			if r == '\t' {
				return r
			}
			return ' '
		}, string(line[:max(0, min(d.Column-1, len(line)))]))
		text.WriteString("\n    " + d.Source + "\n    " + indent + "^")
	}
	if d.Hint != "" {
		text.WriteString("\n  " + d.Hint)
	}
	return text.String()
}

// Diagnostics is every problem that one pass found.
type Diagnostics []Diagnostic

func (ds Diagnostics) Error() string {
	texts := make([]string, len(ds))
	for at, d := range ds {
		texts[at] = d.String()
	}
	return strings.Join(texts, "\n")
}

// Diagnose makes a diagnostic that shows its line of the blueprint.
func (b *Blueprint) Diagnose(pos Pos, severity, message, hint string) Diagnostic {
	return Diagnostic{Pos: pos, Severity: severity, Message: message, Hint: hint, Source: b.sources.line(pos)}
}

// problem is a diagnostic that has no position yet.
type problem struct{ message, hint string }

func (p *problem) Error() string { return p.message }

func problemf(hint, format string, arguments ...any) error {
	return &problem{fmt.Sprintf(format, arguments...), hint}
}

// sources gives each file's lines by its name.
type sources map[string]func() []string

func (s sources) add(file, text string) {
	s[file] = sync.OnceValue(func() []string { return strings.Split(text, "\n") })
}

func (s sources) line(pos Pos) string {
	const longestShown = 400
	lines, ok := s[pos.File]
	if !ok || pos.Line < 1 || pos.Line > len(lines()) || len(lines()[pos.Line-1]) > longestShown {
		return ""
	}
	return hideLogins(strings.TrimRight(lines()[pos.Line-1], " \t"))
}

// reporter collects diagnostics, each once.
type reporter struct {
	sources sources
	found   Diagnostics
	errors  int
	// input is the given input that is being checked, if one is.
	input string
}

func (r *reporter) full() bool { return r.errors >= maxDiagnostics }

func (r *reporter) add(severity string, pos Pos, message, hint string) {
	if r.full() || severity == SeverityWarning && len(r.found) >= maxDiagnostics {
		return
	}
	d := Diagnostic{Pos: pos, Severity: severity, Message: hideLogins(message), Hint: hint, Source: r.sources.line(pos), Input: r.input}
	if !slices.Contains(r.found, d) {
		r.found = append(r.found, d)
		if severity == SeverityError {
			r.errors++
		}
	}
}

func (r *reporter) errorf(pos Pos, hint, format string, arguments ...any) {
	r.add(SeverityError, pos, fmt.Sprintf(format, arguments...), hint)
}

// explain splits an error into a message and a hint.
func explain(err error) (message, hint string) {
	if p, ok := errors.AsType[*problem](err); ok {
		hint = p.hint
	}
	return err.Error(), hint
}

// fail reports err, if there is one.
func (r *reporter) fail(pos Pos, err error) {
	if located, ok := errors.AsType[*yamltree.Error](err); ok {
		r.add(SeverityError, located.Pos, located.Message, located.Hint)
	} else if err != nil {
		message, hint := explain(err)
		r.add(SeverityError, pos, message, hint)
	}
}

func (r *reporter) fault(f grammar.Fault) {
	r.add(SeverityError, f.Pos, f.Message, cmp.Or(f.Hint, choose(f.Word, f.Choices)))
}

// unknown describes a name that is not declared in a section.
func (r *reporter) unknown(what, name, section string, known iter.Seq[string]) *problem {
	p := &problem{message: fmt.Sprintf("unknown %s %q", what, name)}
	if !r.full() {
		p.hint = cmp.Or(suggest(name, known), "declare it under "+section)
	}
	return p
}

// sorted returns the diagnostics in the order of their lines.
func (r *reporter) sorted() Diagnostics {
	slices.SortStableFunc(r.found, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if r.full() {
		return append(r.found, Diagnostic{Severity: SeverityError, Message: fmt.Sprintf("stopped at the limit of %d errors", maxDiagnostics)})
	}
	return r.found
}

// err returns the diagnostics if any is an error.
func (r *reporter) err() error {
	if r.errors == 0 {
		return nil
	}
	return r.sorted()
}
