package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func filledAndClosed(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	s := openIn(t, dir)
	fillEveryTable(t, s)
	must(t, s.Close())
	return dir
}

func TestBadKeyIsNeverAFreshStart(t *testing.T) {
	dir := filledAndClosed(t)
	key := read(t, keyIn(dir))
	for content, reason := range map[string]string{"": "not a key file", "abcd": "not a key file", strings.Repeat("0", 64): "wrong key"} {
		must(t, os.WriteFile(keyIn(dir), []byte(content), 0o600))
		_, err := placeIn(t, dir).Open()
		refused(t, err, reason)
		if string(read(t, keyIn(dir))) != content {
			t.Error("the key file was replaced")
		}
	}
	must(t, os.Remove(keyIn(dir)))
	for range 2 {
		_, err := placeIn(t, dir).Open()
		refused(t, err, "is missing")
	}

	asEdited := "\ufeff " + strings.ToUpper(strings.TrimSpace(string(key))) + "\r\n\r\n"
	must(t, os.WriteFile(keyIn(dir), []byte(asEdited), 0o600))
	checkFilled(t, openIn(t, dir))
}

func TestNewStoresAgreeOnASharedKey(t *testing.T) {
	key := filepath.Join(t.TempDir(), "keys", "key")
	keys := make([][][]byte, 8)
	var group sync.WaitGroup
	for at := range keys {
		group.Go(func() { keys[at], _ = createKey(key) })
	}
	group.Wait()
	stored, err := readKeys(key)
	must(t, err)
	for _, got := range keys {
		if !slices.EqualFunc(got, stored, bytes.Equal) {
			t.Fatal("a store would be sealed with a key that is in no file")
		}
	}
}

func TestRotationLeavesNothingUnderTheOldKey(t *testing.T) {
	dir, vault := filledAndClosed(t), t.TempDir()
	must(t, errors.Join(os.Rename(keyIn(dir), keyIn(vault)), os.Symlink(keyIn(vault), keyIn(dir))))
	s, old := openIn(t, dir), read(t, keyIn(vault))
	sealedState, err := all(s.readers, column[[]byte], `SELECT sealed_data FROM states`)
	must(t, err)

	other := openIn(t, dir)
	_, err = s.RotateKey()
	refused(t, err, "another terrace process")
	must(t, other.Close())

	retired, err := s.RotateKey()
	must(t, err)
	checkFilled(t, s)
	if !bytes.Equal(read(t, retired), old) || bytes.Contains(read(t, keyIn(vault)), old) {
		t.Error("the old key must move from the linked file to the retired one")
	}
	for _, name := range []string{FileName, FileName + "-wal"} {
		if !s.Shared() && bytes.Contains(read(t, filepath.Join(dir, name)), sealedState[0]) {
			t.Errorf("%s still holds a value that the old key opens", name)
		}
	}
	_, err = withKey(placeIn(t, dir), retired).Open()
	refused(t, err, "wrong key")
	checkFilled(t, openIn(t, dir))
}

func TestRotationThatIsCutShortLeavesAStoreThatOpens(t *testing.T) {
	dir := filledAndClosed(t)
	s := openIn(t, dir)
	_, err := s.writer.Exec(either(`CREATE TEMP TRIGGER crash BEFORE UPDATE ON secrets BEGIN SELECT raise(ABORT, 'cut short'); END`,
		`ALTER TABLE secrets ADD CONSTRAINT "cut short" CHECK (FALSE) NOT VALID`))
	must(t, err)
	_, err = s.RotateKey()
	refused(t, err, "cut short")
	_, err = s.writer.Exec(either(`DROP TRIGGER crash`, `ALTER TABLE secrets DROP CONSTRAINT "cut short"`))
	must(t, errors.Join(err, s.Close()))

	s = openIn(t, dir)
	checkFilled(t, s)
	retired, err := s.RotateKey()
	must(t, errors.Join(err, s.Close()))

	// This is the key file between the commit and its last rewriting.
	must(t, os.WriteFile(keyIn(dir), append(read(t, retired), read(t, keyIn(dir))...), 0o600))
	checkFilled(t, openIn(t, dir))
}
