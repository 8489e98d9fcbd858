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
		if broken || r == 0 || r == colonMask || r == blockMask {
			before := text[:at]
			column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
			return "", &Error{Pos{file, strings.Count(before, "\n") + 1, column + 1}, "this is not UTF-8 text", "save the file as UTF-8"}
		}
	}
	return text, nil
}
