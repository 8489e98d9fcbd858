package terraform

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/child"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/generate"
	"github.com/terrace/terrace/plugins/terraform/record"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// registryCall names the module block through which Terraform fetches a source for us.
const registryCall = "source"

// fromRegistry has the module's own Terraform download a registry module. So
// discovery, credentials and the choice of version are exactly Terraform's.
func (s *session) fromRegistry(ctx context.Context, from settings.Source, terraform binary.Terraform) (_ record.Source, err error) {
	dir, err := os.MkdirTemp(s.Fetcher.TempDir, "terrace-registry")
	if err != nil {
		return record.Source{}, err
	}
	defer func() { err = errors.Join(err, source.RemoveAll(dir)) }()
	call := fmt.Sprintf("module %q {\n  source  = %s\n  version = %s\n}\n", registryCall,
		generate.Literal(value.String(from.Location)), generate.Literal(value.String(from.Version)))
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(call), 0o600); err != nil {
		return record.Source{}, err
	}
	var output strings.Builder
	getErr := child.Command{
		Args: []string{terraform.Path, "get", "-no-color"}, Dir: dir, Stdout: &output, Kill: s.execution.Kill,
		Env: slices.Concat(s.inherited(), []string{"GIT_TERMINAL_PROMPT=0"}, from.Environment),
	}.Run(ctx)
	// Once it is downloaded, what Terraform dislikes in it as a child is for its own init to judge.
	installed, _ := report.InstalledModules(filepath.Join(dir, workdir.DataDir)) // a failed get may leave no list
	at := slices.IndexFunc(installed, func(m report.InstalledModule) bool { return m.Key == registryCall })
	if at < 0 || ctx.Err() != nil {
		return record.Source{}, fmt.Errorf("cannot get %s from its registry: %w\n%s", from.Location, errors.Join(getErr, ctx.Err()), strings.TrimSpace(output.String()))
	}
	s.op.Log(plugins.Info, "using version "+installed[at].Version+" of "+from.Location)
	return s.keepPackage(dir, installed[at].Dir, from)
}

// keepPackage stores all that was downloaded with a module, so that it keeps its siblings.
func (s *session) keepPackage(dir, moduleDir string, from settings.Source) (record.Source, error) {
	top := path.Join(workdir.DataDir, "modules", registryCall)
	_, subdir, _ := strings.Cut(from.Location, "//")
	// An archive's one top directory has the version in its name, which must not move the module.
	if moduleDir != path.Join(top, subdir) {
		top = path.Join(top, source.Wrapper(os.DirFS(filepath.Join(dir, top))))
	}
	root, err := filepath.Rel(top, moduleDir)
	if err != nil {
		return record.Source{}, err
	}
	dir = filepath.Join(dir, top)
	tree, err := source.Scan(dir, source.ScanOptions{Skip: func(_ string, entry fs.DirEntry) bool { return entry.Name() == ".git" }})
	if err != nil {
		return record.Source{}, plugins.Final(err)
	}
	id, err := source.Save(s.op.Keeper, dir, tree)
	return record.Source{Tree: id, Root: root}, err
}
