package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins/terraform"
)

type backupResult struct {
	File    string `json:"file"`
	KeyFile string `json:"key_file"`
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the store to a new file, even while runs are going", Args: cobra.ExactArgs(1),
		Example: example("backup terrace.backup"),
		RunE: a.withHome(func(e *engine.Engine, args []string) error {
			config, err := a.config()
			if err != nil {
				return err
			}
			if err := e.Backup(args[0]); err != nil {
				return fmt.Errorf("cannot write the backup: %w", err)
			}
			return done(a, backupResult{args[0], config.KeyFile},
				fmt.Sprintf("wrote %s. It is encrypted and does not hold the key: to restore it you need %s too", args[0], config.KeyFile))
		}),
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Make a backup the store of a home or database that has none; its key is needed too", Args: cobra.ExactArgs(1),
		Example: example("restore terrace.backup --key-file saved.key"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.refuseServer(cmd); err != nil {
				return err
			}
			config, err := a.config()
			if err != nil {
				return err
			}
			where, err := engine.Restore(config, args[0])
			if err != nil {
				return err
			}
			return done(a, backupResult{args[0], config.KeyFile}, fmt.Sprintf("restored into %s. It opens only with the key %s", where, config.KeyFile))
		},
	}
}

func (a *app) gcCommand() *cobra.Command {
	var days, auditDays uint16
	var onlyExecutions bool
	cmd := &cobra.Command{
		Use: "gc", Short: "Remove unused sources and providers, and old executions", Args: cobra.NoArgs,
		Long: `Remove the stored files that nothing refers to, the providers and binaries that have
not been used lately, and old executions with their events. No state is ever removed,
and nothing of the audit log without --keep-audit-days. A deployment keeps its latest
execution, and all of them while an operation is in doubt.
It needs the store to itself, except with --only-executions.`,
		Example: example("gc --keep-days 7", "gc --keep-audit-days 365", "gc --only-executions"),
		RunE: func(cmd *cobra.Command, args []string) error {
			before := time.Now().AddDate(0, 0, -int(days))
			var auditBefore time.Time
			if cmd.Flags().Changed("keep-audit-days") {
				auditBefore = time.Now().AddDate(0, 0, -int(auditDays))
			}
			if onlyExecutions {
				return a.withService(func(e service, _ []string) error { return a.collected(e.CollectExecutions(before)) })(cmd, args)
			}
			return a.withHome(func(e *engine.Engine, _ []string) error {
				config, err := a.config()
				if err != nil {
					return err
				}
				downloads := func(unusedSince time.Time) (int, error) { return terraform.Collect(cacheDir(config), unusedSince) }
				return a.collected(e.Collect(before, auditBefore, downloads))
			})(cmd, args)
		},
	}
	cmd.Flags().Uint16Var(&days, "keep-days", 30, "keep the executions and downloads of the last `N` days")
	cmd.Flags().BoolVar(&onlyExecutions, "only-executions", false, "remove only old executions, which works through a running server too")
	cmd.Flags().Uint16Var(&auditDays, "keep-audit-days", 0, "keep only the last `N` days of the audit log (default: all)")
	cmd.MarkFlagsMutuallyExclusive("only-executions", "keep-audit-days")
	return cmd
}

func (a *app) collected(removed engine.Collected, err error) error {
	if err != nil {
		return err
	}
	sentence := fmt.Sprintf("removed %s, %s and %s",
		count(removed.Executions, "execution"), count(removed.Files, "stored file"), count(removed.Downloads, "download"))
	if removed.AuditEntries > 0 {
		sentence += ", and " + count(removed.AuditEntries, "line") + " of the audit log"
	}
	return done(a, removed, sentence)
}
