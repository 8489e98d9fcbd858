package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// ownProviders lays our providers out as a user would, and returns a CLI configuration that finds them.
var ownProviders = sync.OnceValues(func() (string, error) {
	bin := filepath.Join(suite.scratch, "providers")
	if output, err := exec.Command("make", "-C", suite.root, "mirror", "BIN="+bin).CombinedOutput(); err != nil {
		return "", fmt.Errorf("make mirror: %w\n%s", err, output)
	}
	const config = "disable_checkpoint = true\nprovider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n"
	name := filepath.Join(bin, "terraformrc")
	return name, os.WriteFile(name, fmt.Appendf(nil, config, filepath.Join(bin, "mirror")), 0o644)
})

func useOwnProviders(ts *testscript.TestScript, _ []string) {
	config, err := ownProviders()
	ts.Check(err)
	ts.Setenv("TF_CLI_CONFIG_FILE", config)
}

// shareGoCache spares a script that runs Go the compiling of the standard library.
func shareGoCache(ts *testscript.TestScript, _ []string) {
	output, err := exec.Command("go", "env", "GOCACHE", "GOROOT").Output()
	ts.Check(err)
	cache, root, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	ts.Setenv("GOCACHE", cache)
	ts.Setenv("GOFLAGS", os.Getenv("GOFLAGS"))
	ts.Setenv("PATH", ts.Getenv("PATH")+string(filepath.ListSeparator)+filepath.Join(root, "bin"))
}

func TestTerraceLinksNoPluginFramework(t *testing.T) {
	t.Parallel()
	for program, wanted := range map[string]bool{"terrace": false, "terraform-provider-shell": true} {
		packages, err := exec.Command("go", "list", "-deps", "../cmd/"+program).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, library := range []string{"terraform-plugin-framework", "terraform-plugin-go", "google.golang.org/grpc"} {
			if linked := strings.Contains(string(packages), library); linked != wanted {
				t.Errorf("%s links %s: %t", program, library, linked)
			}
		}
	}
}

// TestScriptResources plays each table through the providers and through the node types.
func TestScriptResources(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"terraform", "tofu", "terrace"} {
		for name, table := range map[string]table{
			"events":   {rows: protocolRows()},
			"refusals": {rows: refusedPlanRows(), stopsAtPlan: true},
		} {
			t.Run(program+"/"+name, func(t *testing.T) {
				t.Parallel()
				table.play(frontEnd{t, program, t.TempDir()})
			})
		}
	}
}

// arguments are a resource's, except that the scripts stand beside the rest.
type arguments map[string]any

// row is the life of one resource: an apply, a change, a plan and a second apply, then its removal.
type row struct {
	name string
	// kind is "data", "multiverse", or "" for a shell resource.
	kind string
	// then lies over first from the plan on, and outside is a command that runs before the plan.
	first, then arguments
	outside     string
	// plan is the action that is planned, and replan the one after the second apply.
	plan, replan              string
	created, changed, removed outcome
	// onNodes, if set, amends the row where the node types depart from the providers.
	onNodes func(*row)
}

// outcome is what one command has done to a resource. An empty field is not checked.
type outcome struct {
	// calls has each script's event, $V and stdin; "none" if nothing ran.
	calls string
	// stored is the flattened result as JSON, after "tainted " if so, or "nothing".
	stored string
	// says must be in the command's output.
	says string
}

type table struct {
	rows []row
	// stopsAtPlan is for faults that fail a whole plan in Terraform.
	stopsAtPlan bool
}

func (tb table) play(f frontEnd) {
	for at := range tb.rows {
		if r := &tb.rows[at]; f.isTerrace() && r.onNodes != nil {
			r.onNodes(r)
		}
	}
	f.write(tb.rows, false)
	f.prepare()
	f.check(tb.rows, "apply", f.apply(), func(r row) outcome { return r.created })
	for _, r := range tb.rows {
		if r.outside != "" {
			cmd := exec.Command("sh", "-c", r.outside)
			cmd.Dir = f.home(r)
			f.must(cmd.Run())
		}
	}
	f.write(tb.rows, true)
	output := f.checkPlan(tb.rows, func(r row) string { return r.plan })
	if !tb.stopsAtPlan {
		output = f.apply()
	}
	f.check(tb.rows, "second apply", output, func(r row) outcome { return r.changed })
	if !tb.stopsAtPlan {
		f.checkPlan(tb.rows, func(r row) string { return r.replan })
		f.check(tb.rows, "removal", f.remove(), func(r row) outcome { return r.removed })
	}
}

