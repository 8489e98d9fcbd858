package store

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// escapeMark, a code point that Unicode leaves to programs, comes before the two
// hexadecimal digits of a byte that PostgreSQL's text cannot hold.
const escapeMark = "\uFDD0"

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.ContainsAny(text, "\x00"+escapeMark) {
		return text
	}
	var escaped []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError || strings.HasPrefix(text, escapeMark) {
			escaped, size = fmt.Appendf(escaped, "%s%02x", escapeMark, text[0]), 1
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return string(escaped)
}

func unescapeText(text string) string {
	if !strings.Contains(text, escapeMark) {
		return text
	}
	parts := strings.Split(text, escapeMark)
	plain := []byte(parts[0])
	for _, part := range parts[1:] {
		digits := part[:min(2, len(part))]
		code, _ := strconv.ParseUint(digits, 16, 8) // only escapeText writes the mark
		plain = append(append(plain, byte(code)), part[len(digits):]...)
	}
	return string(plain)
}
