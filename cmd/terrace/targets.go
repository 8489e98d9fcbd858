package main

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/checkout"
	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
)

// estateFlags are the flags of the commands that can take several declared deployments at once.
type estateFlags struct {
	targetFlags
	since string
}

func (f *estateFlags) register(cmd *cobra.Command) {
	f.targetFlags.register(cmd)
	flag := cmd.Flags().Lookup("deployment-id")
	flag.Value = (*patternList)(&f.target.DeploymentID)
	flag.Usage = "the deployment's `ID`, or a pattern such as 'prod-*' over those of terrace.yaml; repeatable"
	cmd.Flags().BoolVar(&f.target.Override, "override", false, "allow FILE or -i for a deployment that terrace.yaml declares, for this run")
}

// patternList is a repeatable flag whose values add up, as if commas had joined them.
type patternList string

func (l *patternList) Set(text string) error {
	if *l != "" && string(*l) != text {
		text = string(*l) + "," + text
	}
	*l = patternList(text)
	return nil
}

func (l *patternList) String() string { return string(*l) }

func (l *patternList) Type() string { return "patterns" }

func (f *estateFlags) registerSince(cmd *cobra.Command) {
	cmd.Flags().Var((*nonEmpty)(&f.since), "since", "only the nodes that differ from this git `REF`, their dependents, and those removed since")
}

// performOnTargets runs a command on the deployments that the flags choose, providers first.
func (a *app) performOnTargets(e service, f *estateFlags, args []string, p performance) (_ []*run.Report, err error) {
	target, err := f.read(args...)
	if err != nil {
		return nil, err
	}
	if declared := a.repository.Declared(); len(declared) > 0 && target.DeploymentID == "" && target.BlueprintID == "" && len(args) == 0 {
		return nil, fmt.Errorf("name a deployment with -d, or all with -d '*'; %s declares %s", a.repository.File, strings.Join(declared, ", "))
	}
	targets, several, err := a.expand(target)
	if err != nil {
		return nil, err
	}
	if f.since != "" {
		commit, err := a.lookBack(targets, f)
		if err != nil {
			return nil, err
		}
		defer commit.Close()
		if several {
			for _, warning := range a.undeclared(commit, target.DeploymentID, f.since) {
				if a.err.Linef("warning: %s", warning); p.comment != nil {
					p.comment.Warnings = append(p.comment.Warnings, display.Warning{Message: warning})
				}
			}
		}
	}
	if p.order.Target = targets[0]; several {
		p.order.Target, p.order.Targets = engine.Target{}, targets
	}
	outcomes, err := a.perform(e, p)
	return reportsOf(outcomes), err
}

// expand turns a target whose id is a list of patterns into one for each declared deployment that matches.
func (a *app) expand(target engine.Target) (targets []engine.Target, several bool, err error) {
	if !strings.ContainsAny(target.DeploymentID, "*?[,") {
		return []engine.Target{target}, false, nil
	}
	declared, chosen := a.repository.Declared(), map[string]bool{}
	for pattern := range strings.SplitSeq(target.DeploymentID, ",") {
		matches := matching(declared, pattern)
		if len(matches) == 0 {
			return nil, true, fmt.Errorf("%q matches no deployment that a %s declares", pattern, checkout.FileName)
		}
		for _, id := range matches {
			chosen[id] = true
		}
	}
	for _, target.DeploymentID = range slices.Sorted(maps.Keys(chosen)) {
		targets = append(targets, target)
	}
	return targets, true, nil
}

func matching(ids []string, pattern string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		matched, _ := path.Match(strings.TrimSpace(pattern), id) // a malformed pattern matches nothing
		return !matched
	})
}

// undeclared warns of the deployments that the patterns matched at a commit, and that have since left the file.
func (a *app) undeclared(commit *checkout.Commit, patterns, since string) (warnings []string) {
	earlier, _ := commit.Repository(a.repository.File) // lookBack has read it
	for pattern := range strings.SplitSeq(patterns, ",") {
		for _, id := range matching(slices.Sorted(maps.Keys(earlier.Deployments)), pattern) {
			if a.repository.Deployments[id] == nil {
				warnings = append(warnings, fmt.Sprintf(
					"deployment %s has left %s, and nothing of it is destroyed; to remove it, adopt and uninstall it in a checkout of %s", id, checkout.FileName, since))
			}
		}
	}
	return warnings
}

// lookBack gives each target its past. The commit's files are needed until the run has ended.
func (a *app) lookBack(targets []engine.Target, f *estateFlags) (*checkout.Commit, error) {
	declared, anchor := a.repository.Deployments[targets[0].DeploymentID] != nil, targets[0].Address.Path
	if declared {
		anchor = a.repository.File
	}
	if anchor == "" {
		return nil, errors.New("--since needs a blueprint file, or a deployment that terrace.yaml declares")
	}
	commit, err := checkout.OpenCommit(anchor, f.since)
	if err != nil {
		return nil, err
	}
	for at, target := range targets {
		if declared {
			targets[at].Earlier, err = commit.Declared(anchor, target.DeploymentID)
		} else {
			targets[at].Earlier, err = commit.Given(target, f.inputs)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("as of %s: %w", f.since, err), commit.Close())
		}
	}
	return commit, nil
}
