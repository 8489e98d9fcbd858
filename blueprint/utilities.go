package blueprint

import (
	"slices"
	"strings"
)

// The utilities plugin can be imported for its key pairs. These are its other parts, kept so
// that a blueprint which needs one is told what it lacks, and not that it has a typo.
var (
	absentUtilityTypes = []string{
		"cloudify.nodes.CloudInit.CloudConfig", "cloudify.nodes.File", "cloudify.nodes.ftp",
		"cloudify.nodes.DeploymentProxy", "cloudify.nodes.NodeInstanceProxy",
		"cloudify.nodes.ConfigurationLoader", "configuration_loader", "cloudify.relationships.load_from_config", "load_from_config",
		"cloudify.nodes.terminal.Raw", "cloudify.terminal.raw",
		"cloudify.nodes.rest.Requests", "cloudify.rest.Requests", "cloudify.nodes.rest.BunchRequests", "cloudify.rest.BunchRequests",
		"cloudify.nodes.secrets.Reader", "cloudify.nodes.secrets.Writer",
		"cloudify.nodes.resources.List", "cloudify.nodes.resources.ListItem", "cloudify.nodes.resources.ModifiedIso",
		"cloudify.relationships.resources.reserve_list_item",
	}
	absentUtilityPlugins = []string{
		"cfy_files", "cfy_ftp", "cfy_util", "cloudify_custom_workflow", "cloudify_hooks_workflow", "cloudinit", "configuration",
		"iso", "lifecycle_operations", "resources", "rest", "scalelist", "secrets", "suspend", "terminal",
	}
)

// isAbsentUtilityTask also looks at the Python package, since resources.sh is more likely a script.
func isAbsentUtilityTask(text string) bool {
	plugin, task, _ := strings.Cut(text, ".")
	return slices.Contains(absentUtilityPlugins, plugin) && strings.HasPrefix(task, "cloudify_")
}

func absentUtility(kind, name string) error {
	return problemf("of that plugin it has only cloudify.nodes.keys.RSAKey; a script or a Terraform module can do the rest",
		`terrace does not have the %s %q of the plugin "cloudify-utilities-plugin"`, kind, name)
}
