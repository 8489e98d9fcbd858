package terraform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform/binary"
	"github.com/terrace/terrace/plugins/terraform/checker"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// checkerConfig returns a tool's configuration, with the operation's input over the node's.
func (s *session) checkerConfig(name string) value.Value {
	key := name + "_config"
	config := s.op.Instance.Properties.Get(key)
	if !config.IsUnknown() {
		config = value.Merge(config, s.op.Inputs.Get(key))
	}
	if apiKey := config.Get("api_key"); apiKey.Text() != "" {
		config = config.With("api_key", apiKey.Sensitive())
	}
	return s.op.Conceal(config)
}

func (s *session) enabledCheckers() []string {
	return slices.DeleteFunc(checker.Gates(), func(name string) bool {
		enable := s.checkerConfig(name).Get("enable")
		return enable.IsEmpty() || enable.Equal(value.Bool(false))
	})
}

func (s *session) findChecker(ctx context.Context, name string) (string, error) {
	config := s.checkerConfig(name)
	if config.HasUnknown() {
		return "", errors.Join(fmt.Errorf("%s_config is not known", name), s.op.Instance.Unresolved)
	}
	tool := binary.Tool{Names: []string{name}, Path: config.Get(executableKey).Text(), Source: config.Get(sourceKey).Text()}
	return s.finder.Find(ctx, tool, binaryRequest(s.op))
}

// findCheckers makes sure that the enabled tools are there.
func (s *session) findCheckers(ctx context.Context) error {
	for _, name := range s.enabledCheckers() {
		if _, err := s.findChecker(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// runCheckers has the enabled tools pass a plan, unless the input force says not to.
func (s *session) runCheckers(ctx context.Context, p *plan) error {
	for _, name := range s.enabledCheckers() {
		if s.op.Inputs.Get("force").IsTrue() {
			s.op.Log(plugins.Warn, name+" is not run, since force is set")
		} else if err := s.check(ctx, name, p); err != nil {
			return err
		}
	}
	return nil
}

// tag runs terratag once in a directory, if it is enabled.
func (s *session) tag(ctx context.Context) error {
	w := s.work
	if _, enabled := w.Settings.Lookup("terratag_config"); !enabled || w.tagged {
		return nil
	}
	w.tagged = true
	err := s.layout.Rewrite(s.op.Keeper, func() error {
		return s.reading(ctx, func() error { return s.check(ctx, "terratag", nil) })
	})
	w.spoilt = w.spoilt || err != nil
	return err
}

// checkerTask is the operation that runs one tool, whether or not it is enabled.
func checkerTask(name string) func(*session, context.Context) error {
	return func(s *session, ctx context.Context) error {
		s.readOnly = true
		m, err := s.today(ctx, s.sourceInputs(), s.installFetching())
		if err != nil {
			return err
		}
		if err := s.openGuarded(ctx, m); err != nil {
			return err
		}
		if name == "terratag" {
			s.op.Log(plugins.Warn, "this only tries terratag; tags are applied when the node's terratag_config is enabled")
			s.work.spoilt = true
		}
		return s.check(ctx, name, nil)
	}
}

// check runs one tool. It plans only if the tool reads a plan and is given none.
func (s *session) check(ctx context.Context, name string, p *plan) error {
	w := s.work
	program, err := s.findChecker(ctx, name)
	if err != nil {
		return err
	}
	scratch := s.dir.Private(name)
	defer os.RemoveAll(scratch)
	// Some of them run Terraform.
	if err := errors.Join(os.MkdirAll(scratch, 0o700), os.Symlink(w.tf.Binary.Path, filepath.Join(scratch, "terraform"))); err != nil {
		return err
	}
	path := "PATH=" + scratch + string(filepath.ListSeparator) + w.getenv("PATH")
	write := func(file string, content []byte) (string, error) {
		return s.dir.WritePrivate(filepath.Join(name, file), content)
	}
	s.result.Commands = append(s.result.Commands, name)
	verdict, err := checker.Check{
		Name: name, Config: s.checkerConfig(name), VariableFiles: w.variableFiles, Decision: s.op.Inputs.Get("decision").Text(),
		Write: write,
		Run: func(args, env []string) (cli.ToolResult, error) {
			return w.tf.Tool(ctx, program, args, append([]string{path}, env...))
		},
		PlanJSON: func() (string, error) {
			text, err := s.planJSON(ctx, p)
			if err != nil {
				return "", err
			}
			return write("plan.json", text)
		},
		Fetch: func(location string) (string, error) { return s.fetchInto(ctx, location, scratch) },
	}.Do()
	s.op.Instance.Runtime = value.Merge(s.op.Instance.Runtime, s.op.Conceal(verdict.Properties))
	if objection := (*checker.Objection)(nil); errors.As(err, &objection) {
		return plugins.Final(err)
	}
	if report := strings.TrimSpace(verdict.Report); report != "" {
		s.op.Log(plugins.Info, report)
	}
	return err
}

func (s *session) planJSON(ctx context.Context, p *plan) (text []byte, err error) {
	if p == nil {
		if p, err = s.makePlan(ctx, false); err != nil {
			return nil, err
		}
	}
	_, err = s.show(ctx, p)
	return p.json, err
}

// fetchInto writes a source's files below parent, and returns their directory.
func (s *session) fetchInto(ctx context.Context, location, parent string) (string, error) {
	found, err := s.fetch(ctx, settings.Source{Location: location}, binary.Spec{})
	if err != nil {
		return "", err
	}
	tree, err := s.tree(found.Tree)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, found.Tree)
	return filepath.Join(dir, found.Root), source.Tree{Files: tree.Under(found.Root)}.Restore(s.op.Keeper, dir)
}
