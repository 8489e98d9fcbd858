package api

import (
	"encoding/json"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
)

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
func paged[T any](c Call, in listInput, items []T, err error) (Page[T], error) {
	if err != nil {
		return Page[T]{}, err
	}
	filters, err := c.filters(in)
	if err != nil {
		return Page[T]{}, err
	}
	asked := in.listing()
	if len(filters) == 0 && !asked.choosesOrOrders() {
		return pageFrom(cut(items, asked), len(items), asked)
	}
	rows, err := engine.RowsOf(items)
	if err == nil {
		rows, err = asked.choose(rows, filters)
	}
	return Page[T]{narrowed: narrow(cut(rows, asked), asked), Metadata: metadataOf(len(rows), asked)}, err
}

// pageFrom returns the page of items that have been chosen already.
func pageFrom[T any](items []T, total int, asked Listing) (Page[T], error) {
	page := Page[T]{Items: items, Metadata: metadataOf(total, asked)}
	if len(asked.included()) == 0 {
		return page, nil
	}
	rows, err := engine.RowsOf(items)
	page.narrowed = narrow(rows, asked)
	return page, err
}

func metadataOf(total int, asked Listing) (m Metadata) {
	m.Pagination.Total, m.Pagination.Size, m.Pagination.Offset = total, asked.Size, asked.Offset
	return m
}

func narrow(rows []value.Value, asked Listing) []value.Value {
	narrowed, included := make([]value.Value, len(rows)), asked.included()
	for at, row := range rows {
		wanted := func(key string) bool { return len(included) == 0 || slices.Contains(included, key) }
		narrowed[at] = row.Without(slices.DeleteFunc(slices.Clone(row.Keys()), wanted)...)
	}
	return narrowed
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
