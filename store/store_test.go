package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

func TestWritersOfANewStoreLoseNoUpdate(t *testing.T) {
	const writers, rounds = 8, 25
	dir := t.TempDir()
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			s, err := placeIn(t, dir).Open()
			if err != nil {
				t.Error(err)
				return
			}
			for range rounds {
				err = errors.Join(err, s.Write(func(tx *Tx) error {
					counts, err := all(tx.sql, s.scanSecret, selectSecrets)
					count := 0
					if len(counts) > 0 {
						count, _ = counts[0].Value.AsInt()
					}
					return errors.Join(err, tx.PutSecret(Secret{Key: "count", Value: value.Int(count + 1)}))
				}))
			}
			if err = errors.Join(err, s.Close()); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	count, err := openIn(t, dir).Secret("count")
	must(t, err)
	if got := count.Value.Text(); got != fmt.Sprint(writers*rounds) {
		t.Errorf("counted to %s", got)
	}
}

func TestFilesArePrivateAndHoldNoValue(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a home?#%")
	s := openIn(t, dir)
	fillEveryTable(t, s)
	checkFilled(t, s)
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		if !info.IsDir() && bytes.Contains(read(t, path), []byte(private)) {
			t.Errorf("%s holds a value in clear", path)
		}
		return nil
	}))
}

func TestDamagedValueIsAnError(t *testing.T) {
	s := openIn(t, t.TempDir())
	fillEveryTable(t, s)
	must(t, s.Write(func(tx *Tx) error { return tx.exec(`UPDATE states SET sealed_data = substr(sealed_data, 2)`) }))
	if _, err := s.NewestState("i"); !errors.Is(err, errUnsealable) {
		t.Errorf("a damaged state must not read as no state, got %v", err)
	}
}

func TestFullDiskFailsTheWholeWriteAndPasses(t *testing.T) {
	onlyOnSQLite(t)
	s := openIn(t, t.TempDir())
	write := func(tx *Tx) error {
		return errors.Join(tx.PutSecret(Secret{Key: "s"}), tx.AddState(StateVersion{InstanceID: "i"}, make([]byte, 1<<20)))
	}
	_, err := s.writer.Exec(`PRAGMA max_page_count = 100`)
	must(t, err)
	err = s.Write(write)
	if _, ok := errors.AsType[*WriteError](err); !ok {
		t.Fatalf("got %v", err)
	}
	refused(t, err, "disk is full")
	if _, err := s.Secret("s"); !IsNotFound(err) {
		t.Errorf("half of the write was kept: %v", err)
	}
	_, err = s.writer.Exec(`PRAGMA max_page_count = 10000`)
	must(t, errors.Join(err, s.Write(write)))
}

func TestMigrationHappensWhollyOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	s := openIn(t, dir)
	fillEveryTable(t, s)
	released, err := fs.Glob(migrations, "migrations/*.sql")
	must(t, err)
	scripts := fstest.MapFS{
		"migrations/998.sql": {Data: []byte(`CREATE TABLE first (a INTEGER);`)},
		"migrations/999.sql": {Data: []byte(`CREATE TABLE second (a INTEGER); DELETE FROM states; SELECT mistake;`)},
	}
	for _, name := range released {
		scripts[name] = &fstest.MapFile{Data: []byte("never run again")}
	}
	refused(t, s.migrate(scripts), fmt.Sprint("migrating to version ", len(released)+2))
	checkFilled(t, s)

	// Neither table could be made if the first step ran again, or the second had left its own.
	scripts["migrations/999.sql"].Data = []byte(`CREATE TABLE second (a INTEGER); INSERT INTO first VALUES (1);`)
	must(t, s.migrate(scripts))
}

func TestNewerStoreIsRefusedAndUntouched(t *testing.T) {
	dir := t.TempDir()
	s := openIn(t, dir)
	fillEveryTable(t, s)
	_, err := s.writer.Exec(either(`PRAGMA user_version = 1000`, `UPDATE store_format SET version = 1000`))
	must(t, errors.Join(err, s.Close()))
	before, _ := os.ReadFile(filepath.Join(dir, FileName)) // PostgreSQL has none
	_, err = placeIn(t, dir).Open()
	refused(t, err, "its format is version 1000")
	if after, _ := os.ReadFile(filepath.Join(dir, FileName)); !bytes.Equal(before, after) {
		t.Error("the store has changed")
	}
}

