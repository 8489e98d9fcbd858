package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/starter"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/run"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [DIRECTORY]", Short: "Write a starter blueprint for the root modules below a directory",
		Long: `Write blueprint.yaml, with a node for each root module below the directory and an
input for each variable that a module requires and that none of its files sets. An
existing file is never replaced.

Files such as envs/dev.tfvars and envs/dev.tfbackend, and local workspaces, are
chosen by the deployment's id. What is not clear is left to you in a comment.`,
		Example: example("init"), Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
			draft, err := starter.Blueprint(os.DirFS(dir))
			if err != nil {
				return err
			}
			path := filepath.Join(dir, deploy.DefaultMainFile)
			if err := writeNew(path, draft.Text); err != nil {
				return err
			}
			return done(a, struct {
				File  string   `json:"file"`
				Nodes []string `json:"nodes"`
			}{path, draft.Nodes}, nextSteps(path, draft))
		},
	}
}

func nextSteps(path string, draft starter.Draft) string {
	steps := fmt.Sprintf("wrote %s with %s\n", path, count(len(draft.Nodes), "node"))
	if len(draft.Unlocated) > 0 {
		steps += "say where the state is of " + run.Enumerate(draft.Unlocated) + ", as the comments show\n"
	}
	if len(draft.Unused) > 0 {
		steps += "say which deployments read " + run.Enumerate(draft.Unused) + ", as the comments show; until then none does\n"
	}
	if len(draft.Deployments) > 0 {
		steps += "its files and workspaces are for the deployments " + run.Enumerate(draft.Deployments) + "\n"
	}
	steps += "look it over, then run: terrace plan " + path
	if len(draft.Deployments) > 0 {
		steps += " -d " + draft.Deployments[0]
	}
	if len(draft.Inputs) > 0 {
		steps += " -i NAME=VALUE, for " + run.Enumerate(draft.Inputs)
	}
	return steps
}

func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s already exists; move it away to start afresh", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
