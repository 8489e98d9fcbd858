package display_test

import (
	"testing"
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/cmd/terrace/display"
)

func TestColumnsAgreeWithData(t *testing.T) {
	type Inner struct {
		Owner string `json:"owner"`
	}
	type row struct {
		Text  string    `json:"text"`
		When  time.Time `json:"when"`
		Count int       `json:"count"`
		Spare int       `json:"spare,omitempty"`
		List  []string  `json:"list"`
		Note  *string   `json:"note"`
		Inner
	}
	escaped := "a \"b\" <c>\n"
	rows := []row{{}, {Text: escaped, When: time.Unix(1, 5), Count: 3, List: []string{"a"}, Note: &escaped, Inner: Inner{"me"}}, {Text: "\xff é"}}
	whole, err := value.Of(rows)
	if err != nil {
		t.Fatal(err)
	}
	for _, names := range [][]string{{"text", "when", "count", "list", "note"}, {"text", "owner"}, {"spare"}, {"unknown"}} {
		narrow, err := display.Columns(rows, names...)
		if err != nil {
			t.Fatal(err)
		}
		for at, want := range whole.Items() {
			for _, name := range names {
				if got := narrow.Items()[at].Get(name); !got.Equal(want.Get(name)) {
					t.Errorf("row %d has %s as %s, not %s", at, name, got, want.Get(name))
				}
			}
		}
	}
}
