package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/server/access"
)

func (a *app) tokensCommand() *cobra.Command {
	list := listing(a, &cobra.Command{Use: "list", Short: "List the tokens without their values", Example: example("tokens list")},
		func(e service, _ []string) ([]access.Token, error) { return e.Tokens() }, "name", "role", "status", "states", "expires_at", "created_by")
	revoke := &cobra.Command{
		Use: "revoke NAME", Aliases: []string{"delete"}, Short: "End a token and its console sessions at once",
		Example: example("tokens revoke ci"), Args: cobra.ExactArgs(1),
		RunE: a.withService(func(e service, args []string) error {
			if err := e.RevokeToken(args[0]); err != nil {
				return err
			}
			return done(a, named{args[0]}, "revoked token "+args[0])
		}),
	}
	return group("tokens", "Say who may use the server", a.createTokenCommand(), list, revoke)
}

func (a *app) createTokenCommand() *cobra.Command {
	var grant access.Grant
	var expiry nonEmpty
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Make a token, and show it once", Args: cobra.ExactArgs(1),
		Long: `Make a token, and show it once. Changes are recorded under its NAME.

A viewer reads, and sees no secret and no raw state. An operator also changes and
runs things, and so can run any code on the server. An admin also manages tokens.
The role state reaches only the state backend, for the states that --state names.`,
		Example: example("tokens create ci --role operator --expiry 90d", "tokens create network-team --role state --state 'network/*'"),
		RunE: a.withService(func(e service, args []string) (err error) {
			grant.Name = args[0]
			if grant.Seconds, err = lifetime(string(expiry)); err != nil {
				return err
			}
			token, err := e.CreateToken(grant)
			if a.json || err != nil {
				return show(a, token, err)
			}
			a.out.Linef("%s", token.Value)
			return nil
		}),
	}
	cmd.Flags().StringVar((*string)(&grant.Role), "role", "", "the `ROLE`: viewer, operator, admin or state")
	cmd.Flags().StringArrayVar(&grant.States, "state", nil, "a `NAME` under /state/ that the role state reaches, or a prefix ending in *; repeatable")
	cmd.Flags().Var(&expiry, "expiry", "end it after `DURATION`, such as 12h or 90d (default: never)")
	_ = cmd.MarkFlagRequired("role") // it was defined just above
	return cmd
}

// lifetime returns seconds. It also takes days, and cfy's leading plus.
func lifetime(text string) (float64, error) {
	if text == "" {
		return 0, nil
	}
	duration, err := time.ParseDuration(text)
	length := duration.Seconds()
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		length, err = strconv.ParseFloat(count, 64)
		length *= 24 * time.Hour.Seconds()
	}
	if err != nil || !(length > 0) {
		return 0, fmt.Errorf("--expiry %q is not a length of time such as 12h or 90d", text)
	}
	return length, nil
}
