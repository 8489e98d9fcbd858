package yamltree

import "strings"

// blockMask is a noncharacter that the scanner is shown, in quotes, in place of a
// block scalar. It refuses many valid ones, and gets the blank ends of others wrong.
const blockMask = '\uFDD1'

const blanks = " \t"

// outline follows a text's lines just far enough to tell where its block scalars are.
type outline struct {
	lines []string
	at    int
	// parent is the column, from 0, of the key or dash whose value comes next.
	parent int
}

// takeBlocks masks each block scalar and returns their values. It also gives a
// tag that has no value an empty one. Every line keeps its number.
func takeBlocks(text string) (masked string, blocks []string) {
	o := outline{lines: strings.Split(text, "\n"), parent: -1}
	for ; o.at < len(o.lines); o.at++ {
		line := o.lines[o.at]
		rest, tagged := o.valueOf(line)
		before := line[:len(line)-len(rest)]
		switch header, isBlock := readHeader(rest); {
		case isEmpty(rest):
			if tagged && !o.continues() {
				o.lines[o.at] = before + " ''"
			}
		case isBlock:
			o.lines[o.at] = before + "'" + string(blockMask) + "'"
			blocks = append(blocks, o.block(header))
		case isAny(rest[0], `"'[{`):
			o.skipFlow(rest)
		default:
			for o.at+1 < len(o.lines) && (isEmpty(o.lines[o.at+1]) || indent(o.lines[o.at+1]) > o.parent) {
				o.at++
			}
		}
	}
	return strings.Join(o.lines, "\n"), blocks
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// isEmpty reports whether text holds at most a comment.
func isEmpty(text string) bool {
	text = strings.TrimLeft(text, blanks)
	return text == "" || text[0] == '#'
}

// cutMark takes an indicator, and the blanks that must follow it, off the front of text.
func cutMark(text, mark string) (rest string, found bool) {
	if rest, found = strings.CutPrefix(text, mark); !found || rest != "" && !isAny(rest[0], blanks) {
		return text, false
	}
	return strings.TrimLeft(rest, blanks), true
}

// valueOf returns what follows a line's dashes, key, anchor and tag.
func (o *outline) valueOf(line string) (rest string, tagged bool) {
	rest, _ = cutMark(line, "---")
	if strings.HasPrefix(line, "%") {
		return "", false
	}
	for rest = strings.TrimLeft(rest, blanks); rest != "" && isAny(rest[0], "-?:"); {
		column := len(line) - len(rest)
		after, found := cutMark(rest, rest[:1])
		if !found {
			break
		}
		rest, o.parent = after, column
	}
	column := len(line) - len(rest)
	rest, tagged = cutProperties(rest)
	if after, found := cutKey(rest); found {
		o.parent = column
		return cutProperties(after)
	}
	return rest, tagged
}

func cutProperties(text string) (rest string, tagged bool) {
	for text != "" && isAny(text[0], "&!") {
		tagged = tagged || text[0] == '!'
		text = strings.TrimLeft(strings.TrimLeftFunc(text, func(r rune) bool { return r != ' ' && r != '\t' }), blanks)
	}
	return text, tagged
}

func cutKey(text string) (rest string, found bool) {
	switch {
	case text == "" || isAny(text[0], "[{|>#"):
		return "", false
	case isAny(text[0], `"'`):
		rest, found = afterQuote(text[1:], text[0])
		rest, marked := cutMark(strings.TrimLeft(rest, blanks), ":")
		return rest, found && marked
	}
	for at := 1; at < len(text) && (text[at] != '#' || !isAny(text[at-1], blanks)); at++ {
		if rest, found = cutMark(text[at:], ":"); found {
			break
		}
	}
	return rest, found
}

// afterQuote returns what follows the quote that closes a string.
func afterQuote(text string, quote byte) (rest string, closed bool) {
	for at := 0; at < len(text); at++ {
		switch {
		case quote == '"' && text[at] == '\\', quote == '\'' && strings.HasPrefix(text[at:], "''"):
			at++
		case text[at] == quote:
			return text[at+1:], true
		}
	}
	return "", false
}

// skipFlow moves to the line that ends the quoted string or the brackets that rest begins with.
func (o *outline) skipFlow(rest string) {
	var quote byte
	// last is the character before, and mark the nearest one that is not blank.
	last, mark, depth := byte(' '), byte('['), 0
	for first := true; first || quote != 0 || depth > 0; first = false {
		switch {
		case rest == "" && o.at+1 == len(o.lines):
			return
		case rest == "":
			o.at++
			rest, last = o.lines[o.at], ' '
		case quote != 0:
			var closed bool
			if rest, closed = afterQuote(rest, quote); closed {
				last, mark, quote = quote, quote, 0
			}
		case rest[0] == '#' && isAny(last, blanks):
			rest = ""
		default:
			c := rest[0]
			if isAny(c, `"'`) && isAny(mark, "[{,:") {
				quote = c
			}
			depth += strings.Count("[{", rest[:1]) - strings.Count("]}", rest[:1])
			if rest, last = rest[1:], c; !isAny(c, blanks) {
				mark = c
			}
		}
	}
}

// continues reports whether the current line's value stands on a later one.
func (o *outline) continues() bool {
	for _, line := range o.lines[o.at+1:] {
		if !isEmpty(line) {
			// A key's list need not be indented.
			_, listed := cutMark(line[indent(line):], "-")
			return indent(line) > o.parent || listed && indent(line) == o.parent && o.lines[o.at][min(o.parent, len(o.lines[o.at])-1)] != '-'
		}
	}
	return false
}