// frontEnd is terraform, tofu or terrace, in a directory of its own.
type frontEnd struct {
	t            *testing.T
	program, dir string
}

func (f frontEnd) isTerrace() bool { return f.program == "terrace" }

func (f frontEnd) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// home is where a row's scripts keep their object and note their calls.
func (f frontEnd) home(r row) string { return filepath.Join(f.dir, "world", r.name) }

// run returns stdout and stderr, whatever the exit code: some rows are meant to fail.
func (f frontEnd) run(args ...string) (stdout, stderr string) {
	cmd := exec.Command(suite.binary, args...)
	cmd.Env = environment("terraform", f.dir)
	if !f.isTerrace() {
		config, err := ownProviders()
		f.must(err)
		cmd = exec.Command(filepath.Join(suite.tools, "bin", f.program), args...)
		cmd.Env = append(environment(f.program, f.dir), "TF_CLI_CONFIG_FILE="+config)
	}
	var errs strings.Builder
	cmd.Dir, cmd.Stderr = filepath.Join(f.dir, "source"), &errs
	output, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		f.must(err)
	}
	return string(output), errs.String()
}

func (f frontEnd) either(terrace, terraform string) string {
	command := terraform + " -no-color"
	if f.isTerrace() {
		command = terrace
	}
	stdout, stderr := f.run(strings.Fields(command)...)
	return stdout + stderr
}

func (f frontEnd) prepare() { f.either("blueprints validate blueprint.yaml", "init") }

func (f frontEnd) apply() string {
	return f.either("apply blueprint.yaml -d dev --auto-approve", "apply -auto-approve")
}

func (f frontEnd) remove() string { return f.either("uninstall dev", "destroy -auto-approve") }

// spell returns a row's arguments as a blueprint or a configuration has them.
func (f frontEnd) spell(r row, later bool) arguments {
	given := maps.Clone(r.first)
	if later {
		maps.Copy(given, r.then)
	}
	f.must(os.MkdirAll(f.home(r), 0o755))
	if r.kind == "multiverse" {
		script := filepath.Join(f.home(r), "the script")
		text := fmt.Sprintf("cd '%s'; in=$(cat; echo .); in=${in%%.}; printf '%%s; ' \"$* $in\" >> calls\n%s", f.home(r), given["script"])
		f.must(os.WriteFile(script, []byte(text), 0o644))
		given["executor"], given["script"] = "sh", script
		return given
	}
	commands := arguments{}
	for _, event := range []string{"create", "read", "update", "delete"} {
		if text, ok := given[event]; ok {
			const note = `cd '%s'; in=$(cat; echo .); echo %s $V ${in%%.} | tr '\n' ';' >> calls; printf ' ' >> calls; %s`
			commands[event] = fmt.Sprintf(note, f.home(r), event, text)
			delete(given, event)
		}
	}
	given["lifecycle_commands"] = commands
	return given
}

func (f frontEnd) write(rows []row, later bool) {
	nodes, byKind := arguments{}, map[string]arguments{"": {}, "data": {}, "multiverse": {}}
	for _, r := range rows {
		byKind[r.kind][r.name] = f.spell(r, later)
		nodeType := map[string]string{"": "shell.Script", "data": "shell.Data", "multiverse": "multiverse.Resource"}[r.kind]
		nodes[r.name] = arguments{"type": nodeType, "properties": byKind[r.kind][r.name]}
	}
	name, document := "blueprint.yaml", arguments{"tosca_definitions_version": "terrace_1_0", "node_templates": nodes}
	if !f.isTerrace() {
		name, document = "main.tf.json", arguments{
			"terraform": arguments{"required_providers": arguments{
				"shell": arguments{"source": "scottwinkler/shell"}, "multiverse": arguments{"source": "mobfox/multiverse"},
			}},
			"resource": arguments{"shell_script": byKind[""], "multiverse_custom_resource": byKind["multiverse"]},
		}
		if len(byKind["data"]) > 0 {
			document["data"] = arguments{"shell_script": byKind["data"]}
		}
	}
	text, err := json.MarshalIndent(document, "", "  ")
	if !f.isTerrace() {
		text = []byte(strings.ReplaceAll(string(text), "${", "$${"))
	}
	dir := filepath.Join(f.dir, "source")
	f.must(errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), text, 0o644)))
}

