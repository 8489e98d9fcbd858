package store

import (
	"crypto/cipher"
	"crypto/rand"
	"database/sql/driver"
	"encoding/json"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"
)

var errUnsealable = errors.New("a stored value does not decrypt: the store is damaged")

// sealer encrypts with XChaCha20-Poly1305, whose nonces are long enough to be random.
type sealer struct{ aead cipher.AEAD }

func newSealer(key []byte) (sealer, error) {
	aead, err := chacha20poly1305.NewX(key)
	return sealer{aead}, err
}

func randomBytes(count int) []byte {
	data := make([]byte, count)
	_, _ = rand.Read(data) // documented never to fail
	return data
}

func (s sealer) seal(plain []byte) []byte {
	nonce := randomBytes(s.aead.NonceSize())
	return s.aead.Seal(nonce, nonce, plain, nil)
}

func (s sealer) open(sealed []byte) ([]byte, error) {
	size := s.aead.NonceSize()
	if len(sealed) < size {
		return nil, errUnsealable
	}
	plain, err := s.aead.Open(nil, sealed[:size], sealed[size:], nil)
	if err != nil {
		return nil, errUnsealable
	}
	return plain, nil
}

// sealedColumn is both an argument and a scan target for a sealed column.
// Bytes are kept as they are, and anything else as JSON.
type sealedColumn[T any] struct {
	cipher sealer
	plain  *T
}

func sealed[T any](s *Store, plain *T) sealedColumn[T] { return sealedColumn[T]{s.cipher, plain} }

func (c sealedColumn[T]) Value() (driver.Value, error) {
	if raw, ok := any(c.plain).(*[]byte); ok {
		return c.cipher.seal(*raw), nil
	}
	data, err := json.Marshal(c.plain)
	return c.cipher.seal(data), err
}

func (c sealedColumn[T]) Scan(cell any) error {
	if cell == nil {
		return nil
	}
	data, _ := cell.([]byte)
	data, err := c.cipher.open(data)
	if err != nil {
		return err
	}
	if raw, ok := any(c.plain).(*[]byte); ok {
		*raw = data
		return nil
	}
	return json.Unmarshal(data, c.plain)
}
