package child

import (
	"bytes"
	"strings"
	"sync"
)

const (
	// longLine stands for a line that is too long. Cutting it could cut a secret, whose half would escape masking.
	longLine = "(a very long line)"
	// maxLine is the length of the longest line that [Lines] passes on.
	maxLine = 1 << 20
	// tailLines is how many lines a [Tail] keeps.
	tailLines = 20
	// maxTailLine is the length of the longest line that a [Tail] keeps.
	maxTailLine = 4 << 10
)

// Lines is a writer that passes on whole lines, without their endings.
type Lines struct {
	Each    func(line string)
	pending []byte
}

func (l *Lines) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		if len(l.pending) <= maxLine {
			l.pending = append(l.pending, part...)
		}
		if part[len(part)-1] == '\n' {
			l.Flush()
		}
	}
	return len(data), nil
}

// Flush passes on a last line that has no ending.
func (l *Lines) Flush() {
	switch {
	case len(l.pending) > maxLine:
		l.Each(longLine)
	case len(l.pending) > 0:
		l.Each(strings.ToValidUTF8(strings.TrimRight(string(l.pending), "\r\n"), "\uFFFD"))
	}
	l.pending = l.pending[:0]
}

// Tail keeps a program's last lines, to explain its failure. It is safe for concurrent use.
type Tail struct {
	mu    sync.Mutex
	lines []string
}

// Add takes in a line, unless it is blank.
func (t *Tail) Add(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	if len(line) > maxTailLine {
		line = longLine
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines[max(0, len(t.lines)+1-tailLines):], line)
}

// String returns the lines to follow a message, each indented on a new line.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(append([]string{""}, t.lines...), "\n  ")
}
