package deploy

import (
	"cmp"
	"slices"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/plugins"
)

// Plugins are the plugins that this program has.
type Plugins []plugins.Plugin

// Find returns the plugin of a name.
func (p Plugins) Find(name string) (plugins.Plugin, bool) {
	at := slices.IndexFunc(p, func(plugin plugins.Plugin) bool { return plugin.Name == name })
	if at < 0 {
		return plugins.Plugin{}, false
	}
	return p[at], true
}

// Traits are a node's traits, with the plugin that declares them.
type Traits struct {
	plugins.Traits
	Plugin string
}

// Previews reports whether the node can plan its own changes.
func (t Traits) Previews() bool { return t.PreviewTask != "" }

// PlanTask is the task that tells what would become of the node's resources, or "".
func (t Traits) PlanTask() string { return cmp.Or(t.PreviewTask, t.InsideTask) }

// PassesUpdatesDown reports whether the node holds others, and its update is still the plugin's own, which converges them.
func (v *View) PassesUpdatesDown() bool {
	update := v.Node.Operations["cloudify.interfaces.lifecycle.update"]
	return v.Traits.InsideTask != "" && Mapped(update) && update.Plugin == v.Traits.Plugin
}

// UpdatesItself reports whether the node's update operation knows for itself if there is anything to do.
func (v *View) UpdatesItself() bool { return v.Traits.Previews() || v.PassesUpdatesDown() }

// Traits returns those of the nearest of a node's types that has any.
func (p Plugins) Traits(node *blueprint.Node) Traits {
	for _, name := range slices.Backward(node.Types) {
		for _, plugin := range p {
			if traits, ok := plugin.Traits[name]; ok {
				return Traits{traits, plugin.Name}
			}
		}
	}
	return Traits{}
}
