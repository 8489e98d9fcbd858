package yamltree

import "strings"

// header is what a block scalar's first line says.
type header struct {
	folded, strip, keep bool
	// indent is 0 where the first line of text decides it.
	indent int
}

func readHeader(text string) (h header, ok bool) {
	if text == "" || !isAny(text[0], "|>") {
		return h, false
	}
	h.folded = text[0] == '>'
	for text = text[1:]; text != "" && !isAny(text[0], blanks); text = text[1:] {
		switch c := text[0]; {
		case isAny(c, "+-") && !h.strip && !h.keep:
			h.strip, h.keep = c == '-', c == '+'
		case isAny(c, "123456789") && h.indent == 0:
			h.indent = int(c - '0')
		default:
			return h, false
		}
	}
	return h, isEmpty(text)
}

// margin returns how many spaces each line of the block below begins with.
func (o *outline) margin(h header) int {
	margin := max(o.parent, 0) + max(h.indent, 1)
	for at := o.at + 1; h.indent == 0 && at < len(o.lines); at++ {
		if margin = max(margin, indent(o.lines[at])); indent(o.lines[at]) < len(o.lines[at]) {
			break
		}
	}
	return margin
}

// block reads the lines below a header, and blanks them.
func (o *outline) block(h header) string {
	var out strings.Builder
	// ends counts the line ends since the last line of text, its own included.
	margin, ends, previous := o.margin(h), 0, ""
	for ; o.at+1 < len(o.lines); o.at++ {
		line := o.lines[o.at+1]
		if indent(line) < min(margin, len(line)) {
			break
		}
		if text := line[min(margin, len(line)):]; text != "" {
			if h.folded && previous != "" && !isAny(previous[0], blanks) && !isAny(text[0], blanks) {
				if ends--; ends == 0 {
					out.WriteByte(' ')
				}
			}
			out.WriteString(strings.Repeat("\n", ends) + text)
			ends, previous = 0, text
		}
		if o.lines[o.at+1] = ""; o.at+2 < len(o.lines) {
			ends++
		}
	}
	switch {
	case h.keep:
	case h.strip || previous == "":
		ends = 0
	default:
		ends = min(ends, 1)
	}
	return out.String() + strings.Repeat("\n", ends)
}
