package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/terrace/terrace/store/pgtest"
)

// elsewhere is the same store as another machine sees it, with a home of its own.
func elsewhere(t *testing.T, place Place) Place {
	place.Dir = t.TempDir()
	return place
}

func TestTextIsKeptAndSortedByItsBytes(t *testing.T) {
	s := openIn(t, t.TempDir())
	keys := []string{"B", "_", "a", "a\x00b", "z", "é"}
	for _, key := range append(keys, awkward) {
		must(t, s.Write(func(tx *Tx) error { return tx.PutSecret(Secret{Key: key}) }))
	}
	got, err := s.Secret(awkward)
	if must(t, err); got.Key != awkward {
		t.Errorf("got %q", got.Key)
	}
	if _, err := s.Secret("\xff\x00"); !IsNotFound(err) {
		t.Errorf("got %v", err)
	}
	listed, err := all(s.readers, column[string], `SELECT key FROM secrets WHERE key <> $1 ORDER BY key`, awkward)
	if must(t, err); !slices.Equal(listed, keys) {
		t.Errorf("got %q", listed)
	}
}

func TestNoColumnSortsByTheDatabasesLanguage(t *testing.T) {
	onlyOnPostgres(t)
	collations, err := all(openIn(t, t.TempDir()).readers, column[string], `
		SELECT DISTINCT coalesce(collation_name, column_name) FROM information_schema.columns
		WHERE table_schema = current_schema() AND data_type = 'text' AND NOT starts_with(table_name, 'store_')`)
	if must(t, err); !slices.Equal(collations, []string{"C"}) {
		t.Errorf("got %v", collations)
	}
}

func TestBackupMovesEveryRowInEveryDirection(t *testing.T) {
	onlyOnPostgres(t)
	dir := t.TempDir()
	first := openAt(t, Place{Dir: dir, KeyFile: keyIn(dir)})
	fillEveryTable(t, first)
	addState := func(tx *Tx) error { return tx.AddState(StateVersion{InstanceID: "j"}, make([]byte, batchBytes/3)) }
	must(t, first.Write(func(tx *Tx) error {
		return errors.Join(tx.AddEvents("x", make([]Event, 700)), addState(tx), addState(tx), addState(tx), addState(tx), tx.DeleteState(5))
	}))
	_, tables := schema(t)
	tables = slices.DeleteFunc(tables, ofLivingProcesses)
	s := first
	for _, place := range []Place{placeIn(t, t.TempDir()), placeIn(t, t.TempDir()), {Dir: t.TempDir()}} {
		backup := filepath.Join(t.TempDir(), "backup")
		place.KeyFile = keyIn(dir)
		must(t, errors.Join(s.Backup(backup), restore(backup, place)))
		s = openAt(t, place)
		for _, table := range tables {
			if !reflect.DeepEqual(rowsOf(t, s, table), rowsOf(t, first, table)) {
				t.Errorf("the table %s differs in %s", table, s)
			}
		}
		must(t, s.Backup(backup+"2"))
		next := withKey(placeIn(t, t.TempDir()), keyIn(dir))
		must(t, restore(backup+"2", next))
		expectNextState(t, openAt(t, next), 6)
	}
	expectNextState(t, s, 6)
}

func TestBackupHoldsNoJob(t *testing.T) {
	onlyOnPostgres(t)
	dir := t.TempDir()
	s := openIn(t, dir)
	_, err := s.AddJob(Job{ID: "j", Owner: "owner"}, func(*sql.Tx) (int64, error) { return 1, nil })
	must(t, errors.Join(err, s.TakeJob("j", "worker", nil), s.SendMessage("j", "owner", []byte("a borrowed secret"))))
	backup, place := filepath.Join(t.TempDir(), "backup"), Place{Dir: t.TempDir(), KeyFile: keyIn(dir)}
	must(t, errors.Join(s.Backup(backup), restore(backup, place)))
	restored := openAt(t, place)
	for _, table := range []string{"jobs", "job_messages"} {
		if len(rowsOf(t, s, table)) == 0 || len(rowsOf(t, restored, table)) > 0 {
			t.Errorf("the rows of %s did not stay behind", table)
		}
	}
}

func expectNextState(t *testing.T, s *Store, id int64) {
	t.Helper()
	must(t, s.Write(func(tx *Tx) error { return tx.AddState(StateVersion{}, nil) }))
	versions, err := s.StateVersions("")
	if must(t, err); versions[len(versions)-1].ID != id {
		t.Errorf("the next id in %s is %d, want %d", s, versions[len(versions)-1].ID, id)
	}
}

