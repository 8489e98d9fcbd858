package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/url"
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
	s := sieve[T]{asked: in.listing(), filters: filters}
	if err := s.add(items); err != nil {
		return Page[T]{}, err
	}
	return s.page()
}

// sieve takes a list in parts, and holds only what may yet be on the page. If a sorted list comes in several, no two items may tie.
type sieve[T any] struct {
	asked   Listing
	filters url.Values
	total   int
	// items is the page of a listing that need not look into them. Otherwise rows starts with the page's forerunners.
	items []T
	rows  engine.Rows
}

func (s *sieve[T]) looksInside() bool { return len(s.filters) > 0 || s.asked.choosesOrOrders() }

func (s *sieve[T]) add(items []T) error {
	if !s.looksInside() {
		s.items = append(s.items, cut(items, max(s.asked.Offset-s.total, 0), s.asked.Size-len(s.items))...)
		s.total += len(items)
		return nil
	}
	if len(s.rows)/2-s.asked.Offset > s.asked.Size {
		if err := s.asked.sort(s.rows); err != nil {
			return err
		}
		s.rows = slices.Delete(s.rows, s.asked.Offset+s.asked.Size, len(s.rows))
	}
	rows, err := engine.RowsOf(items)
	if err == nil {
		rows, err = s.asked.choose(rows, s.filters)
	}
	s.rows, s.total = append(s.rows, rows...), s.total+len(rows)
	return err
}

func (s *sieve[T]) page() (Page[T], error) {
	if !s.looksInside() {
		return pageFrom(s.items, s.total, s.asked)
	}
	err := s.asked.sort(s.rows)
	return Page[T]{narrowed: narrow(cut(s.rows, s.asked.Offset, s.asked.Size), s.asked), Metadata: metadataOf(s.total, s.asked)}, err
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

func cut[T any](items []T, offset, size int) []T {
	items = items[min(offset, len(items)):]
	return items[:min(size, len(items))]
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
