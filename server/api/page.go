package api

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
)

// Listing holds the parameters of every list. Any other that is not a route's own filters by the field of its name.
type Listing struct {
	Offset  int    `query:"_offset" minimum:"0"`
	Size    int    `query:"_size" minimum:"0" default:"1000"`
	Sort    string `query:"_sort" doc:"A field, after a minus for descending order."`
	Include string `query:"_include" doc:"The fields to give, separated by commas."`
}

// Everything is the listing of a whole list.
func Everything() Listing { return Listing{Size: 1<<31 - 1} }

func (l Listing) listing() Listing { return l }

// Page is a part of a list.
type Page[T any] struct {
	Items    []T      `json:"items"`
	Metadata Metadata `json:"metadata"`
	// narrowed stands in for Items, if they were filtered, sorted or cut to some fields.
	narrowed []value.Value
}

// Metadata says which part of a list a page is.
type Metadata struct {
	Pagination struct {
		Total  int `json:"total"`
		Size   int `json:"size"`
		Offset int `json:"offset"`
	} `json:"pagination"`
}

// MarshalJSON implements [json.Marshaler].
func (p Page[T]) MarshalJSON() ([]byte, error) {
	if p.narrowed != nil {
		return json.Marshal(pageOf[value.Value]{p.narrowed, p.Metadata})
	}
	return json.Marshal(pageOf[T]{append([]T{}, p.Items...), p.Metadata})
}

type pageOf[T any] struct {
	Items    []T      `json:"items"`
	Metadata Metadata `json:"metadata"`
}

// paged returns the part of a route's items that its request asks for.
func paged[T any](c Call, in interface{ listing() Listing }, items []T, err error) (page Page[T], _ error) {
	if err != nil {
		return page, err
	}
	asked, filters := in.listing(), c.Request.URL.Query()
	maps.DeleteFunc(filters, func(name string, _ []string) bool { return strings.HasPrefix(name, "_") })
	for _, field := range reflect.VisibleFields(reflect.TypeOf(in)) {
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		delete(filters, name)
	}
	counts := &page.Metadata.Pagination
	counts.Size, counts.Offset, counts.Total = asked.Size, asked.Offset, len(items)
	if len(filters) == 0 && asked.Sort == "" && asked.Include == "" {
		page.Items = cut(items, asked)
		return page, nil
	}
	rows, err := engine.RowsOf(items)
	for name, texts := range filters {
		if err == nil {
			rows, err = rows.Having(name, texts)
		}
	}
	if field, descending := strings.CutPrefix(asked.Sort, "-"); err == nil {
		err = rows.Sort(strings.TrimSpace(field), descending) // a plus in a query is a space
	}
	counts.Total, page.narrowed = len(rows), append([]value.Value{}, cut(rows, asked)...)
	if included := strings.Split(asked.Include, ","); asked.Include != "" {
		for at, row := range page.narrowed {
			page.narrowed[at] = row.Without(slices.DeleteFunc(slices.Clone(row.Keys()), func(key string) bool { return slices.Contains(included, key) })...)
		}
	}
	return page, err
}

func cut[T any](items []T, asked Listing) []T {
	items = items[min(asked.Offset, len(items)):]
	return items[:min(asked.Size, len(items))]
}

// ByDeployment is the input of a list that can be narrowed to one deployment.
type ByDeployment struct {
	Listing
	DeploymentID string `query:"deployment_id"`
}

// NamedListing is the input of a list that belongs to one id.
type NamedListing struct {
	Named
	Listing
}
