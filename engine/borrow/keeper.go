package borrow

import "github.com/terrace/terrace/plugins"

// Keeper keeps borrowed secrets out of the records that pass through it.
type Keeper struct {
	plugins.Keeper
	Borrowed *Secrets
}

// Record implements [plugins.Keeper].
func (k Keeper) Record() (plugins.Record, error) {
	record, err := k.Keeper.Record()
	if err == nil {
		record.Data, _, err = k.Borrowed.Restore(record.Data)
	}
	return record, err
}

// SetRecord implements [plugins.Keeper].
func (k Keeper) SetRecord(record plugins.Record) (err error) {
	if record.Data, err = k.Borrowed.Remove(record.Data); err != nil {
		return err
	}
	return k.Keeper.SetRecord(record)
}

// Lasting implements [plugins.Keeper].
func (k Keeper) Lasting() plugins.Keeper { return Keeper{k.Keeper.Lasting(), k.Borrowed} }

// Rotated reports whether the record only seems to match, because it reads with today's secrets.
func (k Keeper) Rotated() bool {
	record, _ := k.Keeper.Record() // the plugin meets any error when it reads the record itself
	_, rotated, _ := k.Borrowed.Restore(record.Data)
	return rotated
}

// Loan passes secrets on to another process. It has every name, and the texts that have been read.
type Loan map[string]*string

// Loan reads no secret.
func (s *Secrets) Loan() Loan {
	loan := Loan{}
	for name := range s.lenders {
		loan[name] = nil
		if text, read := s.read.Load(name); read {
			loan[name] = new(text.(string))
		}
	}
	return loan
}

// Secrets returns the secrets of a loan, which ask for those that it lacks.
func (l Loan) Secrets(ask func(name string) (string, error), fingerprint func(string) string) *Secrets {
	lenders := map[string]Lender{}
	for name, text := range l {
		lenders[name] = func() (string, error) {
			if text == nil {
				return ask(name)
			}
			return *text, nil
		}
	}
	s := New(lenders, fingerprint)
	for name, text := range l {
		if text != nil {
			s.read.Store(name, *text)
		}
	}
	return s
}
