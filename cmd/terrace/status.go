package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show whether the server in use, or else the home's store, works", Example: example("status"), Args: cobra.NoArgs,
		RunE: a.withService(func(e service, _ []string) error {
			status, err := e.Status()
			if err != nil {
				return err
			}
			names := slices.Sorted(maps.Keys(status.Services))
			if a.json {
				err = show(a, status, nil)
			} else {
				var rows []value.Value
				for _, name := range names {
					part := status.Services[name]
					rows = append(rows, value.Map().With("service", value.String(name)).With("status", value.String(part.Status)).With("detail", value.String(part.Detail)))
				}
				a.out.Table(rows, "service", "status", "detail")
			}
			if status.OK() {
				return err
			}
			// The table cuts a long detail short, and with it the remedy.
			for _, name := range names {
				if part := status.Services[name]; part.Status != "Active" {
					err = errors.Join(err, fmt.Errorf("the service %q is inactive: %s", name, part.Detail))
				}
			}
			return err
		}),
	}
}
