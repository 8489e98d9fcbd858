package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ExecutionColumns returns the columns that an [ExecutionQuery] can name: those of texts, and those of times.
func ExecutionColumns() (texts, times []string) {
	return []string{"id", "deployment_id", "blueprint_id", "workflow_id", "status", "created_by", "schedule_id"},
		[]string{"created_at", "started_at", "ended_at", "scheduled_for"}
}

// ExecutionQuery chooses a page of executions, which are oldest first unless it says otherwise.
type ExecutionQuery struct {
	// Matching holds, by column, the texts of which that column must be one.
	Matching map[string][]string
	// IDHolds is a part of the id, in either case.
	IDHolds     string
	DryRun      *bool
	Periods     []Period
	Order       []Ordering
	Skip, Limit int
}

// Period bounds a column's time. Either end may be zero.
type Period struct {
	Column   string
	From, To time.Time
}

// Ordering is one key of a sort.
type Ordering struct {
	Column     string
	Descending bool
}

// check keeps any text but a column's name out of the SQL.
func (q ExecutionQuery) check() (err error) {
	texts, times := ExecutionColumns()
	expect := func(name string, known []string) {
		if !slices.Contains(known, name) {
			err = cmp.Or(err, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", ")))
		}
	}
	for name := range q.Matching {
		expect(name, texts)
	}
	for _, period := range q.Periods {
		expect(period.Column, times)
	}
	for _, key := range q.Order {
		expect(key.Column, slices.Concat(texts, times))
	}
	return err
}

func (q ExecutionQuery) where() (condition string, args []any) {
	place := func(arg any) string {
		args = append(args, arg)
		return fmt.Sprint("$", len(args))
	}
	conditions := []string{"TRUE"}
	for _, name := range slices.Sorted(maps.Keys(q.Matching)) {
		var places []string
		for _, text := range q.Matching[name] {
			places = append(places, place(text))
		}
		conditions = append(conditions, name+` IN (`+strings.Join(places, ", ")+`)`)
	}
	if q.IDHolds != "" {
		// Ids are in lower case, and this needs no escaping, as LIKE would.
		conditions = append(conditions, `replace(id, `+place(strings.ToLower(q.IDHolds))+`, '') <> id`)
	}
	if q.DryRun != nil {
		conditions = append(conditions, `dry_run = `+place(*q.DryRun))
	}
	for _, period := range q.Periods {
		conditions = append(conditions, period.Column+` >= `+place(period.From.UnixMilli()))
		if !period.To.IsZero() {
			conditions = append(conditions, period.Column+` <= `+place(period.To.UnixMilli()))
		}
	}
	return ` WHERE ` + strings.Join(conditions, ` AND `), args
}

func (q ExecutionQuery) order() string {
	var keys []string
	for _, key := range q.Order {
		switch {
		case key.Column == "created_at" && key.Descending:
			keys = append(keys, `number DESC`)
		case key.Column == "created_at":
			keys = append(keys, `number`)
		case key.Descending:
			keys = append(keys, key.Column+` DESC NULLS LAST`)
		default:
			keys = append(keys, key.Column+` NULLS FIRST`)
		}
	}
	return ` ORDER BY ` + strings.Join(append(keys, `number`), ", ")
}

// ExecutionPage returns a page of executions, and how many match in all. It decrypts only the page.
func (s *Store) ExecutionPage(q ExecutionQuery) (page []Execution, total int, err error) {
	return readPage(s, q, selectExecutions, s.scanExecution)
}

// SplitQuery returns queries for a few executions each, which together give the page of q, and how many match in all.
// They name their executions, so none is missed or repeated when others come and go meanwhile.
func (s *Store) SplitQuery(q ExecutionQuery, each int) (parts []ExecutionQuery, total int, err error) {
	ids, total, err := readPage(s, q, `SELECT id FROM executions`, column[string])
	for some := range slices.Chunk(ids, each) {
		parts = append(parts, ExecutionQuery{Matching: map[string][]string{"id": some}, Order: q.Order, Limit: each + 1})
	}
	return parts, total, err
}

func readPage[T any](s *Store, q ExecutionQuery, selection string, scan func(*sql.Rows, *T) error) (page []T, total int, err error) {
	if err := q.check(); err != nil {
		return nil, 0, err
	}
	where, args := q.where()
	page, err = all(s.readers, scan, fmt.Sprintf(`%s%s%s LIMIT %d OFFSET %d`, selection, where, q.order(), q.Limit, q.Skip), args...)
	if err != nil || q.Skip == 0 && len(page) < q.Limit {
		return page, len(page), err
	}
	total, err = one(s.readers, &NotFoundError{}, column[int], `SELECT count(*) FROM executions`+where, args...)
	return page, total, err
}
