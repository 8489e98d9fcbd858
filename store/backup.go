package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Backup writes a consistent copy of the store to a new SQLite file, while others
// go on writing. The copy is as encrypted as the store, and holds no key.
func (s *Store) Backup(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and a backup replaces nothing; choose a new name", path)
	}
	// Only a whole copy gets the name, so that a crash leaves nothing that passes for a backup.
	copied, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = copied.Cleanup() }() // a failure has its own error
	if s.Shared() {
		err = s.export(copied.Name())
	} else {
		_, err = s.readers.Exec(`VACUUM INTO $1`, copied.Name())
	}
	if err != nil {
		return err
	}
	if err := copied.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

// Restore makes a backup the store of a place that has none, and says where that
// is. It leaves nothing there unless the backup is whole and the key opens it.
func (p Place) Restore(backup string) (where string, err error) {
	s, err := newStore(p)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if !s.Shared() {
		return s.String(), p.restoreFile(backup)
	}
	if err := s.connectPostgres(); err != nil {
		return "", fmt.Errorf("cannot restore into %s: %w", s, err)
	}
	if err := s.checkVacant(s.readers); err != nil {
		return "", err
	}
	return s.String(), withVerified(backup, p.Dir, p.KeyFile, s.adopt)
}

func (p Place) restoreFile(backup string) error {
	target := filepath.Join(p.Dir, FileName)
	// SQLite would replay another store's log into the restored one.
	for _, name := range []string{target, target + "-wal"} {
		if _, err := os.Stat(name); err == nil {
			return fmt.Errorf("%s already holds a store, which a restore never replaces; "+
				"move %s* away, or restore into another TERRACE_HOME", p.Dir, target)
		}
	}
	return withVerified(backup, p.Dir, p.KeyFile, func(copied string) error {
		// Unlike a rename, a link fails if a store has appeared meanwhile.
		if err := os.Link(copied, target); err != nil {
			return err
		}
		return syncPath(p.Dir)
	})
}

// withVerified calls use with a copy of a backup, in dir, that has been checked and brought to the present format.
func withVerified(backup, dir, keyFile string, use func(copied string) error) (err error) {
	if _, err := readKeys(keyFile); err != nil {
		return fmt.Errorf("a backup needs the key of the store that it came from; copy it to %s, or name it with TERRACE_KEY_FILE: %w", keyFile, err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	trial, err := os.MkdirTemp(dir, "restore-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(trial)) }()
	copied := filepath.Join(trial, FileName)
	if err := copyFile(backup, copied); err != nil {
		return err
	}
	if err := verify(trial, keyFile); err != nil {
		return fmt.Errorf("cannot restore %s: %w", backup, err)
	}
	return use(copied)
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return errors.Join(err, in.Close())
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close(), in.Close())
}

func verify(dir, keyFile string) (err error) {
	db, err := connect(filepath.Join(dir, FileName), "")
	if err != nil {
		return err
	}
	verdict, err := all(db, column[string], `SELECT integrity_check FROM pragma_integrity_check, keyring`)
	if err = errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("it is not a terrace backup: %w", err)
	}
	if len(verdict) == 0 || verdict[0] != "ok" {
		return fmt.Errorf("it is damaged: %q", verdict)
	}
	s, err := newStore(Place{Dir: dir, KeyFile: keyFile})
	if err != nil {
		return err
	}
	return errors.Join(s.open(), s.Close())
}