func TestBadSetUpIsNamedWithoutThePassword(t *testing.T) {
	onlyOnPostgres(t)
	must(t, server.Exec(`CREATE DATABASE western TEMPLATE template0 ENCODING 'LATIN1'`))
	good, at := server.URL(), pgtest.Host+":"+server.Port
	for url, reason := range map[string]string{
		"hunter2":                                           "is not a URL like",
		"mysql://me:hunter2@" + at + "/db":                  "is not a URL like",
		"postgres://me:hunter2%zz@" + at + "/db":            "is not a URL like",
		"postgres://me:1/hunter2@" + at + "/db":             "is not a URL like",
		"postgres://me:1?hunter2@" + at + "/db":             "is not a URL like",
		"postgres://me:1#hunter2@" + at + "/db":             "is not a URL like",
		"postgres://me:hunter2@" + at + "/db?sslmode=x":     "sslmode is invalid",
		"postgres://me:hunter2@" + at + "/db?lease=9":       "the lease",
		"postgres://postgres:hunter2@" + at:                 "password authentication failed",
		"postgres://" + at + "/db?password=hunter2":         "password authentication failed",
		good + "&search_path=missing":                       "names no schema that exists",
		good + "&colour=red":                                `parameter "colour"`,
		strings.Replace(good, "/postgres?", "/none?", 1):    `database "none" does not exist`,
		strings.Replace(good, "/postgres?", "/western?", 1): "encoding is LATIN1",
	} {
		dir := t.TempDir()
		_, err := Place{Dir: dir, KeyFile: keyIn(dir), URL: url}.Open()
		refused(t, err, reason)
		if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("the password is in %q", err)
		}
		if _, err := os.Stat(keyIn(dir)); err == nil {
			t.Errorf("%s made a key", url)
		}
	}
}

func TestExistingStoreIsNeverMadeOrMigrated(t *testing.T) {
	place := placeIn(t, t.TempDir())
	existing := place
	existing.Existing = true
	_, err := existing.Open()
	refused(t, err, "there is none yet")
	s := openAt(t, place)
	newer := fstest.MapFS{"migrations/999.sql": {Data: []byte(`CREATE TABLE later (a INTEGER);`)}}
	for _, name := range migrationNames(migrations) {
		newer[name] = new(fstest.MapFile)
	}
	refused(t, openAt(t, existing).migrate(newer), fmt.Sprintf("its format is version %d, and this terrace needs %d", len(newer)-1, len(newer)))
	if s.Shared() {
		refused(t, openAt(t, elsewhere(t, place)).migrate(newer), "an older terrace is using the store")
		_, err = s.writer.Exec(`UPDATE store_format SET version = version + 1`)
		must(t, err)
		refused(t, s.Write(func(*Tx) error { return nil }), "another key or format")
	}
}

func TestFirstOpensOnManyMachinesMakeOneKey(t *testing.T) {
	onlyOnPostgres(t)
	url, results := placeIn(t, t.TempDir()).URL, make(chan error)
	for range 4 {
		dir := t.TempDir()
		go func() {
			s, err := Place{Dir: dir, KeyFile: keyIn(dir), URL: url}.Open()
			if err == nil {
				err = s.Close()
			}
			results <- err
		}()
	}
	failures := slices.DeleteFunc([]error{<-results, <-results, <-results, <-results}, func(err error) bool { return err == nil })
	if len(failures) != 3 {
		t.Fatalf("got %v", failures)
	}
	for _, err := range failures {
		refused(t, err, "is missing; copy the key there from the machine that made the store")
	}
}

func TestWriteIsMadeOnceWhereverTheConnectionBreaks(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	wire := tap(t, &place)
	s := openAt(t, place)
	for at, cut := range []cut{
		{before: "begin"}, {before: "commit"}, {after: "commit"},
	} {
		wire.cutAt(cut)
		var revision Revision
		must(t, s.Write(func(tx *Tx) error {
			if revision.ID != 0 {
				t.Error("the id of a row that was rolled back is still there")
			}
			return tx.AddRevision(&revision)
		}))
		ids, err := all(s.readers, column[int64], `SELECT id FROM revisions ORDER BY id`)
		if must(t, err); len(ids) != at+1 || ids[at] != revision.ID || !wire.wasCut() {
			t.Fatalf("%+v left the rows %v, and the id %d", cut, ids, revision.ID)
		}
	}
}

