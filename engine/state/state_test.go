package state

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newKeeper(t *testing.T) *Keeper {
	t.Helper()
	dir := t.TempDir()
	s, err := store.Open(dir, filepath.Join(dir, "key"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return NewKeeper(s, Owner{"d", "n", "i"})
}

func stateOf(lineage string, serial, mark int) []byte {
	return fmt.Appendf(nil, `{"version": 4, "lineage": %q, "serial": %d, "outputs": {"mark": %d}, "resources": [
		{"mode": "managed", "instances": [{}, {}]}, {"mode": "data", "instances": [{}]}]}`, lineage, serial, mark)
}

func TestOnlyAWholeSuccessorReplacesAState(t *testing.T) {
	random, k := rand.New(rand.NewPCG(6, 1)), newKeeper(t)
	lineage, serial := "a", 10
	newest := stateOf(lineage, serial, -1)
	if err := k.SaveState(newest, plugins.Version); err != nil {
		t.Fatal(err)
	}
	lasting := [][]byte{newest}
	for step := range 400 {
		nextLineage, nextSerial := string("aaab"[random.IntN(4)]), serial-2+random.IntN(5)
		next, mode := stateOf(nextLineage, nextSerial, step), plugins.SaveMode(random.IntN(3))
		var want error
		switch {
		case random.IntN(5) == 0:
			next, want = next[:random.IntN(len(next))], plugins.ErrTornState
		case mode != plugins.Overwrite && (nextLineage != lineage || nextSerial < serial):
			want = plugins.ErrStaleState
		default:
			if newest, lineage, serial = next, nextLineage, nextSerial; mode != plugins.Checkpoint {
				lasting = append(lasting, next)
			}
		}
		if err := k.SaveState(next, mode); !errors.Is(err, want) {
			t.Fatalf("step %d: got %v, want %v", step, err, want)
		}
		if got, err := k.State(); !bytes.Equal(got, newest) {
			t.Fatalf("step %d: the state is %s (%v), want %s", step, got, err, newest)
		}
	}

	versions, _ := k.store.StateVersions("d")
	for _, version := range versions {
		if data, _ := k.store.StateData(version.ID); len(lasting) > 0 && bytes.Equal(data, lasting[0]) && version.Resources == 2 {
			lasting = lasting[1:]
		}
	}
	if len(lasting) > 0 {
		t.Errorf("this version is not kept: %s", lasting[0])
	}
}

func TestACommandLeavesOneVersion(t *testing.T) {
	k := newKeeper(t)
	var err error
	for serial := range 5 {
		err = errors.Join(err, k.SaveState(stateOf("a", serial, 0), plugins.Checkpoint))
	}
	last := stateOf("a", 4, 0)
	err = errors.Join(err, k.SaveState(last, plugins.Version), k.SaveState(last, plugins.Version), k.SaveState(last, plugins.Checkpoint),
		k.ForPreview().SaveState(stateOf("a", 5, 0), plugins.Version))
	if versions, _ := k.store.StateVersions("d"); err != nil || len(versions) != 1 || versions[0].Checkpoint || versions[0].Serial != 4 {
		t.Errorf("got %+v, %v", versions, err)
	}
}

func TestOtherJSONIsNoState(t *testing.T) {
	for _, text := range []string{`null`, `{}`, `[]`, `{"version": 4}`, `{"lineage": "a"}`, "\x00\x00"} {
		if _, err := describe([]byte(text)); !errors.Is(err, plugins.ErrTornState) {
			t.Errorf("%q gives %v", text, err)
		}
	}
	if _, err := describe([]byte(`{"lineage": "a", "serial": 1, "encryption_version": "v0"}`)); err != nil {
		t.Errorf("a state that OpenTofu encrypted gives %v", err)
	}
}
