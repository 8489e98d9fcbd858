package terraform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/supervisor"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// work is a module that is laid out and initialised, with its state read.
type work struct {
	*module
	layout *workdir.Layout
	tf     *cli.Terraform
	// variableFiles are the paths that plans get, and ephemeralFiles those that an apply needs again.
	variableFiles, ephemeralFiles []string

	// backend locates the module's own backend. Without one, statePath is where Terraform expects the state.
	backend, statePath string
	// noted is the backend as init took it.
	noted report.Backend
	// note is that for the next run, if noteKey holds all that decides it.
	note    record.BackendNote
	noteKey string
	// stateOnly is set if the directory lacks its providers.
	stateOnly bool
	state     report.State
	// noWorkspace is set if the backend lacks the workspace, and adopting if state is that of state_file.
	noWorkspace, adopting bool
	// emptied is set once a removal has left nothing in the backend to read.
	emptied bool

	// plan is one that was made and not yet applied.
	plan *plan
	// tagged is set once terratag has run, and spoilt if the directory must serve no other operation.
	tagged, spoilt bool
}

// open makes s.work serve a module, with the files that earlier runs generated.
func (s *session) open(ctx context.Context, m *module) error {
	if s.serves(m) {
		return nil
	}
	return s.openWith(ctx, m, s.generated(), false)
}

// serves reports whether what is open will do for a module, and if so makes it that module's.
func (s *session) serves(m *module) bool {
	w := s.work
	if w == nil || w.spoilt || w.stateOnly || w.Source != m.Source || !w.Matches(&m.Snapshot) {
		return false
	}
	if m.Binary.Prefer == "" {
		m.Binary.Prefer = w.Binary.Prefer
	}
	if !reflect.DeepEqual(w.Binary, m.Binary) {
		return false
	}
	w.module = m
	return true
}

func (s *session) openWith(ctx context.Context, m *module, generated record.Generated, stateOnly bool) (err error) {
	s.work = nil
	defer func() {
		if err != nil {
			s.work = nil
		}
	}()
	if err := s.refuseSourceState(m, s.usualStates(m)...); err != nil {
		return err
	}
	if err := s.setUp(ctx, m, generated); err != nil {
		return err
	}
	s.warnOfDroppedVariables()
	s.borrowFiles()
	if err := s.initialiseInParts(ctx, stateOnly); err != nil {
		return err
	}
	if err := s.findState(ctx); err != nil {
		return err
	}
	if !s.work.stateOnly && s.work.requireLeftovers() {
		return s.openWith(ctx, m, generated, false)
	}
	if doubt := s.doubt(); doubt != "" {
		s.op.Log(plugins.Warn, doubt)
	}
	return nil
}

// setUp lays a module out with its binary and variables, and runs nothing in it.
func (s *session) setUp(ctx context.Context, m *module, generated record.Generated) error {
	terraform, err := s.finder.Terraform(ctx, m.Binary, binaryRequest(s.op))
	if err != nil {
		return err
	}
	if name := path.Base(terraform.Path); m.Binary.Path == "" && m.Binary.Source == "" && s.finder.Lookup(name) == terraform.Path {
		m.Binary.Prefer = name
	}
	if err := s.lay(m, generated); err != nil {
		return err
	}
	s.work = &work{module: m, layout: s.layout, tf: s.newTerraform(m, terraform)}
	return s.work.writeVariables()
}

func (s *session) lay(m *module, generated record.Generated) error {
	carried, err := s.carried(generated, m.Source)
	if err != nil {
		return err
	}
	layout, err := s.dir.Lay(s.op.Keeper, workdir.Contents{Source: m.Source, Tree: m.tree, Reach: m.reach, Generated: carried})
	if err != nil {
		s.layout = nil
		return errors.Join(err, s.dir.Remove())
	}
	s.layout = layout
	if err := layout.Place(m.files); err != nil || !m.reach.Roams && !m.settingsClimb() {
		return err
	}
	return s.linkRest(m)
}

func (s *session) linkRest(m *module) error {
	return s.layout.LinkRest(s.op.Keeper, s.shared, m.tree, m.reach)
}

