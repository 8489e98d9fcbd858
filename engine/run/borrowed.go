package run

import (
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/plugins"
)

// borrowingKeeper keeps borrowed secrets out of the records that pass through it.
type borrowingKeeper struct {
	plugins.Keeper
	borrowed *borrow.Secrets
}

func (k borrowingKeeper) Record() (plugins.Record, error) {
	record, err := k.Keeper.Record()
	if err == nil {
		record.Data, _, err = k.borrowed.Restore(record.Data)
	}
	return record, err
}

func (k borrowingKeeper) SetRecord(record plugins.Record) (err error) {
	if record.Data, err = k.borrowed.Remove(record.Data); err != nil {
		return err
	}
	return k.Keeper.SetRecord(record)
}

// rotated reports whether the record only seems to match, because it reads with today's secrets.
func (k borrowingKeeper) rotated() bool {
	record, _ := k.Keeper.Record() // the plugin meets any error when it reads the record itself
	_, rotated, _ := k.borrowed.Restore(record.Data)
	return rotated
}
