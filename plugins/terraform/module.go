package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/config"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// module is a snapshot with all that can be learnt of it without running anything.
type module struct {
	record.Snapshot
	settings settings.Settings
	tree     source.Tree
	// config includes files, which are ours to add to the root module.
	config *config.Module
	files  map[string][]byte
	reach  config.Reach
}

// blueprintSettings returns the node's settings as the blueprint has them today.
func (s *session) blueprintSettings() value.Value {
	return settings.Normalize(s.op.Instance.Properties)
}

// overrides returns the remembered overrides that still hold.
func (s *session) overrides() []settings.Override {
	remembered := s.record.Overrides
	if current := s.record.Current(); current != nil {
		remembered = current.Overrides
	}
	return settings.Holding(remembered, s.blueprintSettings())
}

// today resolves the module as the blueprint, the remembered overrides and the given inputs have it.
func (s *session) today(ctx context.Context, inputs value.Value, policy fetching) (*module, error) {
	overrides, err := settings.Overriding(s.overrides(), s.blueprintSettings(), inputs)
	if err != nil {
		return nil, plugins.Final(err)
	}
	return s.resolve(ctx, overrides, s.record.Current(), policy)
}

// sourceInputs returns the operation's inputs that override the source and the variables.
func (s *session) sourceInputs() value.Value {
	return only(s.op.Inputs, settings.SourceKey, settings.SourcePathKey, settings.VariablesKey, settings.EnvironmentKey)
}

func only(all value.Value, keys ...string) value.Value {
	return all.Without(all.Without(keys...).Keys()...)
}

func (s *session) resolve(ctx context.Context, overrides []settings.Override, earlier *record.Snapshot, policy fetching) (*module, error) {
	m, err := s.assemble(ctx, settings.Overridden(s.blueprintSettings(), overrides), overrides, earlier, policy)
	if err == nil && m.Settings.HasUnknown() && s.op.Task != PreviewTask {
		return nil, s.unresolved()
	}
	return m, err
}

func (s *session) unresolved() error {
	return cmp.Or(s.op.Instance.Unresolved, errors.New("a property of the module is not known yet"))
}

// assemble gathers the files that a flat map names. Its variables may be unknown.
func (s *session) assemble(ctx context.Context, flat value.Value, overrides []settings.Override, earlier *record.Snapshot, policy fetching) (*module, error) {
	if settings.Unplannable(flat) != "" {
		return nil, s.unresolved()
	}
	from, err := settings.ParseSource(flat)
	if err != nil {
		return nil, plugins.Final(err)
	}
	parsed, err := settings.Parse(flat)
	if err != nil {
		return nil, plugins.Final(err)
	}
	if earlier == nil {
		earlier, policy = &record.Snapshot{}, fetchAll
	}
	snapshot := record.Snapshot{Settings: s.concealSettings(flat), Overrides: overrides, Source: earlier.Source}
	if snapshot.Binary, err = s.binarySpec(earlier.Binary); err != nil {
		return nil, err
	}
	if was, _ := settings.ParseSource(earlier.Settings); policy.coversSource(from) || !was.SameAddress(from) {
		if snapshot.Source, err = s.locate(ctx, from, snapshot.Binary); err != nil {
			return nil, err
		}
	}
	if snapshot.VariableFiles, err = s.readFiles(ctx, parsed.VariableFiles, snapshot.Source, earlier.VariableFiles, policy); err != nil {
		return nil, err
	}
	if snapshot.BackendFiles, err = s.readFiles(ctx, parsed.BackendFiles, snapshot.Source, earlier.BackendFiles, policy); err != nil {
		return nil, err
	}
	if snapshot.LockFile, err = s.readLockFile(parsed.LockFile); err != nil {
		return nil, err
	}
	return s.load(snapshot)
}

// recorded returns the module as it was last applied, with today's credentials.
func (s *session) recorded(secretsOnly bool) (*module, error) {
	m, err := s.load(*s.record.Current())
	if err != nil {
		return nil, err
	}
	today := s.fitted(m.config, settings.Overridden(s.blueprintSettings(), m.Overrides))
	fresh := settings.Freshness{SecretsOnly: secretsOnly, Variable: func(name string) bool {
		declared, _ := m.config.Variable(name)
		return declared.Ephemeral || m.config.FeedsProvider(name, true)
	}}.Freshened(m.Settings, today)
	if s.op.PreferProperties {
		fresh = settings.Preferring(m.Settings, today)
	}
	if fresh.Equal(m.Settings) {
		return m, nil
	}
	m.Settings = fresh
	return s.load(m.Snapshot)
}

// existing returns the module that can reach the state: the recorded one, on today's binary, if there is a record.
func (s *session) existing(ctx context.Context) (*module, error) {
	if s.record.Current() == nil {
		return s.today(ctx, value.Null(), fetchAll)
	}
	m, err := s.recorded(true)
	if err != nil {
		return nil, err
	}
	if spec, err := s.binarySpec(m.Binary); err == nil {
		m.Binary = spec
	}
	return m, nil
}