// takeCalls returns the calls since it was last asked.
func (f frontEnd) takeCalls(r row) string {
	name := filepath.Join(f.home(r), "calls")
	calls, _ := os.ReadFile(name) // there may have been none
	f.must(os.RemoveAll(name))
	return cmp.Or(strings.TrimSuffix(string(calls), "; "), "none")
}

func (f frontEnd) checkPlan(rows []row, wanted func(row) string) string {
	args := []string{"plan", "-json"}
	if f.isTerrace() {
		args = []string{"plan", "blueprint.yaml", "-d", "dev", "--json"}
	}
	stdout, stderr := f.run(args...)
	actions := f.plannedActions(stdout)
	for _, r := range rows {
		if got := actions[r.name]; got != wanted(r) {
			f.t.Errorf("%s: the plan is %q, want %q\n%s", r.name, got, wanted(r), stderr)
		}
		for call := range strings.SplitSeq(f.takeCalls(r), "; ") {
			if call != "none" && !strings.HasPrefix(call, "read") {
				f.t.Errorf("%s: the plan ran %s", r.name, call)
			}
		}
	}
	return stdout + stderr
}

func (f frontEnd) plannedActions(stdout string) map[string]string {
	actions := map[string]string{}
	for decoder := json.NewDecoder(strings.NewReader(stdout)); decoder.More(); {
		var message struct {
			Type   string
			Change struct {
				Action   string
				Resource struct{ Addr string }
			}
			Diagnostic struct{ Severity, Address string }
			Nodes      []struct {
				ID        string `json:"node_id"`
				Status    string
				Resources []struct{ Action string }
			}
		}
		f.must(decoder.Decode(&message))
		name := func(address string) string { return address[strings.LastIndex(address, ".")+1:] }
		if message.Type == "planned_change" {
			actions[name(message.Change.Resource.Addr)] = message.Change.Action
		} else if message.Diagnostic.Severity == "error" {
			actions[name(message.Diagnostic.Address)] = "error"
		}
		for _, node := range message.Nodes {
			if node.Status == "error" {
				actions[node.ID] = node.Status
			} else if len(node.Resources) > 0 {
				actions[node.ID] = node.Resources[0].Action
			}
		}
	}
	return actions
}

type storedObject struct {
	Name, Status string
	Attributes   struct{ Output, Resource map[string]string }
}

func (f frontEnd) stored() map[string]string {
	var objects []storedObject
	if f.isTerrace() {
		stdout, _ := f.run("resources", "list", "-d", "dev", "--json")
		f.must(json.Unmarshal([]byte(stdout), &objects))
	} else {
		var state struct {
			Resources []struct {
				Name      string
				Instances []storedObject
			}
		}
		f.must(json.Unmarshal([]byte(readFile(f.t, filepath.Join(f.dir, "source", "terraform.tfstate"))), &state))
		for _, resource := range state.Resources {
			for _, object := range resource.Instances {
				object.Name = resource.Name
				objects = append(objects, object)
			}
		}
	}
	stored := map[string]string{}
	for _, object := range objects {
		result := object.Attributes.Output
		if result == nil {
			result = object.Attributes.Resource
		}
		text, err := json.Marshal(result)
		f.must(err)
		if stored[object.Name] = string(text); object.Status == "tainted" {
			stored[object.Name] = "tainted " + string(text)
		}
	}
	return stored
}

func (f frontEnd) check(rows []row, step, output string, wanted func(row) outcome) {
	eventPrefix := regexp.MustCompile(`(?m)^.* <dev> \[.*?\]( WARNING:)?`)
	stored, unwrapped := f.stored(), strings.Join(strings.Fields(eventPrefix.ReplaceAllString(output, "")), " ")
	for _, r := range rows {
		want := wanted(r)
		if got := f.takeCalls(r); want.calls != "" && got != want.calls {
			f.t.Errorf("%s: the %s ran\n%s\nwant\n%s", r.name, step, got, want.calls)
		}
		if got := cmp.Or(stored[r.name], "nothing"); want.stored != "" && got != want.stored {
			f.t.Errorf("%s: the %s stored %s, want %s", r.name, step, got, want.stored)
		}
		if !strings.Contains(unwrapped, want.says) {
			f.t.Errorf("%s: the %s does not say %q", r.name, step, want.says)
		}
	}
	for _, part := range strings.Split(rowSecret, "=") {
		if strings.Contains(output, part) {
			f.t.Errorf("the %s shows %q, part of a secret", step, part)
		}
	}
	if f.t.Failed() {
		f.t.Fatalf("the %s printed:\n%s", step, output)
	}
}
