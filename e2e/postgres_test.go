package e2e

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace/terrace/store/pgtest"
)

// suitePostgres holds the store of every script if TERRACE_TEST_STORE is "postgres".
var suitePostgres *pgtest.Server

var startSuitePostgres = sync.OnceValue(func() (err error) {
	suitePostgres, err = pgtest.Start(filepath.Join(suite.scratch, "postgres"))
	return err
})

func setUpStore(env *testscript.Env) error {
	env.Values[postgresKey{}] = new(pgtest.Server)
	if os.Getenv("TERRACE_TEST_STORE") != "postgres" {
		return nil
	}
	if err := startSuitePostgres(); err != nil {
		return err
	}
	url, err := suitePostgres.NewURL()
	env.Setenv("TERRACE_STORE", url)
	return err
}

type postgresKey struct{}

// postgresOf returns the script's own PostgreSQL, which it starts on first use.
func postgresOf(ts *testscript.TestScript) *pgtest.Server {
	own := ts.Value(postgresKey{}).(*pgtest.Server)
	if own.Port == "" {
		started, err := pgtest.Start(ts.MkAbs(".postgres"))
		ts.Check(err)
		*own = *started
		ts.Defer(own.Stop)
	}
	return own
}

func startPostgres(ts *testscript.TestScript, _ []string) {
	port := postgresOf(ts).Port
	for name, text := range map[string]string{"PGHOST": pgtest.Host, "PGPORT": port, "PGUSER": pgtest.User, "PGPASSWORD": pgtest.Password} {
		ts.Setenv(name, text)
	}
}

func useSharedStore(ts *testscript.TestScript, parameters []string) {
	url, err := postgresOf(ts).NewURL()
	ts.Check(err)
	for _, parameter := range parameters {
		url += "&" + parameter
	}
	ts.Setenv("TERRACE_STORE", url)
}

func controlPostgres(ts *testscript.TestScript, args []string) {
	switch server := postgresOf(ts); args[0] {
	case "stop":
		server.Stop()
	case "crash":
		server.Crash()
	case "start":
		ts.Check(server.Start())
	default:
		ts.Fatalf("usage: pgctl stop|crash|start")
	}
}
