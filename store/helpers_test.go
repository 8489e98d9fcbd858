package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/store/pgtest"
)

// server is nil while the tests run on SQLite.
var server *pgtest.Server

// TestMain runs every test on SQLite, and then again on PostgreSQL.
func TestMain(m *testing.M) {
	code := m.Run()
	dir, err := os.MkdirTemp("", "terrace-store-")
	if err == nil {
		server, err = pgtest.Start(dir)
	}
	if err == nil {
		fmt.Println("on PostgreSQL:")
		code = max(code, m.Run())
		server.Stop()
	}
	if err = errors.Join(err, os.RemoveAll(dir), goleak.Find()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func onlyOnSQLite(t *testing.T) {
	if server != nil {
		t.Skip("this ran on SQLite")
	}
}

func onlyOnPostgres(t *testing.T) {
	if server == nil {
		t.Skip("this runs on PostgreSQL")
	}
}

// urls holds, by home, the schema that stands in for its file.
var urls sync.Map

func placeIn(t *testing.T, dir string) Place {
	t.Helper()
	place := Place{Dir: dir, KeyFile: keyIn(dir)}
	if server != nil {
		url, err := server.NewURL()
		must(t, err)
		first, _ := urls.LoadOrStore(dir, url)
		place.URL = first.(string)
	}
	return place
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got %v, want an error with %q", err, reason)
	}
}

func keyIn(dir string) string { return filepath.Join(dir, "key") }

func openIn(t *testing.T, dir string) *Store {
	t.Helper()
	return openAt(t, placeIn(t, dir))
}

func openAt(t *testing.T, place Place) *Store {
	t.Helper()
	s, err := place.Open()
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

const private = "correct horse battery staple"

// fill puts private into every sealed column.
func fill(t *testing.T, s *Store) {
	t.Helper()
	text, quoted := value.String(private), []byte(`"`+private+`"`)
	must(t, s.PutBlobs([]string{private}, func(string) ([]byte, error) { return quoted, nil }))
	must(t, s.Write(func(tx *Tx) error {
		revision := Revision{Imports: Imports{Files: map[string][]byte{private: quoted}}}
		must(t, tx.AddRevision(&revision))
		definition := Definition{RevisionID: revision.ID, Inputs: text}
		must(t, tx.AddDefinition(&definition))
		must(t, tx.PutDeployment(Deployment{ID: "d", DefinitionID: definition.ID}))
		must(t, tx.SetConcealed("d", []string{private}))
		must(t, tx.AddHidden("d", []string{private}))
		must(t, tx.PutInstance(Instance{ID: "i", DeploymentID: "d", Applied: quoted, Runtime: text, System: text}))
		must(t, tx.SetRecord("i", Record{Data: quoted}))
		must(t, tx.ClaimStateLocation("i", private))
		must(t, tx.AddState(StateVersion{DeploymentID: "d", InstanceID: "i"}, quoted))
		must(t, tx.AddExecution(Execution{ID: "x", DeploymentID: "d", Request: quoted}))
		must(t, tx.AddEvents("x", []Event{{Message: private}}))
		must(t, tx.EndExecution("x", Failed, private))
		return tx.PutSecret(Secret{Key: "s", Value: text})
	}))
}

// checkFilled decrypts every sealed column that the schema has, so fill cannot miss a new one.
func checkFilled(t *testing.T, s *Store, except ...string) {
	t.Helper()
	for column, cells := range unsealAll(t, s) {
		if column != "keyring.sealed_key" && !slices.Contains(except, column) && !bytes.Contains(bytes.Join(cells, nil), []byte(private)) {
			t.Errorf("%s has lost its value", column)
		}
	}
	_, err := s.Blob(private)
	must(t, err)
}

func unsealAll(t *testing.T, s *Store) map[string][][]byte {
	t.Helper()
	names, err := s.sealedColumns(s.readers)
	must(t, err)
	cells := map[string][][]byte{}
	for _, name := range names {
		table, field, _ := strings.Cut(name, ".")
		cells[name], err = all(s.readers, s.scanSealedBytes, "SELECT "+field+" FROM "+table)
		must(t, err)
	}
	return cells
}

func restore(backup string, place Place) error {
	_, err := place.Restore(backup)
	return err
}

func withKey(place Place, keyFile string) Place {
	place.KeyFile = keyFile
	return place
}

// either picks the text for the database under test.
func either(sqlite, postgres string) string {
	if server == nil {
		return sqlite
	}
	return postgres
}
