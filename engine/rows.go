package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/deploy"
)

// Rows are the items of a list as their JSON has them, so that users can name their fields.
type Rows []value.Value

// RowsOf returns the rows of items.
func RowsOf[T any](items []T) (Rows, error) {
	list, err := value.Of(items)
	return slices.Clone(list.Items()), err
}

func (rows Rows) check(field string) error {
	if len(rows) == 0 {
		return nil
	}
	if _, ok := rows[0].Lookup(field); !ok {
		return deploy.Unknown("field", field, rows[0].Keys())
	}
	return nil
}

// Having keeps the rows in which a field is one of some texts.
func (rows Rows) Having(field string, texts []string) (Rows, error) {
	if err := rows.check(field); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(row value.Value) bool {
		cell := row.Get(field)
		// Python spells a boolean with a capital.
		return !slices.ContainsFunc(texts, func(text string) bool {
			return text == cell.Text() || cell.Kind() == value.KindBool && strings.EqualFold(text, cell.Text())
		})
	}), nil
}

// Between keeps the rows in which a time lies between two others, of which either may be zero.
func (rows Rows) Between(field string, from, to time.Time) (Rows, error) {
	if err := rows.check(field); err != nil {
		return nil, err
	}
	first, last := Time(from).String(), Time(to).String()
	return slices.DeleteFunc(rows, func(row value.Value) bool {
		cell := row.Get(field)
		return cell.IsNull() || cell.Text() < first || last != "" && cell.Text() > last
	}), nil
}

// Sort orders the rows by a field, or leaves their order for "", and then reverses them if asked.
func (rows Rows) Sort(field string, descending bool) error {
	if field != "" {
		if err := rows.check(field); err != nil {
			return err
		}
		slices.SortStableFunc(rows, func(a, b value.Value) int {
			x, _ := a.Get(field).AsFloat()
			if y, numbers := b.Get(field).AsFloat(); numbers {
				return cmp.Compare(x, y)
			}
			return cmp.Compare(a.Get(field).Text(), b.Get(field).Text())
		})
	}
	if descending {
		slices.Reverse(rows)
	}
	return nil
}
