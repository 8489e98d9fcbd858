package terraform

import (
	"cmp"
	"context"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// followTask is [plugins.Traits.FollowTask].
const followTask = "terrace.follow"

// follow takes in a state that someone's own Terraform has written to the store.
func (s *session) follow(ctx context.Context) error {
	s.work = nil // the state has changed under it
	if err := s.openUnguarded(ctx); err != nil {
		return err
	}
	if s.work.backend != "" {
		return plugins.Finalf("the module keeps its state in %s", describe(s.work.place()))
	}
	// A state without resources gives no record, but may have outputs.
	if err := s.acceptState(ctx); err != nil || s.record.Current() != nil {
		return err
	}
	return s.publish(ctx)
}

// ownBackend implements [plugins.Traits.OwnBackend]. Before the first apply it knows only of sources that need no fetching.
func ownBackend(keeper plugins.Keeper, tree string, properties value.Value) (string, error) {
	recorded, err := record.Load(keeper)
	if err != nil {
		return "", err
	}
	if recorded.Current() != nil {
		return recorded.Place.Backend, nil
	}
	files, err := source.Load(keeper, tree)
	if err != nil {
		return "", err
	}
	flat := settings.Normalize(properties)
	kind := flat.Get(settings.BackendKey, "name").Text()
	// A source that cannot be read is for a run to report.
	if m, _, _ := readLocalModule(files.FS(keeper), flat); m != nil {
		kind = cmp.Or(kind, m.Backend.Kind)
	}
	if kind == "local" {
		return "", nil
	}
	return kind, nil
}