// settingsClimb reports whether the backend, the environment or a checker may name a file outside the module.
func (m *module) settingsClimb() bool {
	blocks, _ := m.config.BackendBlocks()
	rest := m.Settings.Without(settings.SourceKey, settings.VariablesKey)
	return strings.Contains(fmt.Sprint(blocks, m.BackendFiles, string(rest.JSON())), "..")
}

// inherited is the environment that every Terraform command starts from.
func (r *runner) inherited() []string {
	return append([]string{"CHECKPOINT_DISABLE=1"}, binary.Inherited(r.Environ)...)
}

func (s *session) newTerraform(m *module, terraform binary.Terraform) *cli.Terraform {
	root := s.layout.Root("")
	env := slices.Concat(s.inherited(), []string{"PWD=" + root, "TF_IN_AUTOMATION=1"}, m.settings.Environment)
	for name, given := range m.settings.Variables.Entries() {
		// Commands that take no variables file may need these too.
		if !given.IsNull() && m.config.FeedsInit(name) {
			env = append(env, "TF_VAR_"+name+"="+settings.Text(given))
		}
	}
	return &cli.Terraform{
		Client: &supervisor.Client{Executable: s.Executable, Environ: s.Environ, Dir: root,
			Version: terraform.Version.String(), Kill: s.execution.Kill},
		Job:    supervisor.Job{Binary: terraform.Path, Env: env, Work: s.dir, Keeper: s.op.Keeper.Address()},
		Binary: terraform, Root: m.Source.Root, Quiet: m.settings.Quiet,
		Ours: func(name string) bool {
			_, inSource := m.tree.Lookup(path.Join(m.Source.Root, name))
			return m.files[name] != nil && !inSource
		},
		Invocation: fmt.Sprintf("terrace terraform -d %s %s --", s.execution.DeploymentID, s.op.Instance.NodeID),
		Log:        func(level plugins.Level, message string) { s.op.Log(level, message) },
		Starting:   func(name string) { s.result.Commands = append(s.result.Commands, name) },
	}
}

// privateName names our copy of a settings file, such that Terraform knows its syntax and a reader its origin.
func privateName(kind string, at int, file record.File) string {
	name, _, _ := strings.Cut(source.Redact(file.Name), "?")
	name = path.Base(name)
	if strings.HasPrefix(strings.TrimSpace(file.Text), "{") && !strings.HasSuffix(name, ".json") {
		name += ".json"
	}
	return fmt.Sprintf("%s-%d/%s", kind, at, name)
}

// allVariableFiles returns the variables files and, last, one of the known variables.
func (w *work) allVariableFiles() []record.File {
	var known []value.Entry
	for name, given := range w.settings.Variables.Entries() {
		if !given.HasUnknown() {
			known = append(known, value.Entry{Key: name, Value: given})
		}
	}
	own := record.File{Name: "variables.tfvars.json", Text: string(value.Map(known...).JSON())}
	return append(slices.Clip(w.VariableFiles), own)
}

// writeVariables writes the variables files outside the tree, where no fileset or archive takes them in.
func (w *work) writeVariables() error {
	for at, file := range w.allVariableFiles() {
		name, err := w.layout.Dir.WritePrivate(privateName("variables", at, file), []byte(file.Text))
		if err != nil {
			return err
		}
		w.variableFiles = append(w.variableFiles, name)
	}
	if slices.ContainsFunc(w.config.Variables, func(v config.Variable) bool { return v.Ephemeral }) {
		w.ephemeralFiles = w.variableFiles
	}
	return nil
}

func variableFlags(files []string) []string {
	var flags []string
	for _, file := range files {
		flags = append(flags, "-var-file="+file)
	}
	return flags
}

// flags returns what a subcommand that takes variables gets.
func (w *work) flags(subcommand string) []string {
	return append(variableFlags(w.variableFiles), w.settings.Flags.For(subcommand)...)
}

func (w *work) hasErroredState() bool {
	_, err := os.Lstat(w.layout.Root(workdir.ErroredFile))
	return err == nil
}
