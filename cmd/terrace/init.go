package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/starter"
	"github.com/terrace/terrace/engine/deploy"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [DIRECTORY]", Short: "Write a starter blueprint for the root modules below a directory",
		Long: `Write blueprint.yaml, with a node for each root module below the directory and an
input for each variable that a module requires. An existing file is never replaced.`,
		Example: example("init"), Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
			text, nodes, err := starter.Blueprint(os.DirFS(dir))
			if err != nil {
				return err
			}
			path := filepath.Join(dir, deploy.DefaultMainFile)
			if err := writeNew(path, text); err != nil {
				return err
			}
			return done(a, struct {
				File  string   `json:"file"`
				Nodes []string `json:"nodes"`
			}{path, nodes}, fmt.Sprintf("wrote %s with %s; look it over, then run: terrace plan %[1]s", path, count(len(nodes), "node")))
		},
	}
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
