package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform"
)

func (a *app) renderCommand() *cobra.Command {
	var flags moduleFlags
	var to nonEmpty
	cmd := &cobra.Command{
		Use: "render [FILE] NODE --to DIR", Short: "Write a directory in which plain Terraform runs one module",
		Long: `Write a module's source, generated files, variables, backend and lock file to a new
or empty directory, with its state if that lives in the store. The directory holds
secrets. Nothing of the deployment changes.`,
		Example: example("render -d dev app --to /tmp/app"), Args: cobra.RangeArgs(1, 2),
		RunE: a.withHome(func(e *engine.Engine, args []string) error {
			target, node, err := flags.read(args)
			if err != nil {
				return err
			}
			return a.render(e, &flags.taskFlags, target, node, string(to))
		}),
	}
	flags.register(a, cmd)
	cmd.Flags().Var(&to, "to", "the `DIR` to write")
	_ = cmd.MarkFlagRequired("to") // it was defined just above
	return cmd
}

// render works beside the directory, so that a failure leaves nothing half written.
func (a *app) render(e *engine.Engine, flags *taskFlags, target engine.Target, node, to string) (err error) {
	if entries, err := os.ReadDir(to); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists and is not an empty directory; name a new one", to)
	}
	dir, err := filepath.Abs(to)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(dir), 0o700)
	}
	if err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), ".terrace-render")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.RemoveAll(staging)) }()
	filter, err := soleModule(e, target.DeploymentID, node)
	if err != nil {
		return err
	}
	task := engine.LookTask{Name: "render", Task: terraform.RenderTask, Filter: filter, Inputs: value.Map().With("to", value.String(staging))}
	rendered, err := a.performSilently(e, flags, engine.Order{Action: engine.ActionLook, Target: target, Look: task})
	if err != nil {
		return err
	}
	nodes := rendered.Keys()
	switch {
	case len(nodes) == 0:
		return fmt.Errorf("node %q is not a Terraform module of the blueprint", node)
	case len(nodes) > 1:
		return fmt.Errorf("%q stands for several nodes; name one: %s", node, strings.Join(nodes, ", "))
	}
	result := rendered.Get(nodes[0])
	made := filepath.Join(staging, result.Get("instance_id").Text())
	// Unlike os.Rename, the system call replaces an empty directory.
	if err := errors.Join(os.Chmod(made, 0o700), syscall.Rename(made, dir)); err != nil {
		return fmt.Errorf("cannot write %s: %w", to, err)
	}
	result = result.With("root", value.String(filepath.Join(to, result.Get("root").Text())))
	return done(a, result, renderingAdvice(to, result))
}

// soleModule refuses a node with several instances, since each has a state of its own.
func soleModule(e nodeService, deploymentID, node string) (workflow.Filter, error) {
	instances, _ := e.NodeInstances(deploymentID, "") // the deployment need not exist
	var ids []string
	for _, i := range instances {
		if i.ID == node {
			return workflow.Filter{InstanceIDs: []string{node}}, nil
		}
		if i.NodeID == node && i.DeploymentID == deploymentID {
			ids = append(ids, i.ID)
		}
	}
	if len(ids) > 1 {
		return workflow.Filter{}, fmt.Errorf("node %q has %d instances; name one: %s", node, len(ids), strings.Join(ids, ", "))
	}
	return workflow.Filter{NodeIDs: []string{node}}, nil
}

func renderingAdvice(dir string, result value.Value) string {
	lines := []string{"wrote " + dir + ", which holds secrets in clear; to use it:", "  cd " + result.Get("root").Text()}
	if name := result.Get("environment_file").Text(); name != "" {
		lines = append(lines, "  . ./"+name)
	}
	program := "  " + result.Get("program").Text()
	lines = append(lines, program+" init", strings.Join(append([]string{program, "plan"}, result.Get("flags").Texts()...), " "))
	if result.Get("copied_state").IsTrue() {
		lines = append(lines, "The state there is a copy. If you change it, bring it back with terrace state push, or stop using the node.")
	}
	return strings.Join(lines, "\n")
}
