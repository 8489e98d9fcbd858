package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
)

// show writes one result: as JSON, or a field on each line.
func show[T any](a *app, result T, err error) error {
	if err != nil {
		return err
	}
	data, err := value.Of(result)
	if a.json {
		a.out.JSON(data)
	} else {
		a.out.Fields(data)
	}
	return err
}

// done confirms a change: by its result as JSON, or in a sentence.
func done[T any](a *app, result T, sentence string) error {
	if a.json {
		return show(a, result, nil)
	}
	if !a.quiet {
		a.out.Linef("%s", display.Clean(sentence))
	}
	return nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// named is the result of a change that leaves nothing else to tell.
type named struct {
	ID string `json:"id"`
}

// failure is an error in JSON. The zero failure adds nothing to a result.
type failure struct {
	Error       string                `json:"error,omitempty"`
	Code        engine.FaultCode      `json:"error_code,omitempty"`
	Diagnostics blueprint.Diagnostics `json:"diagnostics,omitempty"`
}

func failureOf(err error) failure {
	if fault := engine.FaultOf(err); fault != nil {
		return failure{fault.Message, fault.Code, fault.Diagnostics}
	}
	return failure{}
}

func (a *app) warn(warnings blueprint.Diagnostics) {
	if len(warnings) > 0 {
		a.err.Linef("%s", display.Clean(warnings.Error()))
	}
}

// listing makes a command list what fetch returns, with the flags that sort and page it.
func listing[T any](a *app, cmd *cobra.Command, fetch func(e service, args []string) ([]T, error), columns ...string) *cobra.Command {
	return pagedListing(a, cmd, new(paging), fetch, columns...)
}

// pagedListing is [listing] for a fetch that may do the paging itself, and then clears page.
func pagedListing[T any](a *app, cmd *cobra.Command, page *paging, fetch func(e service, args []string) ([]T, error), columns ...string) *cobra.Command {
	flags := cmd.Flags()
	flags.StringVar(&page.sortBy, "sort-by", "", "sort by this `FIELD`")
	flags.BoolVar(&page.descending, "descending", false, "reverse the order")
	flags.UintVar(&page.offset, "pagination-offset", 0, "skip the first `N` rows")
	flags.UintVar(&page.size, "pagination-size", 0, "list at most `N` rows (default: all)")
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = a.withService(func(e service, args []string) error {
		items, err := fetch(e, args)
		if err != nil {
			return err
		}
		var data value.Value
		if a.json || a.verbosity > 0 || page.sortBy != "" {
			data, err = value.Of(items)
		} else {
			data, err = display.Columns(items, columns...)
		}
		if err != nil {
			return err
		}
		rows, err := page.apply(data.Items())
		switch {
		case err != nil:
		case a.json:
			a.out.JSON(value.List(rows...))
		case a.verbosity > 0:
			for _, row := range rows {
				a.out.Fields(row)
				a.out.Linef("")
			}
		default:
			a.out.Table(rows, columns...)
		}
		return err
	})
	return cmd
}

type paging struct {
	sortBy       string
	descending   bool
	offset, size uint
}

func (p paging) apply(rows engine.Rows) (engine.Rows, error) {
	if err := rows.Sort(p.sortBy, p.descending); err != nil {
		return nil, fmt.Errorf("--sort-by: %w", err)
	}
	rows = rows[min(p.offset, uint(len(rows))):]
	if p.size > 0 {
		rows = rows[:min(p.size, uint(len(rows)))]
	}
	return rows, nil
}
