package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/rogpeppe/go-internal/testscript"
)

func exits(ts *testscript.TestScript, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

func check(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) == 1 {
		args = []string{"stdout", args[0]}
	}
	if len(args) != 2 {
		ts.Fatalf("usage: check [FILE] EXPR")
	}
	if got := evaluate(ts, args[0], args[1]); got != !neg {
		ts.Fatalf("it gives %v", got)
	}
}

func capture(ts *testscript.TestScript, args []string) {
	found := evaluate(ts, "stdout", args[1])
	if found == nil {
		ts.Fatalf("it gives nothing")
	}
	ts.Setenv(args[0], fmt.Sprint(found))
}

func instance(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("terrace", "node-instances", "list", "-d", args[0], "-n", args[1], "--json"))
	capture(ts, []string{"INSTANCE", "json[0].id"})
	ts.Check(ts.Exec("terrace", append([]string{"node-instances", "get", ts.Getenv("INSTANCE"), "--json"}, args[2:]...)...))
}

func evaluate(ts *testscript.TestScript, file, expression string) any {
	var documents []any
	for decoder := json.NewDecoder(strings.NewReader(ts.ReadFile(file))); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) && len(documents) > 0 {
			break
		}
		ts.Check(err)
		documents = append(documents, document)
	}
	whole := documents[0]
	if len(documents) > 1 {
		whole = documents
	}
	variables := map[string]string{}
	for _, word := range strings.FieldsFunc(expression, func(r rune) bool { return r != '_' && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }) {
		variables[word] = ts.Getenv(word)
	}
	result, err := expr.Eval(expression, map[string]any{"json": whole, "nodes": byNode(whole), "env": variables})
	ts.Check(err)
	return result
}

// byNode indexes a report's nodes, or a list's rows, by node id.
func byNode(document any) map[string]any {
	if report, ok := document.(map[string]any); ok {
		document = report["nodes"]
	}
	rows, _ := document.([]any)
	nodes := map[string]any{}
	for _, row := range rows {
		if fields, ok := row.(map[string]any); ok {
			nodes[fmt.Sprint(fields["node_id"])] = row
		}
	}
	return nodes
}
