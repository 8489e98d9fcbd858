package workdir

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

const (
	pendingFile = "pending.json"
	journalFile = "journal"
	leastRoom   = 4 << 20

	// Terraform empties the state before each write, so a look often finds it torn and must come again soon.
	checkpointInterval = 20 * time.Millisecond
	// checkpointRest is the least pause after a checkpoint, which also spares a quick command any.
	checkpointRest = 250 * time.Millisecond
	// restPerMegabyte keeps the checkpoints of a large state to a few hundredths of a core.
	restPerMegabyte = 400 * time.Millisecond
)

// OpenKeeper opens an instance's lasting storage.
type OpenKeeper func() (plugins.Keeper, error)

// Pending describes a command that may change the state or write files.
type Pending struct {
	Layout *Layout
	// State is the local state's path, if the store keeps it, and Before the digest of what was put there.
	State  string
	Before [sha256.Size]byte
	// Overwrite is set if the user is replacing the state on purpose.
	Overwrite bool
	// Token names the command to [plugins.Keeper.Custody]. [Dir.Begin] sets it.
	Token string
}

func (p *Pending) custody(open OpenKeeper) (plugins.Custody, error) {
	keeper, err := open()
	if err != nil {
		return nil, err
	}
	return keeper.Custody(p.Token), nil
}

// StatePath returns where Terraform keeps a workspace's local state.
func (l *Layout) StatePath(workspace string) string {
	if workspace == settings.DefaultWorkspace {
		return l.Root(StateFile)
	}
	return l.Root(path.Join(WorkspacesDir, workspace, StateFile))
}

// PutState writes a local state, or removes it if there is none.
func PutState(name string, state []byte) error {
	if state != nil {
		return write(name, state)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.RemoveAll(name))
}

// Begin marks the directory unsettled, in a way that survives a power cut.
func (d Dir) Begin(p Pending) error {
	if err := d.checkRoom(p.State); err != nil {
		return err
	}
	p.Token = rand.Text()
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(d.Private(pendingFile), text, 0o600, renameio.WithTempDir(d.Private(""))); err != nil {
		return err
	}
	return syncPath(d.Private(""))
}

