// Package borrow serves secrets that live elsewhere, and keeps them out of the store.
//
// A record needs the values that a node was applied with. Where one holds a
// borrowed secret, the stored record has the secret's name in its place, and
// reading the record borrows the secret again.
package borrow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
)

// shortest keeps a secret such as "1" from being found inside every other.
const shortest = 4

// Lender reads one secret from where it lives.
type Lender func() (string, error)

// Secrets reads each secret at most once. It is safe for concurrent use.
type Secrets struct {
	lenders map[string]Lender
	// fingerprint tells two values apart without revealing either.
	fingerprint func(string) string
	// read holds the texts that have been borrowed, by name.
	read sync.Map
}

// New returns the secrets that lenders offer by name.
func New(lenders map[string]Lender, fingerprint func(string) string) *Secrets {
	s := &Secrets{lenders: map[string]Lender{}, fingerprint: fingerprint}
	for name, lender := range lenders {
		s.lenders[name] = sync.OnceValues(lender)
	}
	return s
}

// Offers reports whether a secret is one of these.
func (s *Secrets) Offers(name string) bool { return s.lenders[name] != nil }

// Get returns a secret, marked sensitive.
func (s *Secrets) Get(name string) (value.Value, error) {
	if !s.Offers(name) {
		return value.Null(), fmt.Errorf("secret %q came from a terrace.yaml; run this where that file declares it", name)
	}
	text, err := s.lenders[name]()
	if err != nil {
		return value.Null(), fmt.Errorf("secret %q: %w", name, err)
	}
	s.read.Store(name, text)
	return value.String(text).Sensitive(), nil
}

// In reports whether text holds a secret that has been borrowed.
func (s *Secrets) In(text string) bool { return s.withNames(text) != text }

func (s *Secrets) withNames(text string) string {
	var pairs []string
	for name, secret := range s.read.Range {
		if secret := secret.(string); secret == text || len(secret) >= shortest {
			pairs = append(pairs, secret, fmt.Sprintf("\x00borrowed %s %s\x00", s.fingerprint(secret), name))
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Remove returns a record's data with names in place of borrowed secrets.
func (s *Secrets) Remove(data json.RawMessage) (json.RawMessage, error) {
	if len(s.lenders) == 0 || len(data) == 0 {
		return data, nil
	}
	return editSensitive(data, s.withNames)
}

// Restore undoes [Secrets.Remove] with today's values, and reports whether any has changed since.
func (s *Secrets) Restore(data json.RawMessage) (_ json.RawMessage, rotated bool, err error) {
	if !bytes.Contains(data, []byte(`\u0000borrowed `)) {
		return data, false, nil
	}
	name := regexp.MustCompile("\x00borrowed (\\S+) ([^\x00]+)\x00")
	var failure error
	data, err = editSensitive(data, func(text string) string {
		return name.ReplaceAllStringFunc(text, func(found string) string {
			parts := name.FindStringSubmatch(found)
			secret, err := s.Get(parts[2])
			if err != nil {
				failure = err
			}
			rotated = rotated || s.fingerprint(secret.Text()) != parts[1]
			return secret.Text()
		})
	})
	if failure != nil {
		return nil, false, failure
	}
	return data, rotated, err
}

func editSensitive(data json.RawMessage, edit func(string) string) (json.RawMessage, error) {
	var record value.Value
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, err
	}
	return json.Marshal(record.Transform(func(part value.Value) value.Value {
		if part.IsSensitive() && part.Kind() == value.KindString && part.Text() != "" {
			return value.String(edit(part.Text())).Sensitive()
		}
		return part
	}))
}
