package terraform

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// whereabouts is what files and settings alone tell of the place of a module's state. Any part may be unknown.
type whereabouts struct {
	kind, workspace, environment value.Value
	// options holds the backend's settings. Unless complete, there may be more.
	options  value.Value
	complete bool
}

// whereabouts implements [plugins.Traits.Whereabouts].
func (f *footprints) whereabouts(blobs plugins.Blobs, id string, properties value.Value) (plugins.Whereabouts, error) {
	tree, err := f.tree(blobs, id)
	if err != nil {
		return plugins.Whereabouts{}, err
	}
	w := whereaboutsOf(tree.FS(blobs), settings.Normalize(properties))
	return plugins.Whereabouts{MayBeAt: w.allow, Spelling: w.spelling()}, nil
}

func whereaboutsOf(files fs.FS, flat value.Value) whereabouts {
	w := whereabouts{kind: value.Unknown(), environment: value.Unknown(), options: value.Map()}
	if own, credentials := flat.Get(settings.EnvironmentKey), flat.Get(settings.BackendKey, "credentials"); !own.IsUnknown() && !credentials.IsUnknown() {
		w.environment = value.Merge(own, credentials)
	}
	var m *config.Module
	if !only(flat, settings.SourceKey, settings.SourcePathKey).HasUnknown() {
		m, files, _ = readLocalModule(files, flat) // a source that cannot be read tells nothing
	}
	switch backend := flat.Get(settings.BackendKey); {
	case backend.IsUnknown() || backend.Get("name").IsUnknown() || flat.Get(settings.SourceKey).IsUnknown():
	case !backend.Get("name").IsEmpty():
		w.kind, w.complete = backend.Get("name"), true
		w.overlay(backend.Get("options"), generate.IsLiteral)
	case m != nil && !m.Broken:
		w.kind, w.complete = value.String(m.Backend.Kind), true
		w.overlay(m.BackendSettings(), isText)
	}
	w.overlayFiles(files, m, flat.Get(settings.BackendFilesKey))
	w.overlay(flat.Get(settings.BackendConfigKey), isText)
	if flags := flat.Get("flags_override"); flags.HasUnknown() || strings.Contains(string(value.List(flags, w.environment).JSON()), "backend-config") {
		w.overlay(value.Unknown(), isText)
	}
	switch w.workspace = flat.Get(settings.WorkspaceKey); {
	case flat.Get(settings.SourceKey).IsUnknown():
		w.workspace = value.Unknown()
	case w.workspace.IsNull():
		w.workspace = w.environment.Get("TF_WORKSPACE")
	}
	return w
}

func isText(v value.Value) bool { return v.Kind() == value.KindString }

// overlay adds settings that win over those before them. It trusts only those that are plain.
func (w *whereabouts) overlay(layer value.Value, plain func(value.Value) bool) {
	if layer.IsUnknown() {
		w.options, w.complete = value.Map(), false
	}
	for key, option := range layer.Entries() {
		if option.Kind() == value.KindBool || option.Kind() == value.KindInt {
			option = value.String(option.Text())
		}
		if !plain(option) {
			option = value.Unknown()
		}
		w.options = w.options.With(key, option)
	}
}

func (w *whereabouts) overlayFiles(files fs.FS, m *config.Module, names value.Value) {
	if names.HasUnknown() || m == nil && names.Len() > 0 {
		w.overlay(value.Unknown(), isText)
		return
	}
	for _, name := range names.Texts() {
		layer := value.Unknown()
		if text := bundledText(files, m.Dir, name); text != "" {
			layer = config.SettingsIn(privateName("", 0, record.File{Name: name, Text: text}), []byte(text))
		}
		w.overlay(layer, isText)
	}
}

// spelling is [plugins.Whereabouts.Spelling].
func (w whereabouts) spelling() string {
	kind, all := w.kind.Text(), value.List(w.kind, w.workspace, w.options, w.environment)
	if kind == "" || !w.complete || all.HasUnknown() || kind == "local" && !path.IsAbs(w.options.Get("path").Text()) {
		return ""
	}
	parts := []string{kind, cmp.Or(w.workspace.Text(), settings.DefaultWorkspace)}
	for _, key := range slices.Sorted(slices.Values(w.options.Keys())) {
		parts = append(parts, key+"="+w.options.Get(key).Text())
	}
	for at, variable := range (report.Backend{Kind: kind, Config: w.options}).StandIns() {
		given := w.environment.Get(variable).Text()
		// Only the first says which server it is.
		if given == "" && variable != "" && at == 0 {
			given = plugins.Ambient
		}
		parts = append(parts, given)
	}
	return strings.Join(parts, "\n")
}

// allow is false only if the state cannot be at a location that [describe] has spelt.
func (w whereabouts) allow(location string) bool {
	place, workspace, _ := strings.Cut(strings.TrimSuffix(location, ")"), " (workspace ")
	kind, _, _ := strings.Cut(place, " ")
	switch own := plugins.Definite(w.workspace); {
	case !plugins.Definite(w.kind).IsUnknown() && w.kind.Text() != kind:
		return false
	case !own.IsUnknown() && cmp.Or(own.Text(), settings.DefaultWorkspace) != cmp.Or(workspace, settings.DefaultWorkspace):
		return false
	}
	getenv := func(name string) string {
		if !w.complete {
			return "" // a setting would win over it
		}
		return plugins.Definite(w.environment.Get(name)).Text()
	}
	return !slices.ContainsFunc(report.Backend{Kind: kind, Config: w.options.Transform(plugins.Definite)}.Coordinates(getenv), func(part string) bool {
		return !strings.Contains(location+" ", " "+part+" ")
	})
}
