package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/workflow"
	"github.com/terrace/terrace/plugins/terraform"
	"github.com/terrace/terrace/plugins/terraform/lockfile"
)

type lockFlags struct {
	taskFlags
	what                estateFlags
	filter              workflow.Filter
	upgrade             bool
	platforms           []string
	fsMirror, netMirror string
}

func (a *app) lockCommand() *cobra.Command {
	var flags lockFlags
	cmd := &cobra.Command{
		Use: "lock [FILE]", Short: "Write the modules' provider lock files into the checkout",
		Long: `Write each module's .terraform.lock.hcl, or the file that its lock_file names. Versions
that are locked already stay, unless --upgrade is given. No backend is touched. With
neither FILE nor -d, this covers every deployment of terrace.yaml.`,
		Example: example("lock blueprint.yaml", "lock --upgrade --platform linux_amd64,darwin_arm64"), Args: cobra.MaximumNArgs(1),
		RunE: a.withService(func(e service, args []string) error { return a.lock(e, &flags, args) }),
	}
	flags.what.register(cmd)
	filterFlags(cmd, &flags.filter)
	flags.registerQueue(cmd)
	cmd.Flags().BoolVar(&flags.upgrade, "upgrade", false, "take the newest versions that the modules allow")
	cmd.Flags().StringSliceVar(&flags.platforms, "platform", nil, "add the checksums of these `PLATFORMS`, such as darwin_arm64")
	cmd.Flags().StringVar(&flags.fsMirror, "fs-mirror", "", "take those checksums from the provider mirror in `DIR`, not the registry")
	cmd.Flags().StringVar(&flags.netMirror, "net-mirror", "", "take those checksums from the provider mirror at `URL`, not the registry")
	return cmd
}

func (f *lockFlags) task() (engine.LookTask, error) {
	var more []string
	for _, platform := range f.platforms {
		more = append(more, "-platform="+platform)
	}
	if f.netMirror != "" {
		more = append(more, "-net-mirror="+f.netMirror)
	}
	mirror, err := filepath.Abs(f.fsMirror)
	if f.fsMirror != "" {
		more = append(more, "-fs-mirror="+mirror)
	}
	inputs := value.Map().With("upgrade", value.Bool(f.upgrade)).With("lock_flags", value.Strings(more...))
	return engine.LookTask{Name: "lock", Task: terraform.LockTask, Filter: f.filter, Inputs: inputs, Alone: true}, err
}

func (a *app) lock(e service, flags *lockFlags, args []string) error {
	target, err := flags.what.read(args...)
	if err != nil {
		return err
	}
	if len(args) == 0 && len(a.repository.Declared()) > 0 {
		target.DeploymentID = cmp.Or(target.DeploymentID, "*")
	}
	targets, _, err := a.expand(target)
	if err != nil {
		return err
	}
	task, err := flags.task()
	if err != nil {
		return err
	}
	files := lockFiles{}
	for _, target := range targets {
		dir, err := a.checkoutOf(target)
		if err != nil {
			return err
		}
		locks, err := a.performSilently(e, &flags.taskFlags, engine.Order{Action: engine.ActionLook, Target: target, Look: task})
		if err == nil {
			err = files.add(dir, locks)
		}
		if err != nil {
			return err
		}
	}
	return a.writeLocks(files)
}

// checkoutOf returns the directory that holds a target's blueprint.
func (a *app) checkoutOf(target engine.Target) (string, error) {
	address := target.Address
	if read := a.repository.Deployments[target.DeploymentID]; read != nil && address.Path == "" {
		declared, err := read()
		if err != nil {
			return "", err
		}
		address = declared.Address
	}
	if address.Path == "" {
		return "", errors.New("lock files are written beside the blueprint; give its file, or a deployment that terrace.yaml declares")
	}
	info, err := os.Stat(address.Path)
	switch extension := filepath.Ext(address.Path); {
	case err == nil && info.IsDir():
		return address.Path, nil
	case extension == ".yaml" || extension == ".yml":
		return filepath.Dir(address.Path), err
	}
	return "", errors.New("lock files are written beside the blueprint, so it must be a YAML file or a directory on this machine")
}

// lockFiles holds the files to write, by path.
type lockFiles map[string]*lockfile.File

func (files lockFiles) add(dir string, locks value.Value) error {
	for node, lock := range locks.Entries() {
		if lock.Get("text").IsEmpty() {
			continue
		}
		name := filepath.Join(dir, lock.Get("path").Text())
		shared := lock.Get("named").IsTrue()
		var err error
		if _, notLink := os.Readlink(name); notLink == nil {
			shared = true
			if name, err = filepath.EvalSymlinks(name); err != nil {
				return err
			}
		}
		if files[name] == nil {
			files[name], err = startLockFile(name, shared)
		}
		if err == nil {
			err = files[name].Add(node, []byte(lock.Get("text").Text()))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// startLockFile keeps the providers of a file that nodes may share, since some of them may not have been chosen.
func startLockFile(name string, shared bool) (*lockfile.File, error) {
	file := new(lockfile.File)
	if !shared {
		_, err := os.Stat(filepath.Dir(name)) // an imported blueprint's modules are not in this checkout
		return file, err
	}
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	return file, errors.Join(err, file.Keep(text))
}

func (a *app) writeLocks(files lockFiles) error {
	result := struct {
		Written   []string `json:"written"`
		Unchanged []string `json:"unchanged"`
	}{[]string{}, []string{}}
	summary := ""
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := files[name].Text()
		if before, _ := os.ReadFile(name); bytes.Equal(before, text) { // one that cannot be read is written
			result.Unchanged = append(result.Unchanged, name)
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), renameio.WriteFile(name, text, 0o644)); err != nil {
			return err
		}
		result.Written, summary = append(result.Written, name), summary+"wrote "+name+"\n"
	}
	return done(a, result, fmt.Sprintf("%slock files: %d written, %d unchanged", summary, len(result.Written), len(result.Unchanged)))
}
