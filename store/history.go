package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ExecutionColumns returns the columns that an [ExecutionQuery] can match, and those that it can sort by.
func ExecutionColumns() (matched, sorted []string) {
	return []string{"id", "deployment_id", "blueprint_id", "workflow_id", "status", "created_by", "schedule_id"},
		[]string{"created_at", "started_at", "ended_at"}
}

// ExecutionQuery chooses a page of executions, which are oldest first unless it says otherwise.
type ExecutionQuery struct {
	// Matching holds, by column, the texts of which that column must be one.
	Matching    map[string][]string
	SortBy      string
	Descending  bool
	Skip, Limit int
}

func (q ExecutionQuery) where() (condition string, args []any, _ error) {
	matched, _ := ExecutionColumns()
	condition = ` WHERE TRUE`
	for _, name := range slices.Sorted(maps.Keys(q.Matching)) {
		if !slices.Contains(matched, name) {
			return "", nil, fmt.Errorf("executions cannot be chosen by %q", name)
		}
		var places []string
		for _, text := range q.Matching[name] {
			args = append(args, text)
			places = append(places, fmt.Sprint("$", len(args)))
		}
		condition += ` AND ` + name + ` IN (` + strings.Join(places, ", ") + `)`
	}
	return condition, args, nil
}

func (q ExecutionQuery) order() (string, error) {
	direction, nulls := ` ASC`, ` NULLS FIRST`
	if q.Descending {
		direction, nulls = ` DESC`, ` NULLS LAST`
	}
	switch _, sorted := ExecutionColumns(); {
	case q.SortBy == "" || q.SortBy == "created_at":
		return ` ORDER BY number` + direction, nil
	case slices.Contains(sorted, q.SortBy):
		return ` ORDER BY ` + q.SortBy + direction + nulls + `, number` + direction, nil
	}
	return "", fmt.Errorf("executions cannot be sorted by %q", q.SortBy)
}

// ExecutionPage returns a page of executions, and how many match in all. It decrypts only the page.
func (s *Store) ExecutionPage(q ExecutionQuery) (page []Execution, total int, _ error) {
	where, args, err := q.where()
	if err != nil {
		return nil, 0, err
	}
	order, err := q.order()
	if err != nil {
		return nil, 0, err
	}
	page, err = all(s.readers, s.scanExecution, fmt.Sprintf(`%s%s%s LIMIT %d OFFSET %d`, selectExecutions, where, order, q.Limit, q.Skip), args...)
	if err != nil || q.Skip == 0 && len(page) < q.Limit {
		return page, len(page), err
	}
	total, err = one(s.readers, &NotFoundError{}, column[int], `SELECT count(*) FROM executions`+where, args...)
	return page, total, err
}
