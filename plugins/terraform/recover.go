package terraform

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// recoverAll implements [plugins.Plugin.Recover]. It waits for every survivor, not
// only those of the nodes that will run, since one may be building on any other node.
func recoverAll(ctx context.Context, recovery plugins.Recovery) error {
	entries, err := os.ReadDir(recovery.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			if err := recoverInstance(ctx, recovery, entry.Name()); err != nil {
				return err
			}
		}
	}
	return errors.Join(err, workdir.NewShared(recovery.Dir).Remove())
}

func recoverInstance(ctx context.Context, recovery plugins.Recovery, name string) error {
	dir := workdir.Dir(filepath.Join(recovery.Dir, name))
	if err := dir.Await(ctx, func(pid string) { recovery.Warn(name, awaiting(pid)) }); err != nil {
		return err
	}
	// A run that ends in order removes the private files.
	if _, err := os.Lstat(dir.Private("")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if keeper := recovery.Keeper(name); keeper != nil {
		if err := dir.Settle(func() (plugins.Keeper, error) { return keeper, nil }, false); err != nil {
			return err
		}
	}
	if dir.Unsettled() {
		return nil // its instance is not in this store, so this may be the only copy of its state
	}
	return dir.Remove()
}

func awaiting(pid string) string {
	return "waiting for Terraform (process " + pid + "), which outlived the run that started it"
}
