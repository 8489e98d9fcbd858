package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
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
	// parts stands in for Items in a page that may be too long to hold.
	parts iter.Seq2[Page[T], error]
}

// Metadata says which part of a list a page is.
type Metadata struct {
	Pagination struct {
		Total  int `json:"total"`
		Size   int `json:"size"`
		Offset int `json:"offset"`
	} `json:"pagination"`
}

// writeTo writes the page as JSON, a part at a time. An error leaves the JSON open, so that it cannot pass for the whole.
func (p Page[T]) writeTo(w io.Writer) error {
	parts := p.parts
	if parts == nil {
		parts = func(yield func(Page[T], error) bool) { yield(p, nil) }
	}
	text, separator := []byte(`{"items":[`), ""
	for part, err := range parts {
		if err != nil {
			return err
		}
		list, err := part.marshalItems()
		if err != nil {
			return err
		}
		if items := list[1 : len(list)-1]; len(items) > 0 {
			if _, err := w.Write(slices.Concat(text, []byte(separator), items)); err != nil {
				return err
			}
			text, separator = nil, ","
		}
	}
	metadata, _ := json.Marshal(p.Metadata) // numbers always encode
	_, err := fmt.Fprintf(w, "%s],\"metadata\":%s}\n", text, metadata)
	return err
}

func (p Page[T]) marshalItems() ([]byte, error) {
	if len(p.Items) == 0 {
		return json.Marshal(append([]value.Value{}, p.narrowed...))
	}
	return json.Marshal(p.Items)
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
	if len(asked.included()) == 0 {
		return Page[T]{Items: items, Metadata: metadataOf(total, asked)}, nil
	}
	rows, err := engine.RowsOf(items)
	return Page[T]{narrowed: narrow(rows, asked), Metadata: metadataOf(total, asked)}, err
}

// pageInParts is [pageFrom] for items that are read while the answer is written.
func pageInParts[T any](total int, asked Listing, parts iter.Seq2[[]T, error]) Page[T] {
	return Page[T]{Metadata: metadataOf(total, asked), parts: func(yield func(Page[T], error) bool) {
		for items, readErr := range parts {
			if part, err := pageFrom(items, total, asked); !yield(part, cmp.Or(readErr, err)) {
				return
			}
		}
	}}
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
