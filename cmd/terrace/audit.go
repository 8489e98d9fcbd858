package main

import (
	"github.com/spf13/cobra"

	"github.com/terrace/terrace/server/access"
)

func (a *app) auditCommand() *cobra.Command {
	var last int
	list := listing(a, &cobra.Command{Use: "list", Short: "List the changes that were asked of the server, oldest first", Example: example("audit list")},
		func(e service, _ []string) ([]access.AuditEntry, error) { return e.AuditEntries(last) }, "time", "author", "action")
	list.Flags().IntVar(&last, "last", 1000, "only the latest `N`")
	return group("audit", "See who asked the server for what", list)
}
