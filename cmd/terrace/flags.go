package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/given"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/store"
)

func deploymentFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVarP(id, "deployment-id", "d", "", "the deployment's `ID`")
}

func requiredDeploymentFlag(cmd *cobra.Command, id *string) {
	deploymentFlag(cmd, id)
	_ = cmd.MarkFlagRequired("deployment-id") // it was defined just above
}

func blueprintFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVarP(id, "blueprint-id", "b", "", "the blueprint's `ID`")
}

func mainFileFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVarP(name, "blueprint-filename", "n", "", "the blueprint's `FILE` in a directory or archive (default blueprint.yaml)")
}

func inputsFlag(cmd *cobra.Command, arguments *[]string) {
	cmd.Flags().StringArrayVarP(arguments, "inputs", "i", nil, "`INPUTS`: NAME=VALUE, a YAML or JSON map, a file or a directory; repeatable")
}

// ignoredFlags accepts switches of cfy that have nothing to switch here.
func ignoredFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Bool(name, false, "accepted for cfy, and ignored")
		_ = cmd.Flags().MarkHidden(name) // it was defined just above
	}
}

// deploymentChoice is a deployment named outright or, as cfy does without a manager, by its blueprint.
type deploymentChoice struct{ id, blueprintID string }

func (c *deploymentChoice) register(cmd *cobra.Command) {
	deploymentFlag(cmd, &c.id)
	cmd.Flags().StringVarP(&c.blueprintID, "blueprint-id", "b", "", "name the deployment by its blueprint's `ID` instead")
}

// resolve takes the deployment from the first of args, if there is one.
func (c *deploymentChoice) resolve(e service, args ...string) (string, error) {
	switch {
	case len(args) > 0 && c.id != "" && c.id != args[0]:
		return "", fmt.Errorf("two deployments are named, %q and %q", args[0], c.id)
	case len(args) > 0:
		return args[0], nil
	case c.id != "":
		return c.id, nil
	case c.blueprintID == "":
		return "", errors.New("name a deployment with -d")
	}
	found, err := e.Blueprint(c.blueprintID)
	if err != nil {
		return "", err
	}
	if len(found.Deployments) != 1 {
		return "", fmt.Errorf("blueprint %q has %d deployments; name one with -d", c.blueprintID, len(found.Deployments))
	}
	return found.Deployments[0], nil
}

// targetFlags say what a deployment is to become.
type targetFlags struct {
	target         engine.Target
	inputs, labels []string
}

func (f *targetFlags) register(cmd *cobra.Command) {
	deploymentFlag(cmd, &f.target.DeploymentID)
	blueprintFlag(cmd, &f.target.BlueprintID)
	mainFileFlag(cmd, &f.target.Address.MainFile)
	inputsFlag(cmd, &f.inputs)
}

func (f *targetFlags) registerLabels(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.labels, "labels", nil, "label the deployment: `KEY:VALUE,...`")
}

// read takes the blueprint's path from the first of args, if there is one.
func (f *targetFlags) read(args ...string) (_ engine.Target, err error) {
	target := f.target
	if len(args) > 0 {
		target.Address.Path = args[0]
	}
	for _, label := range f.labels {
		key, text, ok := strings.Cut(label, ":")
		if !ok || key == "" {
			return target, fmt.Errorf("the label %q is not KEY:VALUE", label)
		}
		target.Labels = append(target.Labels, store.Label{Key: strings.ToLower(key), Value: text})
	}
	target.Inputs, err = given.Read(f.inputs)
	return target, err
}

const whereUsage = "only the instances for which `EXPR` holds, over id, node, type, types, state and runtime_properties"

func filterFlags(cmd *cobra.Command, filter *workflow.Filter) {
	cmd.Flags().Var((*idList)(&filter.NodeIDs), "node-ids", "only these `NODES`, separated by commas")
	cmd.Flags().Var((*idList)(&filter.InstanceIDs), "node-instance-ids", "only these `INSTANCES`, separated by commas")
	cmd.Flags().Var((*nonEmpty)(&filter.Where), "where", whereUsage)
}

// idList is a repeatable flag of ids. An empty one is refused: it is usually an
// unset shell variable, and would otherwise select everything.
type idList []string

func (l *idList) Set(text string) error {
	for id := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
		if id = strings.TrimSpace(id); id == "" {
			return errors.New("an id is empty")
		}
		*l = append(*l, id)
	}
	return nil
}

func (l *idList) String() string { return strings.Join(*l, ",") }

func (l *idList) Type() string { return "ids" }

// nonEmpty is a flag that narrows or guards a run, and so must not vanish with an unset shell variable.
type nonEmpty string

func (n *nonEmpty) Set(text string) error {
	if *n = nonEmpty(text); text == "" {
		return errors.New("it is empty")
	}
	return nil
}

func (n *nonEmpty) String() string { return string(*n) }

func (n *nonEmpty) Type() string { return "text" }
