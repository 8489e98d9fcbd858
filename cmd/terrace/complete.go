package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/store"
)

// nameSource lists what can be completed, given the -d typed so far. An error leaves it empty.
type nameSource func(e service, deploymentID string) []string

func (a *app) deploymentNames(e service, _ string) []string {
	deployments, _ := e.Deployments("")
	return append(a.repository.Declared(), namesOf(deployments, func(d engine.Deployment) string { return d.ID })...)
}

func blueprintNames(e service, _ string) []string {
	blueprints, _ := e.Blueprints()
	return namesOf(blueprints, func(b engine.Blueprint) string { return b.ID })
}

func nodeNames(e service, deploymentID string) []string {
	instances, _ := e.NodeInstances(deploymentID, "")
	return namesOf(instances, func(i engine.NodeInstance) string { return i.NodeID })
}

// workflowNames offers every deployment's workflows if none is named yet, since -d usually comes after.
func (a *app) workflowNames(e service, deploymentID string) (names []string) {
	const mostDeployments = 20
	ids := []string{deploymentID}
	if deploymentID == "" {
		ids = a.deploymentNames(e, "")
	}
	for _, id := range ids[max(0, len(ids)-mostDeployments):] {
		workflows, _ := e.Workflows(id)
		for _, workflow := range workflows {
			if workflow.Unavailable == "" {
				names = append(names, workflow.Name)
			}
		}
	}
	return names
}

func (a *app) complete(names nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, _ := a.config()
		// Pressing Tab must not create a home.
		sign := filepath.Join(config.Home, store.FileName)
		if config.StoreURL != "" {
			sign = config.KeyFile
		}
		chosen, _ := a.chosenServer()
		if _, err := os.Stat(sign); err != nil && chosen.URL == "" {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		e, err := a.service()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var deploymentID string
		if flag := cmd.Flags().Lookup("deployment-id"); flag != nil {
			deploymentID = flag.Value.String()
		}
		found := slices.DeleteFunc(names(e, deploymentID), func(name string) bool { return !strings.HasPrefix(name, typed) })
		slices.Sort(found)
		return slices.Compact(found), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeFirst(names nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.complete(names)(cmd, args, typed)
	}
}

func (a *app) completeFlags(cmd *cobra.Command) {
	for flag, names := range map[string]nameSource{
		"deployment-id": a.deploymentNames, "blueprint-id": blueprintNames, "workflow-id": a.workflowNames,
		"node-ids": nodeNames, "node-name": nodeNames, "node": nodeNames,
	} {
		if cmd.Flags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, a.complete(names)) // the flag exists, and is registered once
		}
	}
}
