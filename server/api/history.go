package api

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

// ExecutionListing is the input of [ListExecutions].
type ExecutionListing struct {
	ByDeployment
	DryRun string `query:"is_dry_run" enum:"true,True,false,False"`
	System bool   `query:"is_system_workflow" doc:"No workflow is one."`
	Brief  bool   `query:"brief" doc:"Leave out blueprint_id, ended_at, error and parameters, which is quicker."`
}

// EndedBefore is the input of [DeleteExecutions].
type EndedBefore struct {
	Time string `query:"ended_before" required:"true" doc:"A time such as 2024-01-02T03:04:05Z."`
}

// The routes of the whole history, which may be long, so that the store does all the choosing.
var (
	ListExecutions = Route[ExecutionListing, Page[ManagerExecution]]{
		Pattern: "GET /executions", Role: access.Viewer, Summary: "List executions, oldest first", serve: listExecutions,
	}
	DeleteExecutions = Route[EndedBefore, engine.Collected]{
		Pattern: "DELETE /executions", Role: access.Admin, Summary: "Remove old executions, except each deployment's latest",
		serve: func(c Call, in EndedBefore) (engine.Collected, error) {
			if len(c.Request.URL.Query()) > 1 {
				return engine.Collected{}, errors.New("this removes the old executions of every deployment, and takes no parameter but ended_before")
			}
			before, err := readTime(in.Time)
			if err != nil {
				return engine.Collected{}, err
			}
			return c.Engine.CollectExecutions(before)
		},
	}
)

func listExecutions(c Call, in ExecutionListing) (none Page[ManagerExecution], _ error) {
	filters, err := c.filters(in)
	if err != nil {
		return none, err
	}
	query, err := in.query(filters)
	if err != nil || in.System {
		return none, err
	}
	parts, total, err := c.Engine.ExecutionPage(query, !in.Brief)
	return pageInParts(total, in.listing(), func(yield func([]ManagerExecution, error) bool) {
		for found, err := range parts {
			items := make([]ManagerExecution, len(found))
			for at, x := range found {
				items[at], _ = managerExecution(x, nil)
			}
			if !yield(items, err) {
				return
			}
		}
	}), err
}

func (in ExecutionListing) query(filters url.Values) (store.ExecutionQuery, error) {
	query := store.ExecutionQuery{Matching: filters, IDHolds: in.Search, Skip: in.Offset, Limit: in.listing().Size}
	texts, times := store.ExecutionColumns()
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		if !slices.Contains(texts, name) {
			return query, deploy.Unknown("filter", name, texts)
		}
	}
	if in.DeploymentID != "" {
		filters.Set("deployment_id", in.DeploymentID)
	}
	if slices.Contains(filters["status"], terminated) {
		filters.Add("status", string(store.Completed))
	}
	if in.DryRun != "" {
		query.DryRun = new(strings.EqualFold(in.DryRun, "true"))
	}
	for _, key := range in.Sort {
		field, descending := sortKey(key)
		if all := slices.Concat(texts, times); !slices.Contains(all, field) {
			return query, deploy.Unknown("field to sort by", field, all)
		}
		query.Order = append(query.Order, store.Ordering{Column: field, Descending: descending})
	}
	for _, text := range in.Ranges {
		period, err := readRange(text)
		if err != nil {
			return query, err
		}
		query.Periods = append(query.Periods, period)
	}
	return query, nil
}
