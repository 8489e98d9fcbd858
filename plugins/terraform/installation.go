package terraform

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/binary"
)

// Runtime properties of an installation.
const (
	executableKey = "executable_path"
	versionKey    = "terraform_version"
	// installedKey is the file that we made at the node's executable_path.
	installedKey = "installed_executable"
	// sourceKey overrides the node's own installation_source for as long as that is replacedKey.
	sourceKey   = "installation_source"
	replacedKey = "replaced_installation_source"
)

// installationSettings flattens an installation's properties, or those that a module may have in their old place.
func installationSettings(instance *plugins.Instance, withResourceConfig bool) value.Value {
	places := []value.Value{instance.Properties, instance.Properties.Get("terraform_config")}
	if withResourceConfig {
		places = append(places, instance.Properties.Get("resource_config"))
	}
	flat := value.Map()
	for _, key := range []string{"use_existing_resource", sourceKey, "plugins", executableKey, "plugins_dir"} {
		for _, place := range places {
			if given := place.Get(key); !given.IsEmpty() && !given.Equal(value.Bool(false)) {
				flat = flat.With(key, given)
			}
		}
	}
	return flat
}

func specOf(flat, runtime value.Value, tree string) binary.Spec {
	spec := binary.Spec{Path: flat.Get(executableKey).Text(), Source: flat.Get(sourceKey).Text(),
		Existing: flat.Get("use_existing_resource").IsTrue(), PluginsDir: flat.Get("plugins_dir").Text()}
	if replaced, ok := runtime.Lookup(replacedKey); ok && replaced.Text() == spec.Source {
		spec.Source = runtime.Get(sourceKey).Text()
	}
	if runtime.Get(versionKey).IsNull() {
		// An operation of the blueprint's own has installed it.
		spec.Path = cmp.Or(runtime.Get(executableKey).Text(), spec.Path)
	}
	if archives := flat.Get("plugins"); archives.Len() > 0 {
		spec.Plugins = map[string]string{}
		for key, address := range archives.Entries() {
			spec.Plugins[key] = address.Text()
		}
		for at, address := range archives.Texts() {
			spec.Plugins[strconv.Itoa(at)] = address
		}
	}
	if spec.NeedsTree() {
		spec.Tree = tree
	}
	return spec
}

// binarySpec says which binary the module is to use today. It goes by the
// installation's properties, since in a preview that node has not run.
func (s *session) binarySpec(earlier binary.Spec) (binary.Spec, error) {
	flat, runtime, unresolved := installationSettings(s.op.Instance, false), value.Null(), s.op.Instance.Unresolved
	for _, target := range s.op.Targets() {
		if slices.Contains(target.Types, InstallationType) {
			flat, runtime = value.Merge(flat, installationSettings(target, true)), target.Runtime
			unresolved = cmp.Or(unresolved, target.Unresolved)
			break
		}
	}
	if own := s.op.Instance.Properties.Get("resource_config", "binary_path"); !own.IsEmpty() {
		flat, runtime = flat.With(executableKey, own).With("use_existing_resource", value.Bool(true)), value.Null()
	}
	if flat.HasUnknown() {
		return binary.Spec{}, cmp.Or(unresolved, error(&waiting{reason: "its Terraform binary is not known until apply"}))
	}
	spec := specOf(flat, runtime, s.op.Tree)
	if spec.Path == "" && spec.Source == "" {
		spec.Prefer = earlier.Prefer
	}
	return spec, nil
}

func binaryRequest(op *plugins.Operation) binary.Request {
	return binary.Request{Blobs: op.Keeper, Tree: op.Tree, Say: func(message string) { op.Log(plugins.Info, message) }}
}

func versionProperty(t binary.Terraform) value.Value {
	return value.Map().With(versionKey, value.String(t.Version.String())).With("platform", value.String(runtime.GOOS+"_"+runtime.GOARCH))
}

// install finds or fetches the binary and its plugins. The input installation_source replaces the binary.
func (r *runner) install(ctx context.Context, op *plugins.Operation) error {
	flat, runtime := installationSettings(op.Instance, true), op.Instance.Runtime.Without(executableKey)
	if flat.HasUnknown() {
		return cmp.Or(op.Instance.Unresolved, errors.New("a property of the installation is not known yet"))
	}
	replacement := op.Inputs.Get(sourceKey)
	if !replacement.IsEmpty() {
		runtime = runtime.With(sourceKey, replacement).With(replacedKey, value.String(flat.Get(sourceKey).Text()))
	}
	spec := specOf(flat, runtime, op.Tree)
	place, ours := spec.Path, runtime.Get(installedKey).Text()
	if place != "" && place == ours {
		spec.Path = ""
	}
	theirs := spec.Existing || r.finder.Lookup(spec.Path) != ""
	if theirs && !replacement.IsEmpty() {
		return plugins.Finalf("the node uses an existing binary, which is not terrace's to replace; " +
			"change executable_path, or remove it and use_existing_resource")
	}
	request := binaryRequest(op)
	request.Again = !replacement.IsEmpty() || filepath.IsAbs(spec.Source)
	terraform, err := r.finder.Terraform(ctx, spec, request)
	if err != nil {
		return err
	}
	if _, err := r.finder.PluginDirs(ctx, spec, filepath.Join(op.Instance.Dir, "plugins"), binaryRequest(op)); err != nil {
		return err
	}
	switch {
	case theirs:
	case filepath.IsAbs(place):
		if _, err := os.Lstat(place); err == nil && place != ours {
			return plugins.Finalf("executable_path %s exists, but is no program that can be run", place)
		}
		runtime, err = runtime.With(installedKey, value.String(place)), copyProgram(terraform.Path, place)
		terraform.Path = place
	case spec.Source != "":
		place = filepath.Join(op.Instance.Dir, filepath.Base(terraform.Path))
		err = errors.Join(os.MkdirAll(op.Instance.Dir, 0o700), renameio.Symlink(terraform.Path, place))
		terraform.Path = place
	}
	if err != nil {
		return err
	}
	op.Log(plugins.Debug, "using "+terraform.Path+", version "+terraform.Version.String())
	op.Instance.Runtime = runtime.With(executableKey, value.String(terraform.Path)).With(versionKey, versionProperty(terraform))
	return nil
}

func copyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	// A process forked while a program is open for writing would make it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return renameio.WriteFile(to, content, 0o755, renameio.WithTempDir(filepath.Dir(to)))
}

// uninstall removes only what install made.
func uninstall(op *plugins.Operation) error {
	if installed := op.Instance.Runtime.Get(installedKey).Text(); installed != "" {
		if err := os.Remove(installed); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	op.Instance.Runtime = op.Instance.Runtime.Without(executableKey, versionKey, installedKey, sourceKey, replacedKey)
	if slices.Contains(op.Instance.Types, ModuleType) {
		return nil // the directory is the module's
	}
	return os.RemoveAll(op.Instance.Dir)
}

// setDirectoryConfig tells a module's scripts where its binary is.
func setDirectoryConfig(op *plugins.Operation) error {
	if op.Source == nil {
		return plugins.Finalf("set_directory_config is an operation of the run_on_host relationship")
	}
	op.Source.Runtime = value.Merge(op.Source.Runtime, only(op.Target.Runtime, executableKey),
		only(op.Target.Properties.Get("terraform_config"), "plugins_dir", "storage_path"))
	return nil
}
