package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
)

type namedStateService interface {
	NamedStates(name string) ([]engine.NamedState, error)
	NamedStateData(name string, version int64) ([]byte, error)
	RestoreNamedState(name string, version int64) error
	StateLocks(deploymentID string) ([]engine.StateLock, error)
	UnlockState(name, lockID string) error
}

func (a *app) namedStatesCommand() *cobra.Command {
	list := listing(a, &cobra.Command{
		Use: "list [NAME]", Short: "List the named states, or the kept versions of one", Args: cobra.MaximumNArgs(1),
		Example: example("state named list", "state named list team/network"),
	}, func(e service, args []string) ([]engine.NamedState, error) {
		return e.NamedStates(strings.Join(args, ""))
	}, "name", "version", "serial", "resources", "deleted", "created_at", "created_by")

	var version int64
	pull := &cobra.Command{
		Use: "pull NAME", Short: "Print a named state, secrets included", Args: cobra.ExactArgs(1),
		Example: example("state named pull team/network --version 3"),
		RunE: a.withService(func(e service, args []string) error {
			state, err := e.NamedStateData(args[0], version)
			a.out.Print(string(state))
			return err
		}),
	}
	pull.Flags().Int64Var(&version, "version", 0, "print this kept `VERSION` instead of the current state")

	restore := &cobra.Command{
		Use: "restore NAME VERSION", Short: "Make a kept version a named state again", Args: cobra.ExactArgs(2),
		Example: example("state named restore team/network 3"),
		RunE: a.withService(func(e service, args []string) error {
			version, err := parseVersion(args[1], "named list "+args[0])
			if err != nil {
				return err
			}
			if err := e.RestoreNamedState(args[0], version); err != nil {
				return err
			}
			return done(a, named{args[0]}, "restored the state "+args[0])
		}),
	}
	return group("named", "Read and restore the states that Terraform keeps at /state/NAME", list, pull, restore)
}

func (a *app) stateLocksCommand() *cobra.Command {
	var deploymentID string
	cmd := listing(a, &cobra.Command{
		Use: "locks", Short: "List the locks that Terraform has taken in the state backend", Example: example("state locks -d dev"),
	}, func(e service, _ []string) ([]engine.StateLock, error) {
		return e.StateLocks(deploymentID)
	}, "name", "who", "operation", "created_at", "created_by", "id")
	deploymentFlag(cmd, &deploymentID)
	return cmd
}

func (a *app) unlockStateCommand() *cobra.Command {
	var lockID string
	cmd := &cobra.Command{
		Use: "unlock NAME", Short: "Release the lock of a Terraform that has died", Args: cobra.ExactArgs(1),
		Example: example("state unlock team/network", "state unlock deployments/dev/app"),
		RunE: a.withService(func(e service, args []string) error {
			if err := e.UnlockState(args[0], lockID); err != nil {
				return err
			}
			return done(a, named{args[0]}, "unlocked the state "+args[0])
		}),
	}
	cmd.Flags().StringVar(&lockID, "lock-id", "", "release the lock only if it has this `ID`")
	return cmd
}
