package display

import (
	"bytes"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
)

// JSON writes a value on one line, or a list with an item on each.
func (s *Screen) JSON(v value.Value) {
	if v.Kind() != value.KindList || v.Len() == 0 {
		s.Linef("%s", v.JSON())
		return
	}
	var lines [][]byte
	for _, item := range v.Items() {
		lines = append(lines, item.JSON())
	}
	s.Linef("[\n%s\n]", bytes.Join(lines, []byte(",\n")))
}

// Table writes the named fields of rows in aligned columns.
func (s *Screen) Table(rows []value.Value, fields ...string) {
	cells := [][]string{make([]string, len(fields))}
	widths := make([]int, len(fields))
	for at, field := range fields {
		cells[0][at] = s.paint(bold, strings.ToUpper(field))
	}
	for _, row := range rows {
		line := make([]string, len(fields))
		for at, field := range fields {
			line[at] = cell(row.Get(field))
		}
		cells = append(cells, line)
	}
	for _, line := range cells {
		for at, text := range line {
			widths[at] = max(widths[at], widthOf(text))
		}
	}
	const gap = 2
	length := 0
	for _, width := range widths {
		length += width + gap
	}
	table := make([]byte, 0, length*len(cells))
	for _, line := range cells {
		for at, text := range line {
			table = append(table, text...)
			for range widths[at] - widthOf(text) + gap {
				table = append(table, ' ')
			}
		}
		table = append(bytes.TrimRight(table, " "), '\n')
	}
	_, _ = s.Write(table) // the screen keeps the error
}

// isWord tells printable ASCII with no space, which needs neither cleaning nor measuring.
func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

func widthOf(text string) int {
	if isWord(text) {
		return len(text)
	}
	return ansi.StringWidth(text)
}

func cell(v value.Value) string {
	const widest = 80
	text := v.Text()
	if v.Kind() == value.KindString && len(text) <= widest && isWord(text) {
		return text
	}
	if !v.IsEmpty() && v.Kind() != value.KindString {
		text = string(v.JSON())
	}
	if texts := v.Texts(); len(texts) > 0 && texts[0] != "" {
		text = strings.Join(texts, ", ")
	}
	return ansi.Truncate(strings.Join(strings.Fields(Clean(text)), " "), widest, "…")
}

// Fields writes a map with a field on each line.
func (s *Screen) Fields(v value.Value) {
	for name, field := range v.Entries() {
		text := Clean(pretty(field))
		if field.IsNull() || field.Kind() == value.KindString {
			text = strings.TrimSpace(indent(field.Text(), "  "))
		}
		s.Linef("%s", strings.TrimRight(s.paint(bold, Clean(name)+":")+" "+text, " "))
	}
}

// Assignments writes a map as lines of name = value.
func (s *Screen) Assignments(v value.Value, margin string) {
	for name, item := range v.Entries() {
		s.Linef("%s", indent(name+" = "+pretty(item), margin))
	}
}

// Indented writes a value as JSON for people.
func (s *Screen) Indented(v value.Value) { s.Linef("%s", engine.Indented(v)) }

// pretty keeps a short value on one line.
func pretty(v value.Value) string {
	const longest = 72
	if text := spell(v); len(text) <= longest {
		return text
	}
	return engine.Indented(v)
}