func TestCancelOnlyRisesAndAnEndStands(t *testing.T) {
	s := openIn(t, t.TempDir())
	fillEveryTable(t, s)
	x := Execution{ID: "y", DeploymentID: "d"}
	cancel := func(level Status) func(*Tx) error {
		return func(tx *Tx) error { return tx.CancelExecution(x.ID, level) }
	}
	end := func(status Status) func(*Tx) error {
		return func(tx *Tx) error { return tx.EndExecution(x.ID, status, "") }
	}
	start := func(tx *Tx) error { return tx.StartExecution(x) }
	for at, step := range []struct {
		change func(*Tx) error
		want   Status
	}{
		{func(tx *Tx) error { return tx.AddExecution(x) }, Queued},
		{cancel(ForceCancelling), ForceCancelling},
		{start, ForceCancelling},
		{cancel(Cancelling), ForceCancelling},
		{cancel(KillCancelling), KillCancelling},
		{end(Cancelled), Cancelled},
		{end(Failed), Cancelled},
		{cancel(KillCancelling), Cancelled},
		{start, Started},
	} {
		must(t, s.Write(step.change))
		if got, err := s.ExecutionStatus(x.ID); got != step.want {
			t.Fatalf("step %d gives %s (%v), want %s", at, got, err, step.want)
		}
	}
}

func TestStatesOutliveEveryDeletion(t *testing.T) {
	s := openIn(t, t.TempDir())
	fill(t, s)
	must(t, s.Write(func(tx *Tx) error {
		must(t, errors.Join(tx.DeleteInstance("i"), tx.DeleteDeployment("d")))
		_, executionsErr := tx.DeleteExecutions(time.Now().Add(time.Hour))
		_, revisionsErr := tx.DeleteUnusedRevisions()
		_, blobsErr := tx.DeleteBlobsExcept(nil)
		return errors.Join(executionsErr, revisionsErr, blobsErr)
	}))
	must(t, s.Compact())
	var kept []string
	for column, cells := range unsealAll(t, s) {
		if len(cells) > 0 {
			kept = append(kept, column)
		}
	}
	if slices.Sort(kept); !slices.Equal(kept, []string{"keyring.sealed_key", "secrets.sealed_value", "states.sealed_data"}) {
		t.Errorf("kept %v", kept)
	}
}

func TestBackupIsConsistentWhileOthersWrite(t *testing.T) {
	dir := t.TempDir()
	s, other := openIn(t, dir), openIn(t, dir)
	fillEveryTable(t, s)
	quit := make(chan struct{})
	var writing sync.WaitGroup
	defer writing.Wait()
	defer close(quit)
	writePair := func(tx *Tx) error {
		return errors.Join(tx.AddState(StateVersion{DeploymentID: "d"}, make([]byte, 5000)), tx.AddEvents("x", []Event{{}}))
	}
	writing.Go(func() {
		for {
			select {
			case <-quit:
				return
			default:
				if err := other.Write(writePair); err != nil {
					t.Error(err)
				}
			}
		}
	})
	for range 4 {
		home, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup")
		must(t, errors.Join(s.Backup(backup), os.Link(keyIn(dir), keyIn(home)), restore(backup, placeIn(t, home))))
		restored := openIn(t, home)
		checkFilled(t, restored, "job_messages.sealed_body")
		if cells := unsealAll(t, restored); len(cells["states.sealed_data"]) != len(cells["events.sealed_message"]) {
			t.Error("the backup holds half a transaction")
		}
	}
}

func TestBadRestoreLeavesNoStore(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	s, backup := openIn(t, dir), filepath.Join(dir, "backup")
	fillEveryTable(t, s)
	must(t, s.Backup(backup))
	refused(t, s.Backup(backup), "a backup replaces nothing")
	whole := read(t, backup)
	for _, content := range [][]byte{nil, []byte("some text"), whole[:len(whole)/2]} {
		must(t, os.WriteFile(backup+".bad", content, 0o600))
		refused(t, restore(backup+".bad", withKey(placeIn(t, home), keyIn(dir))), "cannot restore")
	}
	refused(t, restore(backup, placeIn(t, home)), "needs the key")
	refused(t, restore(backup, withKey(placeIn(t, home), openIn(t, t.TempDir()).place.KeyFile)), "wrong key")
	refused(t, restore(backup, placeIn(t, dir)), "already holds a store")
	if left, _ := os.ReadDir(home); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	if s.Shared() {
		must(t, restore(backup, withKey(placeIn(t, home), keyIn(dir))))
	} else {
		must(t, os.WriteFile(filepath.Join(home, FileName+"-wal"), read(t, filepath.Join(dir, FileName+"-wal")), 0o600))
	}
	refused(t, restore(backup, withKey(placeIn(t, home), keyIn(dir))), "already holds a store")
}

// SQLite and its driver both pass over a setting that they do not know.
func TestSQLiteTakesTheSettingsThatMakeAWriteLast(t *testing.T) {
	onlyOnSQLite(t)
	s := openIn(t, t.TempDir())
	for name, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "fullfsync": "1", "foreign_keys": "1", "busy_timeout": "60000"} {
		got, err := one(s.writer, nil, column[string], `PRAGMA `+name)
		must(t, err)
		if got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}