func (s *session) load(snapshot record.Snapshot) (*module, error) {
	m := &module{Snapshot: snapshot}
	var err error
	if m.tree, err = s.tree(snapshot.Source.Tree); err != nil {
		return nil, err
	}
	files := m.tree.FS(s.op.Keeper)
	m.config, _ = s.modules.get(snapshot.Source, func() (*config.Module, error) { return config.Load(files, snapshot.Source.Root), nil })
	m.Settings = s.fitted(m.config, m.Settings)
	s.sensitive = s.sensitive || m.Settings.HasSensitive() || slices.ContainsFunc(m.config.Variables, func(v config.Variable) bool { return v.Sensitive })
	if m.settings, err = settings.Parse(m.Settings); err != nil {
		return nil, plugins.Final(err)
	}
	m.addLockTimeout()
	if err := m.generate(); err != nil {
		return nil, plugins.Final(err)
	}
	var texts []string
	for _, file := range m.VariableFiles {
		texts = append(texts, file.Text)
	}
	if m.reach, err = m.config.Reach(files, m.settings.Variables, texts); err != nil {
		return nil, plugins.Final(err)
	}
	m.Reach = workdir.Reached(m.tree, m.reach).ID()
	return m, nil
}

// fitted returns settings with the default variables that a module takes, and with their secrets marked.
func (s *session) fitted(declared *config.Module, flat value.Value) value.Value {
	return s.markVariables(declared, s.concealSettings(settings.WithDefaults(flat, declared.Declares)))
}

// generate makes the files that the settings stand for.
func (m *module) generate() error {
	providerFile := m.freeName(m.settings.Provider.Get("filename"), "provider.tf")
	requiredFile := m.freeName(m.settings.RequiredProviders.Get("filename"), "versions.tf.json")
	if !config.IsConfig(requiredFile) || !config.IsConfig(providerFile) || strings.HasSuffix(providerFile, ".json") ||
		providerFile == requiredFile || strings.Contains(providerFile+requiredFile, "/") {
		return fmt.Errorf("the filenames %q of provider and %q of required_providers must be two plain names that end in .tf; "+
			"the second may end in .tf.json", providerFile, requiredFile)
	}
	backend, backendErr := generate.Backend(m.settings.Backend, m.settings.BackendVariables)
	providers, providersErr := generate.Providers(m.settings.Provider.Get("providers"))
	required, requiredErr := generate.RequiredProviders(m.settings.RequiredProviders.Get("required_providers"), strings.HasSuffix(requiredFile, ".json"))
	m.files = map[string][]byte{}
	for name, content := range map[string][]byte{generate.BackendFile: backend, providerFile: providers, requiredFile: required} {
		if content != nil {
			m.files[name] = content
		}
	}
	m.config = m.config.With(m.files)
	if m.LockFile.Name != "" {
		m.files[workdir.LockFile] = []byte(m.LockFile.Text)
	}
	return errors.Join(backendErr, providersErr, requiredErr)
}

// freeName returns a name for a file of ours that no file of the source has.
func (m *module) freeName(given value.Value, fallback string) string {
	name := cmp.Or(given.Text(), fallback)
	for {
		if _, taken := m.tree.Lookup(path.Join(m.Source.Root, name)); !taken {
			return name
		}
		name = "terrace_" + name
	}
}

// concealSettings marks the credentials among the settings, and makes them known to the execution.
func (s *session) concealSettings(flat value.Value) value.Value {
	markKeys := func(options value.Value, all bool) value.Value {
		for key, item := range options.Entries() {
			if (all || isCredential(key)) && item.Kind() == value.KindString && !strings.HasPrefix(item.Text(), "var.") && !strings.Contains(item.Text(), "${") {
				options = options.With(key, item.Sensitive())
			}
		}
		return options
	}
	for key, item := range flat.Entries() {
		switch key {
		case settings.SourceKey, settings.BackendConfigKey, settings.EnvironmentKey:
			flat = flat.With(key, markKeys(item, false))
		case settings.BackendKey:
			for part, options := range only(item, "options", "credentials").Entries() {
				item = item.With(part, markKeys(options, part == "credentials"))
			}
			flat = flat.With(key, item)
		}
	}
	return s.op.Conceal(flat)
}

func isCredential(key string) bool {
	key = strings.ToLower(key)
	return slices.ContainsFunc([]string{"password", "secret", "token", "access_key", "secret_key", "private_key", "encryption_key", "conn_str"},
		func(ending string) bool { return strings.HasSuffix(key, ending) })
}

// markVariables marks the variables that the module declares sensitive or ephemeral.
func (s *session) markVariables(declared *config.Module, flat value.Value) value.Value {
	for _, v := range declared.Variables {
		for key, name := range map[string]string{settings.VariablesKey: v.Name, settings.EnvironmentKey: "TF_VAR_" + v.Name} {
			if given := flat.Get(key, name); (v.Sensitive || v.Ephemeral) && !given.IsNull() && !flat.Get(key).IsUnknown() {
				flat = flat.With(key, flat.Get(key).With(name, given.Sensitive()))
			}
		}
	}
	return s.op.Conceal(flat)
}
