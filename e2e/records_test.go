package e2e

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/terrace/terrace/store"
)

func unrecorded(ts *testscript.TestScript, args []string) {
	home := ts.Getenv("TERRACE_HOME")
	s, err := store.Place{Dir: home, KeyFile: filepath.Join(home, "key"), URL: ts.Getenv("TERRACE_STORE")}.Open()
	ts.Check(err)
	defer s.Close()
	instances, err := s.InstanceSummaries("")
	ts.Check(err)
	for _, instance := range instances {
		record, err := s.Record(instance.ID)
		ts.Check(err)
		concealed, err := s.Concealed(instance.DeploymentID)
		ts.Check(err)
		if len(record.Data) == 0 {
			ts.Fatalf("%s has no record to look into", instance.ID)
		}
		if bytes.Contains(record.Data, []byte(args[0])) || slices.ContainsFunc(concealed, func(text string) bool { return strings.Contains(text, args[0]) }) {
			ts.Fatalf("the store holds %q for %s", args[0], instance.ID)
		}
	}
}