// checkRoom refuses to start a command that could not write down what it did.
func (d Dir) checkRoom(state string) error {
	// The state, its backup, and the store's copies of it, with room to grow.
	needed := uint64(leastRoom)
	if info, err := os.Stat(state); err == nil {
		needed += 4 * uint64(info.Size())
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(string(d), &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < needed {
		return fmt.Errorf("the disk that holds %s has less than %d MiB free, so Terraform might fail to write its state; make room", d, needed>>20)
	}
	return nil
}

// Unsettled reports whether a command's results have yet to be taken in.
func (d Dir) Unsettled() bool {
	_, err := os.Lstat(d.Private(pendingFile))
	return err == nil
}

func (d Dir) pending() (*Pending, error) {
	text, err := os.ReadFile(d.Private(pendingFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var p Pending
	if err == nil {
		err = json.Unmarshal(text, &p)
	}
	return &p, err
}

// TakeCustody is [plugins.Custody.Take] if the coming command may change the state. [Dir.Settle] returns it.
func (d Dir) TakeCustody(open OpenKeeper) (lost <-chan struct{}, leave func(), err error) {
	p, err := d.pending()
	if err != nil || p == nil {
		return nil, func() {}, err
	}
	custody, err := p.custody(open)
	if err != nil {
		return nil, nil, err
	}
	return custody.Take(string(d), func(state []byte) bool { return p.State == "" || sha256.Sum256(state) == p.Before })
}

// Checkpoint saves the local state as it changes, until ended is closed. It
// reports nothing, because settling will meet the same fault.
func (d Dir) Checkpoint(open OpenKeeper, ended <-chan struct{}) {
	p, err := d.pending()
	if err != nil || p == nil || p.State == "" {
		return
	}
	var saved time.Time
	for pause := checkpointRest; ; {
		select {
		case <-ended:
			return
		case <-time.After(pause):
		}
		pause = checkpointInterval
		info, err := os.Stat(p.State)
		if err != nil || info.ModTime().Equal(saved) {
			continue
		}
		started := time.Now()
		if state, _ := os.ReadFile(p.State); json.Valid(state) {
			if saved = info.ModTime(); sha256.Sum256(state) != p.Before {
				_ = p.save(open, state, plugins.Checkpoint)
				pause = max(checkpointRest, 4*time.Since(started), time.Duration(len(state))*restPerMegabyte/1e6)
			}
		}
	}
}

func (p *Pending) save(open OpenKeeper, state []byte, mode plugins.SaveMode) error {
	keeper, err := p.custody(open)
	if err != nil {
		return err
	}
	return keeper.SaveState(state, mode)
}

// Settle takes a command's state and generated files into the store, and
// removes the state from disk. Nothing may be running in the directory.
//
// exited says that the command ended by itself. If it did not, or left no whole
// state, the record gets the resources that it had begun to create. After an
// error the directory stays unsettled for the next run, unless no retry could help.
func (d Dir) Settle(open OpenKeeper, exited bool) error {
	p, err := d.pending()
	if err != nil || p == nil {
		return err
	}
	whole, refusal, err := d.takeState(open, p)
	if err != nil {
		return fmt.Errorf("cannot save the state: %w; it is kept at %s, where the next run will find it", err, p.State)
	}
	custody, err := p.custody(open)
	if err == nil {
		err = d.takeFiles(custody, p.Layout, exited && whole)
	}
	if err == nil {
		err = custody.Return()
	}
	if err != nil {
		return fmt.Errorf("cannot save the files that the module generated: %w; they are kept in %s, "+
			"where the next run will find them", err, d.Tree(""))
	}
	for _, name := range []string{d.Private(pendingFile), d.Private(journalFile), p.State, p.Layout.Root(StateFile + ".backup")} {
		if err := os.RemoveAll(name); err != nil {
			return err
		}
	}
	return refusal
}

// takeState reports whether the store now has the command's last state. It
// returns a refusal for one that the store will never take, having moved it to safety.
func (d Dir) takeState(open OpenKeeper, p *Pending) (whole bool, refusal, err error) {
	state, err := os.ReadFile(p.State)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && sha256.Sum256(state) == p.Before && len(state) > 0:
		return true, nil, nil
	case err != nil:
		return false, nil, err
	case !json.Valid(state):
		return false, nil, nil // cut short in mid-write; the last checkpoint stands
	}
	mode := plugins.Version
	if p.Overwrite {
		mode = plugins.Overwrite
	}
	err = p.save(open, state, mode)
	if !errors.Is(err, plugins.ErrTornState) && !errors.Is(err, plugins.ErrStaleState) {
		return err == nil, nil, err
	}
	rescued := d.beside(plugins.RescueDir) + time.Now().UTC().Format("-20060102-150405.000") + ".tfstate"
	refusal = fmt.Errorf("the state that Terraform left was not saved: %w; it is now at %s, "+
		"and `terrace state push --force` would put it in place of the stored one", err, rescued)
	return false, refusal, errors.Join(os.MkdirAll(filepath.Dir(rescued), 0o700), os.Rename(p.State, rescued))
}

func (d Dir) takeFiles(keeper plugins.Keeper, layout *Layout, whole bool) error {
	r, err := record.Load(keeper)
	if err != nil || r.Current() == nil {
		return err
	}
	tree, err := layout.generated()
	if errors.Is(err, fs.ErrNotExist) || err == nil && whole && r.Current().Generated == (record.Generated{Tree: tree.ID(), Over: layout.Source}) {
		return nil
	}
	if r.Current().Generated, err = layout.Keep(keeper); err != nil {
		return err
	}
	if !whole {
		journal, _ := os.ReadFile(d.Private(journalFile)) // a command that never started has none
		r.InDoubt = slices.Compact(slices.Sorted(slices.Values(append(r.InDoubt, report.Begun(journal)...))))
	}
	return r.Save(keeper)
}
