package e2e

import (
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace/terrace/store/pgtest"
)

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
