package main

import (
	"cmp"
	"context"
	"net"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/plugins/terraform/daemon"
	"github.com/terrace/terrace/server/backend"
)

// daemonCommand returns what a terraform.Backend node starts, with all that it needs to find this home again.
func (a *app) daemonCommand(executable string, environ []string, config engine.Config) daemon.Command {
	return daemon.Command{Executable: executable, Args: []string{"state", "daemon"}, Environ: slices.Concat(environ, []string{
		"TERRACE_HOME=" + config.Home, "TERRACE_WORK=" + config.WorkDir, "TERRACE_KEY_FILE=" + config.KeyFile,
		"TERRACE_STORE=" + config.StoreURL, "TERRACE_MIRROR=" + cmp.Or(a.mirror, os.Getenv("TERRACE_MIRROR")),
	})}
}

func (a *app) stateDaemonCommand() *cobra.Command {
	return &cobra.Command{
		Use: "daemon", Short: "Serve the states of a terraform.Backend node", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			config, err := a.config()
			if err != nil {
				return err
			}
			defer func() { a.engine = nil }() // the daemon has closed it
			open := func() (_ *engine.Engine, err error) {
				a.engine, err = engine.Open(config)
				return a.engine, err
			}
			return daemon.Serve(func(ctx context.Context, listener net.Listener, orders daemon.Orders) error {
				d := backend.Daemon{
					Open: open, Log: a.logger(),
					DeploymentID: orders.DeploymentID, NodeID: orders.NodeID, Name: orders.Name, Password: orders.Password,
				}
				return d.Serve(ctx, listener)
			})
		},
	}
}
