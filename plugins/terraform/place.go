package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// findState learns from init where the state is, and reads it.
func (s *session) findState(ctx context.Context) error {
	w := s.work
	var backend report.Backend
	noted, err := os.ReadFile(w.layout.BackendNote())
	if err == nil {
		backend, err = report.ParseBackend(noted)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot tell which backend init chose: %w", err)
	}
	w.noted = backend
	workspace := w.settings.Workspace
	key, usual, below := "path", workdir.StateFile, ""
	if workspace != settings.DefaultWorkspace {
		key, usual, below = "workspace_dir", workdir.WorkspacesDir, path.Join(workspace, workdir.StateFile)
	}
	switch local := path.Clean(cmp.Or(backend.Config.Get(key).Text(), usual)); {
	case backend.Kind != "" && (backend.Kind != "local" || path.IsAbs(local)):
		w.backend, w.note = backend.Location(w.getenv), s.backendNote(noted)
		if workspace != settings.DefaultWorkspace && !w.hasNoDefaultWorkspace() {
			var existing []string
			if err := w.despiteNeighbours(ctx, func() (err error) { existing, err = w.tf.Workspaces(ctx); return err }); err != nil {
				return err
			}
			w.noWorkspace = !slices.Contains(existing, workspace)
		}
	case local != usual:
		// A relative path may lead out of the directory, so the state goes to the usual place.
		if err := s.refuseSourceState(w.module, path.Join(local, below)); err != nil {
			return err
		}
		if err := s.initialise(ctx, true, []string{"-backend-config=" + key + "=" + usual}); err != nil {
			return err
		}
	}
	if w.backend == "" {
		w.statePath = w.layout.StatePath(workspace)
	}
	if workspace != settings.DefaultWorkspace {
		w.tf.Job.Env = append(w.tf.Job.Env, "TF_WORKSPACE="+workspace)
	}
	if err := s.readState(ctx); err != nil {
		return err
	}
	return s.readStateFile(ctx)
}

func (w *work) getenv(name string) string {
	for _, entry := range slices.Backward(w.tf.Job.Env) {
		if text, ok := strings.CutPrefix(entry, name+"="); ok {
			return text
		}
	}
	return ""
}

// usualStates returns where, below the root module, Terraform may have kept the module's state.
// A new module that names no workspace may have been run in any.
func (s *session) usualStates(m *module) []string {
	workspace := path.Join(workdir.WorkspacesDir, m.settings.Workspace, workdir.StateFile)
	if s.record.Current() != nil || m.settings.Workspace != settings.DefaultWorkspace || m.mayHaveBackend() {
		return []string{workdir.StateFile, workspace}
	}
	// The remedy names the first that exists, which must not be another deployment's.
	own := path.Join(workdir.WorkspacesDir, s.execution.DeploymentID, workdir.StateFile)
	return append([]string{own, workdir.StateFile, workspace}, workspaceStates(m.tree.FS(s.op.Keeper), m.Source.Root)...)
}

// workspaceStates returns the states of a root module's local workspaces, by their paths from it.
func workspaceStates(files fs.FS, root string) []string {
	below, err := fs.Sub(files, root)
	if err != nil {
		return nil
	}
	names, _ := fs.Glob(below, path.Join(workdir.WorkspacesDir, "*", workdir.StateFile)) // the pattern is sound
	return names
}

// refuseSourceState fails if the source has a state where Terraform would look
// for one. What is recorded was checked when it was new.
func (s *session) refuseSourceState(m *module, names ...string) error {
	if current := s.record.Current(); m.settings.StateFile != "" || current != nil && current.Source == m.Source {
		return nil
	}
	for _, name := range names {
		if file, _ := m.tree.Lookup(path.Join(m.Source.Root, name)); file.Size > 0 || file.Link != "" {
			remedy := "set state_file: " + name
			if workspace := path.Base(path.Dir(name)); workspace != "." && workspace != m.settings.Workspace && path.Dir(path.Dir(name)) == workdir.WorkspacesDir {
				remedy = "if they are this deployment's, set workspace: " + workspace + " and state_file: " + name
			}
			return plugins.Finalf("the source holds the state %s, whose resources would be built a second time; "+
				"%s to take them over, or remove the file", file.Path, remedy)
		}
	}
	return nil
}

func (s *session) readState(ctx context.Context) (err error) {
	w := s.work
	switch {
	case w.noWorkspace || w.emptied:
		w.state = report.State{}
	case w.backend != "":
		err = w.despiteNeighbours(ctx, func() (err error) { w.state, err = w.tf.PullState(ctx); return err })
	default:
		if w.state, err = s.storedState(); err == nil && w.state.Encrypted != "" {
			err = s.decryptState(ctx)
		}
	}
	return err
}

