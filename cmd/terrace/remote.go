package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/cmd/terrace/checkout"
	"github.com/terrace/terrace/cmd/terrace/profile"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/client"
)

func (a *app) givenToken() string { return cmp.Or(a.token, os.Getenv("TERRACE_TOKEN")) }

// chosenServer returns the server that commands go to, with an empty URL if they work on the home.
func (a *app) chosenServer() (profile.Profile, error) {
	book, err := profile.Read(a.homeDir())
	if err != nil {
		return profile.Profile{}, err
	}
	chosen, err := book.Choose(cmp.Or(a.server, os.Getenv("TERRACE_SERVER")), server.DefaultPort)
	chosen.Token = cmp.Or(a.givenToken(), chosen.Token)
	return chosen, err
}

func (a *app) connect(to profile.Profile) (_ *client.Client, err error) {
	config := client.Config{URL: to.URL, Token: to.Token}
	if to.Certificate != "" {
		if config.Certificates, err = os.ReadFile(to.Certificate); err != nil {
			return nil, fmt.Errorf("the certificate of the profile %s: %w", to.Name, err)
		}
	}
	if config.Local, err = a.config(); err != nil {
		return nil, err
	}
	config.Local.Repository = a.repository
	return client.New(config)
}

func (a *app) service() (service, error) {
	chosen, err := a.chosenServer()
	if err != nil {
		return nil, err
	}
	if chosen.URL != "" {
		if a.repository, err = checkout.Find(); err != nil {
			return nil, err
		}
		return a.connect(chosen)
	}
	e, err := a.open()
	if err != nil {
		return nil, err
	}
	return homeService{e, access.Tokens{Store: e.Store()}}, nil
}

// withService makes a command's body out of one that works the same on the home and on a server.
func (a *app) withService(body func(e service, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		e, err := a.service()
		if err != nil {
			return err
		}
		a.inputs, _ = cmd.Flags().GetStringArray("inputs") // not every command has it
		return a.pointAtInputs(body(e, args), "")
	}
}

// withHome makes a command's body out of one that needs the home itself.
func (a *app) withHome(body func(e *engine.Engine, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.refuseServer(cmd); err != nil {
			return err
		}
		e, err := a.open()
		if err != nil {
			return err
		}
		return body(e, args)
	}
}

// refuseServer keeps a command from working on the home of someone who means a server.
func (a *app) refuseServer(cmd *cobra.Command) error {
	chosen, err := a.chosenServer()
	if err != nil || chosen.URL == "" {
		return err
	}
	return fmt.Errorf("%s works on a store directly, and cannot go through the server %s; run it on that machine, "+
		"or pass --server local if you mean this one", cmd.CommandPath(), chosen.URL)
}
