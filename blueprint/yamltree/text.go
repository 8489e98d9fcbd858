package yamltree

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads and closes what a call of Open returned, stopping as soon as
// it is too long for [Decode].
func ReadFile(f io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	return data, errors.Join(err, f.Close())
}

// Decode turns a file into text with plain line ends. The file is UTF-8, or
// UTF-16 with a byte order mark.
func Decode(file string, data []byte) (string, error) {
	if len(data) > MaxBytes {
		return "", &Error{Pos{File: file}, fmt.Sprintf("the file is larger than the limit of %d MiB", MaxBytes>>20), "split it with imports"}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", &Error{Pos: Pos{File: file}, Message: err.Error()}
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	for at, r := range text {
		broken := r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError))
		if broken || r == 0 || r == colonMask || r == tabMask {
			before := text[:at]
			column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
			return "", &Error{Pos{file, strings.Count(before, "\n") + 1, column + 1}, "this is not UTF-8 text", "save the file as UTF-8"}
		}
	}
	return text, nil
}

// The scanner splits host:80 inside braces and drops the tabs in a plain scalar.
// It is shown these noncharacters instead, one for one, so that columns hold.
const (
	colonMask = '\uFDD0'
	tabMask   = '\uFDD1'
)

// mask hides the colons and tabs that can only be part of a scalar or a comment.
func mask(text string) string {
	var out strings.Builder
	out.Grow(len(text) + len(text)/8)
	last, next := byte('\n'), 0 // the nearest byte before, and the index after, that is not blank
	for at := range len(text) {
		c := text[at]
		for next < len(text) && (next <= at || text[next] == ' ' || text[next] == '\t') {
			next++
		}
		switch {
		case c == ':' && !isAny(last, `"'`) && at+1 < len(text) && !isAny(text[at+1], " \t\n,[]{}"):
			out.WriteRune(colonMask)
		case c == '\t' && !isAny(last, "\n:-?,[]{}\"'") && next < len(text) && !isAny(text[next], "\n#:,[]{}"):
			out.WriteRune(tabMask)
		default:
			out.WriteByte(c)
		}
		if c != ' ' && c != '\t' {
			last = c
		}
	}
	return out.String()
}

func isAny(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

func unmask(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, string(colonMask), ":"), string(tabMask), "\t")
}
