package keys

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

// ledger is what one instance has made. Its JSON is a stored format.
type ledger struct {
	op *plugins.Operation
	// Private is the generated password or private key, and Public the public key.
	Private string `json:"private"`
	Public  string `json:"public,omitempty"`
	Made    []item `json:"made"`
}

// item is a secret, or else a file.
type item struct {
	Secret string `json:"secret,omitempty"`
	// Public marks a secret that need not be masked.
	Public  bool        `json:"public,omitempty"`
	Path    string      `json:"path,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Content string      `json:"content"`
}

func (i item) String() string {
	if i.Secret != "" {
		return fmt.Sprintf("the secret %q", i.Secret)
	}
	return "the file " + i.Path
}

func openLedger(op *plugins.Operation) (*ledger, error) {
	l := &ledger{op: op}
	record, err := op.Keeper.Record()
	if err == nil && len(record.Data) > 0 {
		err = json.Unmarshal(record.Data, l)
	}
	return l, err
}

func (l *ledger) owns(i item) bool {
	return slices.ContainsFunc(l.Made, func(made item) bool { return made.Secret == i.Secret && made.Path == i.Path })
}

// current returns what is in an item's place now.
func (l *ledger) current(i item) (content string, exists bool, err error) {
	if i.Secret != "" {
		secret, exists, err := l.secrets(i).Secret(i.Secret)
		return secret.Text(), exists, err
	}
	data, err := os.ReadFile(i.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	return string(data), true, err
}

// publish makes those of the items that are missing, or none if something else
// is in the place of one. reuse names the property that accepts existing secrets.
func (l *ledger) publish(items []item, reuse string) error {
	var missing []item
	for _, i := range items {
		content, exists, err := l.current(i)
		switch {
		case err != nil:
			return err
		case !exists:
			missing = append(missing, i)
		case content == i.Content || l.owns(i):
		case i.Secret != "":
			return plugins.Finalf("%s already exists; set %s to use it, or choose another name", i, reuse)
		default:
			return plugins.Finalf("%s already exists, and is not overwritten; remove it or choose another path", i)
		}
	}
	for _, i := range missing {
		if !slices.Contains(l.Made, i) {
			l.Made = append(l.Made, i)
		}
	}
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := l.op.Keeper.SetRecord(plugins.Record{Data: data}); err != nil {
		return err
	}
	for _, i := range missing {
		if err := l.write(i); err != nil {
			return fmt.Errorf("cannot write %s: %w", i, err)
		}
	}
	return nil
}

func (l *ledger) write(i item) error {
	if i.Secret != "" {
		return l.secrets(i).SetSecret(i.Secret, value.String(i.Content).Sensitive())
	}
	if err := os.MkdirAll(filepath.Dir(i.Path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(i.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, i.Mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(i.Content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		os.Remove(i.Path)
	}
	return err
}

// removeAll removes what was made, the record, and the given runtime properties.
func (l *ledger) removeAll(properties ...string) error {
	for _, i := range l.Made {
		content, exists, err := l.current(i)
		switch {
		case err != nil || !exists:
		case content != i.Content:
			l.op.Log(plugins.Warn, fmt.Sprintf("%s has changed since it was made, so it is kept", i))
		case i.Secret != "":
			err = l.op.Secrets.DeleteSecret(i.Secret)
		default:
			err = os.Remove(i.Path)
		}
		if err != nil {
			return fmt.Errorf("cannot remove %s: %w", i, err)
		}
	}
	l.op.Instance.Runtime = l.op.Instance.Runtime.Without(properties...)
	return l.op.Keeper.SetRecord(plugins.Record{})
}

func (l *ledger) setProperty(key string, v value.Value) {
	l.op.Instance.Runtime = l.op.Instance.Runtime.With(key, v)
}

func (l *ledger) secrets(i item) plugins.Secrets {
	if i.Public {
		return l.op.Unmasked
	}
	return l.op.Secrets
}
