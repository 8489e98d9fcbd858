package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/rogpeppe/go-internal/testscript"
)

// actionsWorkflow is the part of a GitHub Actions workflow that its shell steps depend on.
type actionsWorkflow struct {
	Env  map[string]string
	Jobs map[string]struct {
		Steps []struct {
			If, Run string
			Env     map[string]string
		}
	}
}

// runJob runs a job's shell steps as GitHub does: after a failure, only those with a condition.
func runJob(ts *testscript.TestScript, args []string) {
	want, file, name := args[0], args[1], args[2]
	var workflow actionsWorkflow
	ts.Check(yaml.Unmarshal([]byte(ts.ReadFile(file)), &workflow))
	if len(workflow.Jobs[name].Steps) == 0 {
		ts.Fatalf("%s has no job %q", file, name)
	}
	const prelude = `touch "$GITHUB_PATH"; while read -r dir; do PATH=$dir:$PATH; done < "$GITHUB_PATH"` + "\n"
	code := 0
	for _, step := range workflow.Jobs[name].Steps {
		if step.Run == "" || code != 0 && step.If == "" {
			continue
		}
		variables := maps.Clone(workflow.Env)
		maps.Copy(variables, step.Env)
		err := ts.Exec("env", append(assignments(ts, variables), "bash", "-e", "-c", prelude+step.Run)...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code, err = cmp.Or(code, exit.ExitCode()), nil
		}
		ts.Check(err)
	}
	if strconv.Itoa(code) != want {
		ts.Fatalf("the job ended with %d, want %s", code, want)
	}
}

// assignments takes each ${{ a.b }} from the script's variable a_b.
func assignments(ts *testscript.TestScript, variables map[string]string) (all []string) {
	for name, text := range variables {
		all = append(all, fmt.Sprintf("%s=%s", name, regexp.MustCompile(`\$\{\{.*?\}\}`).ReplaceAllStringFunc(text, func(expression string) string {
			given := ts.Getenv(strings.ReplaceAll(strings.Trim(expression, "${} "), ".", "_"))
			if given == "" {
				ts.Fatalf("the script gives no value for %s", expression)
			}
			return given
		})))
	}
	return all
}
