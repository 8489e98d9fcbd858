package yamltree

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// scan returns the tokens less comments, mending the values that the library's scanner gets wrong.
func scan(text string) token.Tokens {
	text, blocks := takeBlocks(text)
	text = mask(text) + "\n"
	all := lexer.Tokenize(text)
	mendColumns(all, strings.Split(text, "\n"))
	tokens := slices.DeleteFunc(slices.Clone(all), func(t *token.Token) bool { return t.Type == token.CommentType })
	for _, t := range tokens {
		written := strings.Trim(t.Origin, " \t\n")
		switch {
		case t.Type == token.SingleQuoteType && t.Value == string(blockMask):
			t.Value, blocks = blocks[0], blocks[1:]
		case strings.ContainsRune(t.Origin, blockMask):
			// The scanner takes for part of something else what seemed to be a block.
			t.Type, t.Error = token.InvalidType, "a | or > block cannot begin here"
		case t.Type == token.SingleQuoteType && strings.Contains(written, "\n"):
			quoted := fold(written)
			t.Value = strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'")
		case isPlain(t) && strings.Contains(written, "\t"):
			t.Value = fold(written)
		}
	}
	return joinWrapped(tokens)
}

func isPlain(t *token.Token) bool {
	return t.Indicator == token.NotIndicator && t.Type != token.InvalidType
}

// mendColumns finds each token in its line, since spaces, tabs and tags throw the scanner's count off.
func mendColumns(tokens token.Tokens, lines []string) {
	line, column, rest := 0, 0, ""
	for _, t := range tokens {
		if t.Position.Line != line && t.Position.Line >= 1 && t.Position.Line <= len(lines) {
			line, column, rest = t.Position.Line, 1, lines[t.Position.Line-1]
		}
		written, _, _ := strings.Cut(strings.TrimLeft(t.Origin, " \t\n"), "\n")
		written = strings.TrimRight(written, " \t")
		start := strings.TrimLeft(rest, " \t")
		if after, found := strings.CutPrefix(start, written); found && written != "" {
			t.Position.Column = column + len(rest) - len(start)
			column, rest = t.Position.Column+utf8.RuneCountInString(written), after
		}
	}
}

// joinWrapped rejoins an unquoted scalar that goes on in the next line within brackets.
func joinWrapped(tokens token.Tokens) token.Tokens {
	joined := make(token.Tokens, 0, len(tokens))
	brackets := 0
	for at := 0; at < len(tokens); at++ {
		t := tokens[at]
		brackets += bracket(t)
		joined = append(joined, t)
		if brackets <= 0 || !isPlain(t) || tokens[at-1].Indicator == token.NodePropertyIndicator && tokens[at-1].Type != token.TagType {
			continue
		}
		parts := []string{t.Value}
		for ; at+1 < len(tokens) && isPlain(tokens[at+1]) && !isKey(tokens, at+1); at++ {
			parts = append(parts, tokens[at+1].Value)
		}
		t.Value = strings.Join(parts, " ")
	}
	return joined
}

// fold joins the lines of a flow scalar: a line end is a space, and a blank line a line end.
func fold(lines string) string {
	var out strings.Builder
	afterText := false
	for line := range strings.SplitSeq(lines, "\n") {
		line = strings.Trim(line, " \t")
		if line == "" {
			out.WriteByte('\n')
		} else if afterText {
			out.WriteByte(' ')
		}
		out.WriteString(line)
		afterText = line != ""
	}
	return out.String()
}

// colonMask is a noncharacter that the scanner is shown in place of a colon
// inside a word, since it would split host:80 within braces. Columns stay as they are.
const colonMask = '\uFDD0'

func mask(text string) string {
	var out strings.Builder
	out.Grow(len(text) + len(text)/8)
	last := byte('\n') // the nearest byte before that is not blank
	for at := range len(text) {
		c := text[at]
		if c == ':' && !isAny(last, `"'`) && at+1 < len(text) && !isAny(text[at+1], " \t\n,[]{}") {
			out.WriteRune(colonMask)
		} else {
			out.WriteByte(c)
		}
		if c != ' ' && c != '\t' {
			last = c
		}
	}
	return out.String()
}

func unmask(text string) string { return strings.ReplaceAll(text, string(colonMask), ":") }

func isAny(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
