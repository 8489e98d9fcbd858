package main

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/plugins/terraform"
	"github.com/terrace/terrace/server"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/server/timekeeper"
	"github.com/terrace/terrace/store"
)

type serverFlags struct {
	approvalTimeout time.Duration
	scheduledRuns   int
	endpoint        server.Endpoint
	worker          workerFlags
	noWorker        bool
	// forWorkers is set if any flag about workers was given.
	forWorkers bool
}

func (f *serverFlags) register(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVar(&f.endpoint.Address, "listen", server.DefaultAddress, "listen on `HOST:PORT`")
	set.StringVar(&f.endpoint.CertFile, "tls-cert", "", "serve HTTPS with the certificate chain in `FILE`")
	set.StringVar(&f.endpoint.KeyFile, "tls-key", "", "the certificate's private key `FILE`")
	set.BoolVar(&f.endpoint.Insecure, "insecure-http", false, "allow plain HTTP on an address that is not loopback")
	set.DurationVar(&f.approvalTimeout, "approval-timeout", runs.DefaultPatience, "decline a plan that nobody has answered within `DURATION`")
	set.IntVar(&f.scheduledRuns, "scheduled-runs", timekeeper.DefaultMostRuns, "have at most `N` runs of schedules at once; the rest wait")
	set.BoolVar(&f.noWorker, "no-worker", false, "leave all operations to the workers of a PostgreSQL store")
	f.worker.register(cmd)
}

func (a *app) serverCommand() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{
		Use: "server", Short: "Serve the console, the REST API and Terraform's state backend, and run schedules", Args: cobra.NoArgs,
		Long: `Serve this home's store. The first start prints an admin token, once. An operator's
token can run any code on this machine, as the user that the server runs as.

A first SIGINT or SIGTERM lets running operations finish, a second interrupts them,
and a third kills them. The next start carries the runs on.`,
		Example: example("server", "server --listen :8377 --tls-cert cert.pem --tls-key key.pem"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.approvalTimeout <= 0 || flags.scheduledRuns <= 0 {
				return errors.New("--approval-timeout and --scheduled-runs must be above 0")
			}
			flags.forWorkers = slices.ContainsFunc([]string{"no-worker", "queue", "slots"}, cmd.Flags().Changed)
			return a.serve(flags)
		},
	}
	flags.register(cmd)
	return cmd
}

// logger writes structured lines to standard error.
func (a *app) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if a.verbosity > 0 {
		options.Level = slog.LevelDebug
	} else if a.quiet {
		options.Level = slog.LevelWarn
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func (a *app) serve(flags serverFlags) error {
	listener, url, err := flags.endpoint.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	a.serving = true
	// A server reads no terrace.yaml: each command brings its own.
	config, err := a.config()
	if err != nil {
		return err
	}
	if config.Dispatch = config.StoreURL != ""; flags.forWorkers && !config.Dispatch {
		return errors.New("--no-worker, --queue and --slots are about workers, which need a store in PostgreSQL; set TERRACE_STORE")
	}
	if a.engine, err = engine.Open(config); err != nil {
		return err
	}
	log := a.logger()
	s := server.New(server.Config{
		Engine: a.engine, Log: log, Version: currentVersion(), StateTask: terraform.SyncTask,
		ApprovalTimeout: flags.approvalTimeout, ScheduledRuns: flags.scheduledRuns,
	})
	working := run.NewSignals()
	onStopSignals(func(level store.Status, message string) {
		s.Stop(level)
		working.Raise(level)
		log.Info(message, "runs", s.ActiveRuns())
	})
	if config.Dispatch && !flags.noWorker {
		w, err := flags.worker.start(config, a.engine.Store(), working, log)
		if err != nil {
			return err
		}
		defer w.Wait()
		defer working.Raise(store.Cancelling)
	}
	if err := a.announce(url); err != nil {
		return err
	}
	a.ran = true
	return s.Serve(listener)
}

// announce makes the first token. It goes to standard output alone, so that it stays out of the log.
func (a *app) announce(url string) error {
	tokens := access.Tokens{Store: a.engine.Store()}
	existing, err := tokens.Tokens()
	var first access.Token
	if err == nil && len(existing) == 0 {
		first, err = tokens.CreateToken(access.Grant{Name: store.DefaultAuthor, Role: access.Admin})
	}
	// Another server may have come first.
	if _, taken := errors.AsType[*engine.ExistsError](err); taken {
		first.Value = ""
	} else if err != nil {
		return err
	}
	if a.json {
		return show(a, struct {
			URL   string `json:"url"`
			Token string `json:"token,omitempty"`
		}{url, first.Value}, nil)
	}
	if first.Value != "" {
		a.out.Linef("The admin token, which is shown only this once:\n\n  %s\n", first.Value)
	}
	a.out.Linef("listening on %s", url)
	return nil
}
