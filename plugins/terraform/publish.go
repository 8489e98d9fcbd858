package terraform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/kept"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// listsSecretsSince is the version from which a state is known to list the attributes that a provider calls sensitive.
const listsSecretsSince = "1.11.0"

const obfuscated = "**********"

// marker follows the secrets that Terraform was not told are secrets.
func (s *session) marker() report.Marker {
	w := s.work
	sources := []value.Value{w.Settings}
	if current := s.record.Current(); current != nil {
		sources = append(sources, current.Settings) // the state was made with these
	}
	var seeds []string
	for _, v := range w.config.Variables {
		if v.Sensitive && w.tf.Streams() {
			continue
		}
		for _, flat := range sources {
			seeds = slices.Concat(seeds, sensitiveNames(v.Name, flat.Get(settings.VariablesKey, v.Name)),
				sensitiveNames(v.Name, flat.Get(settings.EnvironmentKey, "TF_VAR_"+v.Name)))
		}
	}
	return report.Marker{Flow: w.config.Derived(seeds), Schema: s.record.Schema}
}

func sensitiveNames(name string, given value.Value) []string {
	if given.Kind() != value.KindMap || given.IsSensitive() {
		if given.HasSensitive() {
			return []string{name}
		}
		return nil
	}
	var names []string
	for key, member := range given.Entries() {
		names = append(names, sensitiveNames(name+"."+key, member)...)
	}
	return names
}

// learnSchema asks the providers which attributes of some types are sensitive, unless the record knows.
func (s *session) learnSchema(ctx context.Context, types []string) error {
	if !s.lacksSchema(types) {
		return nil
	}
	schemas, err := s.providerSchemas(ctx)
	if err != nil {
		return err
	}
	s.record.Schema, err = report.SecretAttributes(schemas, slices.AppendSeq(types, maps.Keys(s.record.Schema)))
	if err != nil || s.readOnly {
		return err
	}
	return s.record.Save(s.op.Keeper)
}

// providerSchemas asks once for all the modules that have the same providers.
func (s *session) providerSchemas(ctx context.Context) ([]byte, error) {
	w := s.work
	ask := func() (schemas []byte, err error) {
		err = s.reading(ctx, func() error {
			return w.despiteNeighbours(ctx, func() (err error) { schemas, err = w.tf.Output(ctx, "providers", "schema", "-json"); return err })
		})
		return schemas, err
	}
	if !w.tf.Binary.AtLeast(locksSince) || w.tf.Overridden || kept.Forbidden(w.tf.Job.Env) {
		return ask()
	}
	lock, _ := os.ReadFile(w.layout.Root(workdir.LockFile)) // a module with no provider has none
	return s.schemas.get(fmt.Sprintf("%q %q %q %q", w.tf.Binary.Path, lock, w.config.Providers(), w.state.Providers()), ask)
}

func (s *session) lacksSchema(types []string) bool {
	return slices.ContainsFunc(types, func(name string) bool { return s.record.Schema[name] == nil })
}

// listsSecrets reports whether the open state marks what providers call sensitive.
// A pulled one does not tell who wrote it, so that only the record can vouch for it.
func (s *session) listsSecrets() bool {
	w := s.work
	return isNewWriter(w.state) && (!w.state.Pulled || s.record.Listing == w.edition())
}

// edition tells one version of a state from every other, wherever it is.
func (w *work) edition() record.Place {
	return record.Place{Lineage: w.state.Lineage, Serial: w.state.Serial}
}

func isNewWriter(state report.State) bool {
	writer, err := version.NewVersion(state.Writer)
	return err == nil && !writer.LessThan(version.Must(version.NewVersion(listsSecretsSince)))
}

// published returns the state with its secrets marked.
func (s *session) published(ctx context.Context) (report.Published, error) {
	state := s.work.state
	if !s.listsSecrets() {
		if err := s.learnSchema(ctx, state.Types()); err != nil {
			return report.Published{}, err
		}
	}
	return s.marker().Publish(state)
}

// publish sets the runtime properties from the state.
func (s *session) publish(ctx context.Context) error {
	w := s.work
	published, err := s.published(ctx)
	if err != nil {
		return err
	}
	outputs := s.setPublished(published)
	s.publishNullOutputs()
	s.set(executableKey, value.String(w.tf.Binary.Path))
	s.set(versionKey, versionProperty(w.tf.Binary))
	s.set("last_source_location", value.String(source.Redact(w.Settings.Get(settings.SourceKey, "location").Text())))
	err = s.publishGenerated()
	for output, secret := range w.settings.OutputSecrets.Entries() {
		if entry, ok := outputs.Lookup(output); ok && s.record.Current() != nil {
			err = errors.Join(err, s.op.Secrets.SetSecret(secret.Text(), value.String(settings.Text(entry.Get("value"))).Sensitive()))
		}
	}
	return err
}

// setPublished sets resources and outputs, and returns the latter with nothing obfuscated.
func (s *session) setPublished(published report.Published) value.Value {
	w := s.work
	outputs := published.Outputs
	for name := range w.settings.OutputSecrets.Entries() {
		if entry, ok := outputs.Lookup(name); ok {
			outputs = outputs.With(name, entry.With("value", entry.Get("value").Sensitive()))
		}
	}
	// In one call, so that each hides the other's secrets.
	both := s.op.Conceal(value.List(published.Resources(), outputs)).Items()
	resources, outputs := both[0], both[1]
	s.sensitive = s.sensitive || resources.HasSensitive() || outputs.HasSensitive()
	var shown []value.Entry
	for name, entry := range outputs.Entries() {
		if _, stored := w.settings.OutputSecrets.Lookup(name); entry.Get("sensitive").IsTrue() && (stored || w.settings.Obfuscate) {
			entry = value.String(obfuscated)
		}
		shown = append(shown, value.Entry{Key: name, Value: entry})
	}
	s.set("resources", resources)
	s.set("state", resources)
	s.set("outputs", value.Map(shown...))
	return outputs
}

func (s *session) checkOutputSecrets() error {
	w := s.work
	for output := range w.settings.OutputSecrets.Entries() {
		if w.state.OutputValues[output] == nil {
			return plugins.Finalf("store_output_secrets names the output %q, which the module does not have or left null", output)
		}
	}
	return nil
}

func (s *session) setDrifts(drifts value.Value) {
	s.set("drifts", drifts)
	s.set("is_drifted", value.Bool(drifts.Len() > 0))
}

func (s *session) unpublish() {
	s.op.Instance.Runtime = s.op.Instance.Runtime.Without("resources", "state", "outputs", nullOutputsKey, "drifts", "is_drifted",
		"plan", "plain_text_plan", "last_source_location", executableKey, versionKey, generatedKey,
		"infracost", "plain_text_infracost", "opa_evaluation_result", "opa_evaluation_result_json")
}
