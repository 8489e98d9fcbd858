package api

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/store"
)

// Listing holds the parameters of every list. Any other that is not a route's own filters by the field of its name.
type Listing struct {
	Offset  int      `query:"_offset" minimum:"0"`
	Size    int      `query:"_size" minimum:"0" default:"1000"`
	All     bool     `query:"_get_all_results" doc:"Give the whole list, whatever _size says."`
	Sort    []string `query:"_sort,explode" doc:"A field, after a minus for descending order. A later one breaks ties."`
	Include []string `query:"_include,explode" doc:"The fields to give, separated by commas."`
	Search  string   `query:"_search" doc:"Only the items whose id, or a secret's key, holds this text, in either case."`
	Ranges  []string `query:"_range,explode" doc:"FIELD,FROM,TO: only the items whose time lies between these, of which one may be empty."`
}

// Everything is the listing of a whole list.
func Everything() Listing { return Listing{All: true} }

func (l Listing) listing() Listing {
	if l.All {
		l.Size = 1<<31 - 1
	}
	return l
}

// listInput is the input of a route that lists.
type listInput interface{ listing() Listing }

// filters returns the parameters of a request that its input does not declare. One that starts
// with "_" is refused, because to pass it over would answer with more than was asked for.
func (c Call) filters(in listInput) (url.Values, error) {
	filters := c.Request.URL.Query()
	for _, field := range reflect.VisibleFields(reflect.TypeOf(in)) {
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		if len(filters[name]) > 1 && field.Type.Kind() != reflect.Slice {
			return nil, fmt.Errorf("this list takes only one %s", name)
		}
		delete(filters, name)
	}
	// These only widen what Cloudify answers, and nothing is held back here.
	for _, name := range []string{"_all_tenants", "_include_system_workflows", "_include_hash", "_get_data", "_evaluate_functions"} {
		delete(filters, name)
	}
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		if strings.HasPrefix(name, "_") {
			return nil, fmt.Errorf("a list takes no parameter %s", name)
		}
	}
	return filters, nil
}

// choosesOrOrders reports whether the listing needs to look into the items.
func (l Listing) choosesOrOrders() bool { return len(l.Sort)+len(l.Ranges) > 0 || l.Search != "" }

func (l Listing) included() []string {
	return strings.FieldsFunc(strings.Join(l.Include, ","), func(r rune) bool { return r == ',' })
}

// sortKey reads one _sort. A plus in a query is a space, and Cloudify's clients call an event's time @timestamp.
func sortKey(text string) (field string, descending bool) {
	field, descending = strings.CutPrefix(text, "-")
	return strings.TrimLeft(field, " +@"), descending
}

func readRange(text string) (period store.Period, err error) {
	parts := strings.Split(text, ",")
	if len(parts) != 3 {
		return period, fmt.Errorf("_range is FIELD,FROM,TO, and not %q", text)
	}
	period.Column = strings.TrimPrefix(parts[0], "@")
	if period.From, err = readTime(parts[1]); err == nil {
		period.To, err = readTime(parts[2])
	}
	return period, err
}

// readTime takes a time without a zone to be in UTC, and "" for none.
func readTime(text string) (time.Time, error) {
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		moment, err = time.Parse("2006-01-02T15:04:05", text)
	}
	if err != nil && text != "" {
		return moment, fmt.Errorf("%q is not a time such as 2024-01-02T03:04:05Z", text)
	}
	return moment, nil
}

// choose returns the rows that the filters, ranges and search leave.
func (l Listing) choose(rows engine.Rows, filters url.Values) (_ engine.Rows, err error) {
	for name, texts := range filters {
		if rows, err = rows.Having(name, texts); err != nil {
			return nil, err
		}
	}
	for _, text := range l.Ranges {
		period, err := readRange(text)
		if err == nil {
			rows, err = rows.Between(period.Column, period.From, period.To)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(rows, func(row value.Value) bool {
		name, ok := row.Lookup("key")
		if !ok {
			name = row.Get("id")
		}
		return !strings.Contains(strings.ToLower(name.Text()), strings.ToLower(l.Search))
	}), nil
}

func (l Listing) sort(rows engine.Rows) error {
	for _, key := range slices.Backward(l.Sort) {
		field, descending := sortKey(key)
		// A descending sort turns ties round, which those of a later key must not be.
		if descending && len(l.Sort) > 1 {
			slices.Reverse(rows)
		}
		if err := rows.Sort(field, descending); err != nil {
			return err
		}
	}
	return nil
}
