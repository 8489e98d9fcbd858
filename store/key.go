package store

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/crypto/chacha20poly1305"
)

// unlock finds the key. The sealed naming key doubles as the proof that a key
// is the right one; a store without it is new.
func (s *Store) unlock() error {
	proofs, err := all(s.readers, column[[]byte], selectProof)
	if err == nil && len(proofs) == 0 && !s.place.Existing {
		if err := s.Write((*Tx).makeProof); err != nil {
			return err
		}
		proofs, err = all(s.readers, column[[]byte], selectProof)
	}
	if err != nil {
		return err
	}
	if len(proofs) == 0 {
		return errNoStore
	}
	keys, err := readKeys(s.place.KeyFile)
	if errors.Is(err, os.ErrNotExist) {
		remedy := "put the key back"
		if s.Shared() {
			remedy = "copy the key there from the machine that made the store"
		}
		return fmt.Errorf("its key file %s is missing; %s, or name it with TERRACE_KEY_FILE", s.place.KeyFile, remedy)
	} else if err != nil {
		return err
	}
	if s.Shared() {
		s.postgres.proof = proofs[0]
	}
	for _, key := range keys {
		if s.cipher, err = newSealer(key); err != nil {
			return err
		}
		if s.namingKey, err = s.cipher.open(proofs[0]); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s is the wrong key for it; name the right one with TERRACE_KEY_FILE "+
		"(a rotation keeps the earlier key beside the new one, in a file that ends in .old)", s.place.KeyFile)
}

const selectProof = `SELECT sealed_key FROM keyring WHERE name = 'naming'`

// makeProof gives a new store its key, unless another process has just done so.
func (t *Tx) makeProof() error {
	if proofs, err := all(t.sql, column[[]byte], selectProof); err != nil || len(proofs) > 0 {
		return err
	}
	keys, err := readKeys(t.store.place.KeyFile)
	if errors.Is(err, os.ErrNotExist) {
		keys, err = createKey(t.store.place.KeyFile)
	}
	if err != nil {
		return err
	}
	cipher, err := newSealer(keys[0])
	if err != nil {
		return err
	}
	return t.exec(`INSERT INTO keyring VALUES ('naming', $1)`, cipher.seal(randomBytes(chacha20poly1305.KeySize)))
}

// createKey makes a key file, or reads the one that another new store has just made.
func createKey(path string) ([][]byte, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	turn := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	_ = turn.Lock() // NFS cannot lock a directory, which is no reason to go without a key
	defer turn.Close()
	if keys, err := readKeys(path); !errors.Is(err, os.ErrNotExist) {
		return keys, err
	}
	key := randomBytes(chacha20poly1305.KeySize)
	return [][]byte{key}, writeKeys(path, key)
}

// readKeys reads a key per line. There are two only if a rotation was cut short.
func readKeys(path string) ([][]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	malformed := fmt.Errorf("%s is not a key file, which holds 64 hexadecimal digits", path)
	var keys [][]byte
	for line := range strings.FieldsSeq(strings.TrimPrefix(string(text), "\ufeff")) {
		key, err := hex.DecodeString(line)
		if err != nil || len(key) != chacha20poly1305.KeySize {
			return nil, malformed
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, malformed
	}
	return keys, nil
}

func writeKeys(path string, keys ...[]byte) error {
	var text []byte
	for _, key := range keys {
		text = append(hex.AppendEncode(text, key), '\n')
	}
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return syncPath(dir)
}

// syncPath puts a file, or a directory's list of names, on disk.
func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
