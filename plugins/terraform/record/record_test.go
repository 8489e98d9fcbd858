package record_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/record"
)

// slot is the part of a keeper that records use.
type slot struct {
	plugins.Keeper
	stored plugins.Record
}

func (s *slot) Record() (plugins.Record, error) { return s.stored, nil }

func (s *slot) SetRecord(r plugins.Record) error {
	s.stored = r
	return nil
}

// Every later version must read this.
const firstFormat = `{"version":1,"applied":{"settings":{"variables":{"a":{"\u0000sensitive":"x"}}},` +
	`"overrides":[{"path":["variables","a"],"value":"x","base":null}],"source":{"tree":"source","root":"app"},"reach":"r",` +
	`"variable_files":[{"name":"a.tfvars","text":"b = 1"}],"binary":{"source":"tf.zip","tree":"blueprint"},` +
	`"generated":{"tree":"generated","over":{"tree":"source","root":"app"}}},"unfinished":true,"in_doubt":["a.b"],` +
	`"place":{"backend":"s3 bucket=b","workspace":"default","lineage":"l","serial":3,"has_objects":true}}`

func TestTheFirstFormatIsReadWhole(t *testing.T) {
	keeper := &slot{stored: plugins.Record{Data: []byte(firstFormat)}}
	r, err := record.Load(keeper)
	if err == nil {
		err = r.Save(keeper)
	}
	if err != nil || string(keeper.stored.Data) != firstFormat {
		t.Fatalf("got %s, %v", keeper.stored.Data, err)
	}
	if want := []string{"blueprint", "generated", "source"}; !keeper.stored.Live || !slices.Equal(keeper.stored.Trees, want) {
		t.Errorf("got live %t with the trees %q", keeper.stored.Live, keeper.stored.Trees)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	_, err := record.Load(&slot{stored: plugins.Record{Data: []byte(`{"version": 2}`)}})
	if err == nil || !strings.Contains(err.Error(), "upgrade terrace") {
		t.Errorf("got %v", err)
	}
}