func TestWriteAndReadOutlastACrash(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	attempts, restarted := 0, make(chan error, 1)
	must(t, s.Write(func(tx *Tx) error {
		must(t, tx.AddState(StateVersion{}, nil))
		if attempts++; attempts == 1 {
			server.Crash()
			go func() { restarted <- server.Start() }()
			if _, err := s.Secret("none"); !IsNotFound(err) {
				t.Errorf("got %v", err)
			}
		}
		return tx.AddState(StateVersion{}, nil)
	}))
	versions, err := s.StateVersions("")
	if must(t, errors.Join(err, <-restarted)); len(versions) != 2 || attempts != 2 {
		t.Errorf("%d attempts made %d rows", attempts, len(versions))
	}
}

// awaitWaiter returns when some transaction waits for an advisory lock.
func awaitWaiter(t *testing.T, s *Store) {
	t.Helper()
	await(t, func() bool {
		waiting, err := all(s.readers, column[int], `SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted`)
		must(t, err)
		return len(waiting) > 0
	})
}

func await(t *testing.T, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}

func TestScopesOverlapButOneExecutionsEventsDoNot(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	fill(t, s)
	addEvent := func(tx *Tx) error { return tx.AddEvents("x", []Event{{}}) }
	nothing := func(*Tx) error { return nil }
	for _, kept := range []struct {
		scope  string
		change func(*Tx) error
	}{{"other", addEvent}, {"mine", nothing}, {"", nothing}} {
		second := make(chan error, 1)
		must(t, s.WriteTo("mine", func(tx *Tx) error {
			must(t, errors.Join(addEvent(tx), s.WriteTo("other", nothing)))
			go func() { second <- s.WriteTo(kept.scope, kept.change) }()
			awaitWaiter(t, s)
			return nil
		}))
		must(t, <-second)
	}
}

func TestDeadlockIsTriedAgain(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	began, results := make(chan bool, 4), make(chan error)
	both, release := context.WithCancel(t.Context())
	for at := range 2 {
		go func() {
			results <- s.WriteTo(fmt.Sprint(at), func(tx *Tx) error {
				if err := tx.PutSecret(Secret{Key: fmt.Sprint(at)}); err != nil {
					return err
				}
				began <- true
				<-both.Done()
				return tx.PutSecret(Secret{Key: fmt.Sprint(1 - at)})
			})
		}()
	}
	_, _ = <-began, <-began
	release()
	if must(t, errors.Join(<-results, <-results)); len(began) != 1 {
		t.Errorf("%d ran again", len(began))
	}
}

func TestListenerHearsWhatIsCommittedAndComesBack(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	heard := make(chan string, 8)
	go func() {
		defer close(heard)
		s.Listen(ctx, "news", func(payload string) { heard <- payload })
	}()
	got := []string{<-heard}
	server.Stop()
	must(t, server.Start())
	got = append(got, <-heard)
	refused(t, s.Write(func(tx *Tx) error { return errors.Join(tx.Notify("news", "undone"), errors.New("no")) }), "no")
	must(t, s.Write(func(tx *Tx) error { return tx.Notify("news", "done") }))
	got = append(got, <-heard)
	cancel()
	if _, more := <-heard; more || !slices.Equal(got, []string{"", "", "done"}) {
		t.Errorf("heard %q", got)
	}
}

func TestLongLabelIsKeptAndFound(t *testing.T) {
	s := openIn(t, t.TempDir())
	fill(t, s)
	long := fmt.Sprintf("%x", randomBytes(5000))
	must(t, s.Write(func(tx *Tx) error { return tx.SetLabels("d", []Label{{Key: long, Value: long}}) }))
	for text, want := range map[string]int{long: 1, long + "0": 0} {
		if found, err := s.Labelled(long, text); err != nil || len(found) != want {
			t.Errorf("got %v, %v", found, err)
		}
	}
}

func TestOutageWithoutEndFailsWrites(t *testing.T) {
	onlyOnPostgres(t)
	place := placeIn(t, t.TempDir())
	wire := tap(t, &place)
	s := openAt(t, place)
	wire.down.Store(true)
	s.postgres.session.quit()
	s.postgres.session.kept.Wait()
	s.postgres.downSince.Store(new(time.Now().Add(-time.Minute)))
	write := func(tx *Tx) error { return tx.PutSecret(Secret{Key: "s"}) }
	err := s.Write(write)
	if _, ok := errors.AsType[*WriteError](err); !ok {
		t.Errorf("got %v", err)
	}
	refused(t, err, "the database cannot be reached")
	wire.down.Store(false)
	must(t, s.Write(write))
}
