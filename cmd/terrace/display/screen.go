// Package display renders results and runs for people and for pipes.
package display

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Screen is one output stream. A write that fails is dropped: a closed pipe or
// terminal must not disturb a run. [Screen.Err] tells of it afterwards.
type Screen struct {
	file            *os.File
	terminal, color bool
	written         atomic.Bool
	err             error
}

// NewScreen returns the screen of a stream. It uses colour only on a terminal, and honours NO_COLOR.
func NewScreen(file *os.File) *Screen {
	terminal := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &Screen{file: file, terminal: terminal, color: terminal && os.Getenv("NO_COLOR") == ""}
}

// Write implements [io.Writer].
func (s *Screen) Write(data []byte) (int, error) {
	if len(data) > 0 {
		s.written.Store(true)
	}
	if _, err := s.file.Write(data); s.err == nil {
		s.err = err
	}
	return len(data), nil
}

// Written reports whether anything has been.
func (s *Screen) Written() bool { return s.written.Load() }

// Err returns the first write error.
func (s *Screen) Err() error { return s.err }

// Print writes text as it is.
func (s *Screen) Print(text string) { _, _ = s.Write([]byte(text)) }

// Linef writes one line in one piece.
func (s *Screen) Linef(format string, args ...any) { s.Print(fmt.Sprintf(format, args...) + "\n") }

func (s *Screen) size() (width, height int) {
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width == 0 {
		return 80, 24
	}
	return width, height
}

// style is the parameter of an ANSI graphics sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s *Screen) paint(with style, text string) string {
	if !s.color || with == plain || text == "" {
		return text
	}
	return "\x1b[" + string(with) + "m" + text + "\x1b[0m"
}

// Clean keeps what scripts and providers print from steering the terminal.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(text))
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-widthOf(text)))
}

func indent(text, by string) string {
	return by + strings.ReplaceAll(strings.TrimRight(Clean(text), "\n"), "\n", "\n"+by)
}
