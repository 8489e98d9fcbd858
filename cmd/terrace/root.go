package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// formatsKey is the annotation in which a command lists its formats beyond text and json.
const formatsKey = "formats"

func (a *app) root() *cobra.Command {
	cobra.EnablePrefixMatching, cobra.EnableCommandSorting = true, false
	root := group("terrace", "Run graphs of Terraform modules and scripts")
	root.Example = "  terrace plan blueprint.yaml -d dev\n  terrace apply blueprint.yaml -d dev\n  terrace drift -d dev"
	root.Version, root.SilenceErrors, root.SilenceUsage = currentVersion(), true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return a.checkFormat(cmd) }
	root.SetFlagErrorFunc(flagError)

	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "write JSON to standard output")
	flags.StringVar(&a.format, "format", "text", "write `FORMAT`: text or json, and more for plan and graph")
	flags.CountVarP(&a.verbosity, "verbose", "v", "show more: attributes in plans, debugging logs in runs")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show only results, warnings and errors")
	flags.BoolVar(&a.showSensitive, "show-sensitive", false, "show secrets and sensitive values in clear")
	flags.StringVar(&a.home, "home", "", "keep the store, key and caches in `DIR` ($TERRACE_HOME)")
	flags.StringVar(&a.store, "store", "", "keep the store in the PostgreSQL database at `URL` ($TERRACE_STORE)")
	flags.StringVar(&a.work, "work", "", "keep work directories in `DIR` ($TERRACE_WORK)")
	flags.StringVar(&a.keyFile, "key-file", "", "read the store's key from `FILE` ($TERRACE_KEY_FILE)")
	flags.StringVar(&a.mirror, "mirror", "", "fetch URLs from elsewhere: `PREFIX=PLACE,...` ($TERRACE_MIRROR)")
	flags.StringVar(&a.server, "server", "", "talk to the server at `URL`, to a profile's, or to none for local ($TERRACE_SERVER)")
	flags.StringVar(&a.token, "token", "", "the server's `TOKEN`; other users of this machine can see a command line ($TERRACE_TOKEN)")
	flags.StringP("tenant-name", "t", "", "accepted for cfy, and ignored")
	_ = flags.MarkHidden("tenant-name") // it was defined just above

	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Everyday commands", []*cobra.Command{
			a.initCommand(), a.planCommand(), a.applyCommand(), a.driftCommand(), a.adoptCommand(),
			a.installCommand(), a.uninstallCommand(), a.graphCommand(),
		}},
		{"What is stored", []*cobra.Command{
			a.blueprintsCommand(), a.deploymentsCommand(), a.executionsCommand(), a.eventsCommand(), a.workflowsCommand(),
			a.nodesCommand(), a.instancesCommand(), a.resourcesCommand(), a.secretsCommand(), a.stateCommand(),
		}},
		{"For teams", []*cobra.Command{
			a.serverCommand(), a.workerCommand(), a.profilesCommand(), a.statusCommand(), a.approvalsCommand(), a.tokensCommand(), a.auditCommand(),
		}},
		{"Upkeep", []*cobra.Command{
			a.terraformCommand(), a.lockCommand(), a.renderCommand(), a.backupCommand(), a.restoreCommand(), a.gcCommand(), a.versionCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title + ":"})
		for _, command := range section.commands {
			command.GroupID = section.title
			root.AddCommand(command)
		}
	}
	a.refine(root)
	return root
}

// group makes a command that only holds others. Cobra would answer a misspelt one with help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			return unknownCommand(cmd, args[0])
		},
	}
	cmd.AddCommand(commands...)
	if len(commands) > 0 {
		cmd.Example, _, _ = strings.Cut(commands[0].Example, "\n")
	}
	return cmd
}

// refine gives every command the same handling of wrong arguments and repeated flags, and completion for the usual flags.
func (a *app) refine(cmd *cobra.Command) {
	if accepts := cmd.Args; accepts != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := accepts(cmd, args); err != nil {
				return usageError(cmd, err)
			}
			return nil
		}
	}
	refuseRepeats(cmd)
	a.completeFlags(cmd)
	for _, child := range cmd.Commands() {
		a.refine(child)
	}
}

func (a *app) checkFormat(cmd *cobra.Command) error {
	formats := append([]string{"text", "json"}, strings.Fields(cmd.Annotations[formatsKey])...)
	if a.format == "plain" {
		a.format = "text"
	}
	if !slices.Contains(formats, a.format) {
		return usageError(cmd, fmt.Errorf("unknown format %q; choose one of %s", a.format, strings.Join(formats, ", ")))
	}
	a.json = a.json || a.format == "json"
	return nil
}

// example formats command lines for a command's help.
func example(lines ...string) string { return "  terrace " + strings.Join(lines, "\n  terrace ") }
