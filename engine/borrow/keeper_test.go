package borrow_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/plugins"
)

type memory struct {
	plugins.Keeper
	record plugins.Record
}

func (m *memory) Record() (plugins.Record, error) { return m.record, nil }

func (m *memory) SetRecord(record plugins.Record) error {
	m.record = record
	return nil
}

func (m *memory) Lasting() plugins.Keeper { return m }

// A recovery reads the record with its secrets, and saves it through the lasting keeper.
func TestNoKeeperStoresABorrowedSecret(t *testing.T) {
	const secret = "swordfish"
	fingerprint := func(string) string { return "print" }
	own := borrow.New(map[string]borrow.Lender{"password": func() (string, error) { return secret, nil }}, fingerprint)
	ask := func(name string) (string, error) {
		v, err := own.Get(name)
		return v.Text(), err
	}
	unread := own.Loan().Secrets(ask, fingerprint)
	if _, err := own.Get("password"); err != nil {
		t.Fatal(err)
	}
	data, _ := json.Marshal(value.String("pg://" + secret).Sensitive())
	for name, secrets := range map[string]*borrow.Secrets{"the owner's": own, "a worker's": own.Loan().Secrets(nil, fingerprint)} {
		stored := new(memory)
		if err := (borrow.Keeper{Keeper: stored, Borrowed: secrets}).Lasting().SetRecord(plugins.Record{Data: data}); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(stored.record.Data), secret) {
			t.Errorf("%s keeper stored %s", name, stored.record.Data)
		}
		if read, err := (borrow.Keeper{Keeper: stored, Borrowed: unread}).Record(); err != nil || string(read.Data) != string(data) {
			t.Errorf("what %s keeper stored reads as %s, %v", name, read.Data, err)
		}
	}
}
