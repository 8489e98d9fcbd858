package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/terrace/terrace/e2e/cluster"
	"github.com/terrace/terrace/engine/run"
)

// trial is one install on a new cluster.
type trial struct {
	dir    string
	client []string

	took   time.Duration
	events []event
	// connections is the most that PostgreSQL had, and bytes and transactions what the install added to it.
	connections, bytes, transactions int64
	// The processor time of each party covers its whole life, and that of its children.
	server, workers, postgres time.Duration
}

type event struct {
	Kind    string    `json:"event_type"`
	Time    time.Time `json:"timestamp"`
	Context struct {
		Instance string `json:"node_id"`
	} `json:"context"`
}

func try(workers int, files estate) (t *trial, err error) {
	t = &trial{}
	if t.dir, err = os.MkdirTemp("", "terrace-bench-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(t.dir)
	for name, text := range files {
		path := filepath.Join(t.dir, "blueprint", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			return nil, err
		}
	}
	tools, err := filepath.Abs(".tools")
	if err != nil {
		return nil, err
	}
	env := append(os.Environ(), "PATH="+filepath.Join(tools, "bin")+":"+os.Getenv("PATH"), "TF_CLI_CONFIG_FILE="+filepath.Join(tools, "terraformrc"))
	c, err := cluster.Start(*binary, t.dir, env, "")
	if err != nil {
		return nil, err
	}
	processes, err := t.install(c, workers)
	before := childrenTime()
	if err = errors.Join(err, c.Stop()); err != nil {
		return nil, err
	}
	for _, worker := range processes[1:] {
		t.workers += processTime(worker)
	}
	t.server = processTime(processes[0])
	t.postgres = childrenTime() - before - t.server - t.workers
	return t, nil
}

func processTime(p *cluster.Process) time.Duration {
	return p.ProcessState.UserTime() + p.ProcessState.SystemTime()
}

func childrenTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// install returns the server, and then the workers.
func (t *trial) install(c *cluster.Cluster, workers int) ([]*cluster.Process, error) {
	server, err := c.Server("server", "--no-worker")
	if err != nil {
		return nil, err
	}
	processes := []*cluster.Process{server}
	for at := range workers {
		worker, err := c.Worker(fmt.Sprint("worker-", at), "--slots", fmt.Sprint(*slots))
		if err != nil {
			return nil, err
		}
		processes = append(processes, worker)
	}
	t.client = append(append(os.Environ(), "TERRACE_HOME="+filepath.Join(t.dir, "client")), c.ClientEnv(server)...)
	stop, err := t.watch(c.Postgres.URL())
	if err != nil {
		return nil, err
	}
	began := time.Now()
	_, err = t.terrace("install", filepath.Join("blueprint", blueprintFile), "-b", "bench", "--quiet")
	t.took = time.Since(began)
	if err = errors.Join(err, stop()); err != nil {
		return nil, err
	}
	return processes, t.readEvents()
}

func (t *trial) terrace(args ...string) ([]byte, error) {
	var complaint bytes.Buffer
	cmd := exec.Command(*binary, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.dir, t.client, &complaint
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("terrace %v: %w\n%s%s", args, err, output, &complaint)
	}
	return output, nil
}

func (t *trial) readEvents() error {
	output, err := t.terrace("events", "list", "-d", "bench", "--json")
	for lines := json.NewDecoder(bytes.NewReader(output)); err == nil && lines.More(); {
		var e event
		if err = lines.Decode(&e); e.Kind == run.TaskStarted || e.Kind == run.TaskSucceeded {
			t.events = append(t.events, e)
		}
	}
	if err == nil && len(t.events) == 0 {
		err = errors.New("no operation ran")
	}
	return err
}

// watch follows PostgreSQL until stop is called. Only a transaction that writes takes an id.
func (t *trial) watch(url string) (stop func() error, err error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	totals := func() (size, transactions int64, err error) {
		err = conn.QueryRow(ctx, `SELECT pg_database_size(current_database()), txid_current()`).Scan(&size, &transactions)
		return size, transactions, err
	}
	size, transactions, err := totals()
	quit, ended := make(chan struct{}), make(chan error)
	go func() {
		for {
			var now int64
			err := conn.QueryRow(ctx, `SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'`).Scan(&now)
			t.connections = max(t.connections, now)
			select {
			case <-quit:
				ended <- err
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	}()
	return func() error {
		close(quit)
		watchErr := <-ended
		sizeNow, transactionsNow, err := totals()
		t.bytes, t.transactions = sizeNow-size, transactionsNow-transactions
		return errors.Join(watchErr, err, conn.Close(ctx))
	}, err
}

func (t *trial) operations() int { return len(t.events) / 2 }

// gaps reads a chain's events, which alternate between a start and a result.
func (t *trial) gaps() (betweenNodes, withinOperations []time.Duration) {
	for at := 1; at < len(t.events); at++ {
		last, next := t.events[at-1], t.events[at]
		if gap := next.Time.Sub(last.Time); next.Kind == run.TaskSucceeded {
			withinOperations = append(withinOperations, gap)
		} else if next.Context != last.Context {
			betweenNodes = append(betweenNodes, gap)
		}
	}
	return betweenNodes, withinOperations
}

func spread(times []time.Duration) string {
	slices.Sort(times)
	return fmt.Sprintf("median %s, 99th percentile %s", times[len(times)/2], times[len(times)*99/100])
}

func (t *trial) costs(count int) string {
	each := func(total float64) float64 { return total / float64(count) }
	return fmt.Sprintf("processor time of %.1f ms in the server, %.1f ms in workers and %.1f ms in PostgreSQL, %.1f writing transactions and %.1f kB",
		each(t.server.Seconds()*1000), each(t.workers.Seconds()*1000), each(t.postgres.Seconds()*1000), each(float64(t.transactions)), each(float64(t.bytes)/1000))
}
