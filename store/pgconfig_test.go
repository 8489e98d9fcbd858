package store

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/store/pgtest"
)

// inOwnDatabase makes a database with some settings, and returns its name and a place in it.
func inOwnDatabase(t *testing.T, settings ...string) (string, Place) {
	t.Helper()
	name, dir := "db_"+strings.ToLower(rand.Text()), t.TempDir()
	must(t, server.Exec(`CREATE DATABASE `+name))
	for _, setting := range settings {
		must(t, server.Exec(`ALTER DATABASE `+name+` SET `+setting))
	}
	return name, Place{Dir: dir, KeyFile: keyIn(dir), URL: strings.Replace(server.URL(), "/postgres?", "/"+name+"?", 1)}
}

func putSecret(tx *Tx) error { return tx.PutSecret(Secret{Key: "s"}) }

func TestWriteIsOnDiskWhateverTheDatabasePrefers(t *testing.T) {
	onlyOnPostgres(t)
	_, place := inOwnDatabase(t, "synchronous_commit = off")
	s := openAt(t, place)
	must(t, s.Write(putSecret))
	server.Crash()
	must(t, server.Start())
	_, err := s.Secret("s")
	must(t, err)

	_, place = inOwnDatabase(t, "synchronous_commit = remote_apply")
	if got, err := one(openAt(t, place).readers, nil, column[string], `SHOW synchronous_commit`); got != "remote_apply" {
		t.Errorf("a stricter setting became %q, %v", got, err)
	}
}

func TestTheDatabasesTimeoutsDoNotApply(t *testing.T) {
	onlyOnPostgres(t)
	timeouts := []string{"statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout", "idle_session_timeout"}
	var settings []string
	for _, name := range timeouts {
		settings = append(settings, name+" = '1min'")
	}
	_, place := inOwnDatabase(t, settings...)
	left, err := all(openAt(t, place).readers, column[string], `SELECT name FROM pg_settings WHERE name = ANY ($1) AND setting <> '0'`, timeouts)
	if must(t, err); len(left) > 0 {
		t.Errorf("%v still apply", left)
	}
}

func TestStoreKeepsToItsSchema(t *testing.T) {
	onlyOnPostgres(t)
	_, place := inOwnDatabase(t)
	s := openAt(t, place)
	must(t, s.Write(putSecret))
	// The default search path starts with the schema of the user's name.
	_, err := s.writer.Exec(`CREATE SCHEMA ` + pgtest.User + `; CREATE SCHEMA "Other one"; CREATE SCHEMA shared; CREATE TABLE shared.river_job ()`)
	must(t, err)
	s.writer.SetMaxIdleConns(0)
	if version, err := s.version(s.readers); version == 0 {
		t.Errorf("a new connection finds no store: %v", err)
	}
	_, err = place.Open()
	refused(t, err, `its search_path has the empty schema "postgres" before the store in "public"`)

	place.URL += `&search_path="Other%20one",shared`
	found, err := all(openAt(t, place).readers, column[int], `SELECT 1 WHERE to_regclass('river_job') IS NOT NULL`)
	if must(t, err); len(found) > 0 {
		t.Error("another schema's queue would be taken for the store's")
	}
}

// PgBouncer refuses a connection that starts with any but a few settings, or is told to ignore them.
func TestSettingsComeAfterTheStart(t *testing.T) {
	onlyOnPostgres(t)
	s := openIn(t, t.TempDir())
	for source, want := range map[string][]string{
		"client": {"application_name", "client_encoding"},
		"session": {
			"default_transaction_isolation", "search_path", "tcp_keepalives_count", "tcp_keepalives_idle", "tcp_keepalives_interval", "tcp_user_timeout",
		},
	} {
		got, err := all(s.readers, column[string], `SELECT name FROM pg_settings WHERE source = $1 AND setting <> '0' ORDER BY name`, source)
		if must(t, err); !slices.Equal(got, want) {
			t.Errorf("the %s set %v", source, got)
		}
	}
}