func (s *session) storedState() (report.State, error) {
	text, err := s.op.Keeper.State()
	if err != nil {
		return report.State{}, err
	}
	return report.ParseState(text)
}

// decryptState has OpenTofu read a state that it encrypted.
func (s *session) decryptState(ctx context.Context) error {
	w := s.work
	return s.reading(ctx, func() error {
		plain, err := w.tf.PullState(ctx)
		plain.Stored = w.state.Stored
		w.state = plain
		return err
	})
}

// readStateFile puts the state of state_file in place of the node's, if the node has yet to take it over.
func (s *session) readStateFile(ctx context.Context) error {
	w := s.work
	if w.settings.StateFile == "" || s.record.Current() != nil && (w.state.HasObjects() || s.record.Place.HasObjects) {
		return nil
	}
	text, err := s.readFile(ctx, w.settings.StateFile, w.Source)
	if errors.Is(err, fs.ErrNotExist) && (w.state.Lineage != "" && s.record.Current() != nil || w.backend != "" && w.state.HasObjects()) {
		return nil
	}
	var given report.State
	if err == nil {
		if given, err = report.ParseState(bytes.TrimPrefix(text, []byte(byteOrderMark))); err == nil && given.Lineage == "" {
			err = errors.New("not a Terraform state: it has no lineage")
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return plugins.Finalf("state_file: %w; if another store has taken it over, run there, or move the state to a backend with migrate_state; "+
			"to build the module anew, remove state_file", err)
	case err != nil:
		return plugins.Finalf("state_file: %w", err)
	case given.Lineage == w.state.Lineage:
	case w.backend != "" && w.state.HasObjects():
		return plugins.Finalf("state_file is set, but %s holds another state already; remove one of the two", w.backend)
	default:
		w.state, w.adopting = given, true
	}
	return nil
}

// takeOver makes the workspace exist, and state_file's state the node's.
func (s *session) takeOver(ctx context.Context) error {
	w := s.work
	if w.noWorkspace {
		if err := w.despiteNeighbours(ctx, func() error { return w.tf.CreateWorkspace(ctx, w.settings.Workspace) }); err != nil {
			return err
		}
		w.noWorkspace = false
	}
	if !w.adopting {
		return nil
	}
	s.op.Log(plugins.Info, "taking over the state of state_file")
	return s.pushState(ctx, w.state.Stored, true)
}

// pushState writes a state to wherever the module keeps it.
func (s *session) pushState(ctx context.Context, text []byte, force bool) error {
	w := s.work
	w.adopting = false
	if err := s.takeOver(ctx); err != nil {
		return err
	}
	var err error
	if w.backend == "" {
		mode := plugins.Version
		if force {
			mode = plugins.Overwrite
		}
		err = s.op.Keeper.SaveState(text, mode)
	} else {
		err = s.pushToBackend(ctx, text, force)
	}
	if err != nil {
		w.spoilt = true
		return err
	}
	return s.readState(context.WithoutCancel(ctx))
}

func (s *session) pushToBackend(ctx context.Context, text []byte, force bool) error {
	file, err := s.dir.WritePrivate("pushed.tfstate", text)
	if err != nil {
		return err
	}
	return errors.Join(s.work.despiteNeighbours(ctx, func() error { return s.work.tf.PushState(ctx, file, force) }), os.Remove(file))
}

// reachState lets a plan see the state that an apply would start from.
func (s *session) reachState(ctx context.Context) error {
	w := s.work
	switch {
	case w.backend == "" || !w.noWorkspace && !w.adopting:
		return nil
	case !s.readOnly:
		return s.takeOver(ctx)
	case w.statePath != "":
		return nil
	}
	// The backend must stay as it is, so a local state stands in for it.
	w.spoilt, w.statePath = true, w.layout.StatePath(w.settings.Workspace)
	standIn := map[string][]byte{generate.BackendFile: []byte(generate.LocalBackend)}
	if err := errors.Join(w.layout.Place(standIn), workdir.PutState(w.statePath, nil)); err != nil {
		return err
	}
	return s.initialise(ctx, true, nil)
}

func (w *work) place() record.Place {
	return record.Place{Backend: w.backend, Workspace: w.settings.Workspace,
		Lineage: w.state.Lineage, Serial: w.state.Serial, HasObjects: w.state.HasObjects()}
}
