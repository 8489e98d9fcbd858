// Package conceal finds known secrets in text.
//
// Marks on values do not survive a trip through Terraform or a script, so
// whatever comes back is searched for the secrets that went in.
package conceal

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/terrace/terrace/blueprint/value"
)

const (
	// A shorter secret is found only as a whole word, and not at all if it is a
	// number: masking every "1" would leave nothing readable.
	shortestFragment = 4
	// Output is logged by line, so each line of a secret is one too, unless it is
	// as short as a brace or an "end".
	shortestLine = 8
)

// Set is a growing set of secrets. It is safe for concurrent use.
type Set struct {
	mu      sync.RWMutex
	secrets map[string]bool
	// spellings holds what to look for, by its first bytes, so that a search does
	// not slow down as secrets are added.
	spellings map[string][]string
}

// New returns a set that knows the given secrets.
func New(secrets ...string) *Set {
	s := &Set{secrets: map[string]bool{}, spellings: map[string][]string{}}
	s.add(secrets)
	return s
}

// Secrets returns what the set knows.
func (s *Set) Secrets() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.secrets))
}

// Len counts the secrets.
func (s *Set) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.secrets)
}

func (s *Set) add(secrets []string) {
	if len(secrets) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if s.secrets[secret] {
			continue
		}
		s.secrets[secret] = true
		for _, spelling := range spellings(secret) {
			start := spelling[:min(len(spelling), shortestFragment)]
			s.spellings[start] = append(s.spellings[start], spelling)
		}
	}
}

// spellings returns the forms in which a secret commonly comes back.
func spellings(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < shortestFragment {
		if strings.ContainsFunc(trimmed, unicode.IsLetter) {
			return []string{trimmed}
		}
		return nil
	}
	quoted := value.String(trimmed).JSON()
	escaped := string(quoted[1 : len(quoted)-1])
	forms := append(withinBase64(trimmed),
		trimmed,
		escaped,
		strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(escaped), // Terraform's jsonencode
		asciiOnly(escaped), // Python's json.dumps
		url.QueryEscape(trimmed),
		strings.ReplaceAll(url.QueryEscape(trimmed), "+", "%20"),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	)
	for line := range strings.Lines(trimmed) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine {
			forms = append(forms, line)
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// withinBase64 returns how a secret reads in the encoding of a longer text, such as
// a login or a file: for each alignment, the digits that depend on the secret alone.
func withinBase64(secret string) (forms []string) {
	if len(secret) < shortestLine {
		return nil
	}
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), secret...))
		forms = append(forms, encoded[(8*offset+5)/6:8*(offset+len(secret))/6])
	}
	return forms
}

func asciiOnly(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// Text returns text with every secret masked.
func (s *Set) Text(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.spellings) == 0 {
		return text
	}
	var out strings.Builder
	done := 0 // text[:done] is written or masked
	for at := range len(text) {
		length := s.longestAt(text, at)
		if length == 0 {
			continue
		}
		if at >= done {
			out.WriteString(text[done:at])
			out.WriteString(value.Mask)
		}
		done = max(done, at+length)
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func (s *Set) longestAt(text string, at int) (longest int) {
	rest := text[at:]
	if len(rest) >= shortestFragment {
		for _, spelling := range s.spellings[rest[:shortestFragment]] {
			if strings.HasPrefix(rest, spelling) {
				longest = max(longest, len(spelling))
			}
		}
	}
	if before, _ := utf8.DecodeLastRuneInString(text[:at]); longest > 0 || inWord(before) {
		return longest
	}
	for length := 1; length < shortestFragment && length <= len(rest); length++ {
		if after, _ := utf8.DecodeRuneInString(rest[length:]); !inWord(after) && s.spellings[rest[:length]] != nil {
			longest = length
		}
	}
	return longest
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Value learns the sensitive parts of v, and returns v with every part that
// holds a known secret marked.
func (s *Set) Value(v value.Value) value.Value {
	s.add(v.SensitiveTexts())
	if s.Len() == 0 {
		return v
	}
	holdsSecret := func(text string) bool { return s.Text(text) != text }
	return v.Transform(func(part value.Value) value.Value {
		switch {
		case part.IsSensitive():
			return part
		case part.Kind() == value.KindString:
			return part.SensitiveIf(holdsSecret(part.Text()))
		case part.IsNumber():
			return part.SensitiveIf(s.Text(part.Text()) == value.Mask)
		}
		return part
	})
}

// Masked returns v fit to be shown: marked parts and known secrets are masked, in keys too.
func (s *Set) Masked(v value.Value) value.Value {
	v = s.Value(v).Masked()
	if s.Len() == 0 {
		return v
	}
	return v.Transform(func(part value.Value) value.Value {
		if part.Kind() != value.KindMap {
			return part
		}
		var entries []value.Entry
		for key, item := range part.Entries() {
			entries = append(entries, value.Entry{Key: s.Text(key), Value: item})
		}
		return value.Map(entries...)
	})
}
