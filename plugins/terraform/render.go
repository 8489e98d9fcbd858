package terraform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// environmentFile holds a rendered module's environment variables, for a shell to read.
const environmentFile = "terrace.env"

// render implements [RenderTask].
func (s *session) render(ctx context.Context) (err error) {
	s.readOnly = true
	defer func() { err = errors.Join(err, s.release()) }()
	m, err := s.today(ctx, value.Null(), fetchLocal)
	if err != nil {
		return err
	}
	if err := s.openToPlan(ctx, m); err != nil {
		return err
	}
	if err := s.tag(ctx); err != nil {
		return err
	}
	w, to := s.work, filepath.Join(s.op.Inputs.Get("to").Text(), s.op.Instance.ID)
	if w.adopting && w.backend != "" {
		return plugins.Finalf("the backend does not hold the state of state_file yet; run terrace adopt first")
	}
	files, err := w.standalone()
	if err != nil {
		return err
	}
	if err := w.layout.Export(s.op.Keeper, w.tree, w.reach, to); err != nil {
		return err
	}
	for name, content := range files {
		name = filepath.Join(to, w.Source.Root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.RemoveAll(name), os.WriteFile(name, content, 0o600)); err != nil {
			return err
		}
	}
	s.result.Returned = value.Map().With("instance_id", value.String(s.op.Instance.ID)).With("root", value.String(w.Source.Root)).
		With("program", value.String(filepath.Base(w.tf.Binary.Path))).
		With("copied_state", value.Bool(w.backend == "" && !w.state.IsEmpty())).With("flags", value.Strings(w.settings.Flags.For("plan")...))
	if files[environmentFile] != nil {
		s.result.Returned = s.result.Returned.With("environment_file", value.String(environmentFile))
	}
	return nil
}

// standalone returns, by their paths from the root module, the files that stand in for our flags, environment and store.
func (w *work) standalone() (map[string][]byte, error) {
	files := w.automaticVariables()
	var exports strings.Builder
	for _, entry := range w.settings.Environment {
		exports.WriteString("export '" + strings.ReplaceAll(entry, "'", `'\''`) + "'\n")
	}
	if exports.Len() > 0 {
		files[environmentFile] = []byte(exports.String())
	}
	if w.settings.Workspace != settings.DefaultWorkspace {
		files[path.Join(workdir.DataDir, "environment")] = []byte(w.settings.Workspace)
	}
	kind, options := w.noted.Kind, w.noted.Config
	if w.backend == "" {
		options = w.addOwnState(files)
	} else if kind == "cloud" || len(w.BackendFiles)+w.settings.BackendConfig.Len()+len(w.settings.Flags.For("init")) == 0 {
		return files, nil // the configuration has all of the backend's settings
	}
	var err error
	if kind != "" {
		files[generate.BackendFile], err = generate.PlainBackend(kind, options)
	}
	return files, err
}

// addOwnState adds the store's state to files, and returns the options of a local backend that finds it.
func (w *work) addOwnState(files map[string][]byte) value.Value {
	file, dir := workdir.StateFile, workdir.WorkspacesDir
	if w.noted.Kind != "" {
		// With a backend block, init would offer to migrate what it finds in the usual places.
		file, dir = "terrace.tfstate", "terrace.tfstate.d"
	}
	name := file
	if workspace := w.settings.Workspace; workspace != settings.DefaultWorkspace {
		name = path.Join(dir, workspace, workdir.StateFile)
	}
	files[name] = w.state.Stored
	return value.Map().With("path", value.String(file)).With("workspace_dir", value.String(dir))
}

// automaticVariables names the variables files so that Terraform loads them unasked, in order and after the module's own.
func (w *work) automaticVariables() map[string][]byte {
	files := map[string][]byte{}
	for at, file := range w.allVariableFiles() {
		name := fmt.Sprintf("zzz_terrace_%02d.auto.tfvars", at+1)
		if strings.HasSuffix(privateName("", at, file), ".json") {
			name += ".json"
		}
		files[name] = []byte(file.Text)
	}
	return files
}
