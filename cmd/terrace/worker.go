package main

import (
	"cmp"
	"errors"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/worker"
	"github.com/terrace/terrace/store"
)

// defaultSlots lets a few workers share the 100 connections that PostgreSQL allows by default.
const defaultSlots = 16

type workerFlags struct {
	queues []string
	slots  int
}

func (f *workerFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.queues, "queue", []string{worker.DefaultQueue}, "take jobs from the queue `NAME`; may be repeated")
	cmd.Flags().IntVar(&f.slots, "slots", defaultSlots, "work on `N` instances at once for each queue")
}

func (a *app) workerCommand() *cobra.Command {
	var flags workerFlags
	cmd := &cobra.Command{
		Use: "worker", Short: "Run the operations that servers hand out through a PostgreSQL store", Args: cobra.NoArgs,
		Long: `Take jobs from the store that TERRACE_STORE names. A worker needs that store's key,
and shares no disk with any other. A node's worker_queue sends it to the workers
that were started with that --queue.

A first SIGINT or SIGTERM lets its jobs finish, a second interrupts them, and a
third kills them.`,
		Example: example("worker", "worker --queue dmz --slots 8"),
		RunE:    func(*cobra.Command, []string) error { return a.runWorker(flags) },
	}
	flags.register(cmd)
	return cmd
}

func (a *app) runWorker(flags workerFlags) error {
	a.serving = true
	config, err := a.config()
	if err != nil {
		return err
	}
	if config.StoreURL == "" {
		return errors.New("a worker needs a store in PostgreSQL; set TERRACE_STORE to its postgres:// URL")
	}
	place := config.Place()
	place.Existing = true
	s, err := place.Open()
	if err != nil {
		return err
	}
	log, signals := a.logger(), run.NewSignals()
	onStopSignals(func(level store.Status, message string) {
		signals.Raise(level)
		log.Info(message)
	})
	w, err := flags.start(config, s, signals, log)
	if err == nil {
		a.ran = true
		a.out.Linef("working on %s with %d slots", strings.Join(flags.queues, ", "), flags.slots)
		w.Wait()
	}
	return cmp.Or(err, s.Close())
}

func (f workerFlags) start(config engine.Config, s *store.Store, signals *run.Signals, log *slog.Logger) (*worker.Worker, error) {
	return worker.Start(worker.Config{
		Store: s, Plugins: config.Plugins, WorkDir: config.WorkDir, Queues: f.queues, Slots: f.slots,
		Signals: signals, Say: func(message string) { log.Warn(message) },
	})
}
