package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/terrace/terrace/e2e/cluster"
)

// clusterChaos takes the estate of [chaos] through its phases on a cluster.
type clusterChaos struct {
	*chaos
	cluster *cluster.Cluster
	// local is the environment of a client, less its server.
	local   []string
	servers []*cluster.Process
	workers map[string]*cluster.Process
}

// TestCluster proves that two servers and three workers orphan and double
// nothing when a worker is killed, a server is killed and PostgreSQL restarts,
// and that they fire a schedule once.
func TestCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.installLosingWorker()
	c.audit(nil)
	c.run("deployments", "schedule", "create", "d", "check_status", "--since", "+1s")
	c.until("the schedule has fired", func() bool { return slices.Contains(c.scheduled(), "completed") })
	c.updateLosingServer()
	c.audit(nil)
	c.uninstallThroughRestart()
	c.audit(nil)
	if fired := c.scheduled(); len(fired) != 1 {
		t.Errorf("the schedule's runs are %v, want one", fired)
	}
	if created, want := len(c.ledger.seen), 2*3*2+1; created != want {
		t.Errorf("%d objects were created, want %d", created, want)
	}
}

func startCluster(t *testing.T) *clusterChaos {
	c := &clusterChaos{chaos: &chaos{operator: newOperator(t, "terraform")}, workers: map[string]*cluster.Process{}}
	c.ledger, c.local = ledger{path: c.path("ledger"), alive: map[string]string{}, seen: map[string]bool{}}, c.env
	c.write("bp/logged/seed.tf", providerUse)
	var err error
	c.cluster, err = cluster.Start(suite.binary, c.dir, c.env, "&lease=12s")
	c.check(err)
	t.Cleanup(func() {
		holds, _ := filepath.Glob(c.path("*.hold")) // the pattern is sound
		for _, hold := range holds {
			os.Remove(hold)
		}
		if err := c.cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	for _, name := range []string{"server-a", "server-b"} {
		server, err := c.cluster.Server(name, "--no-worker")
		c.check(err)
		c.servers = append(c.servers, server)
	}
	for _, name := range []string{"worker-1", "worker-2", "worker-3"} {
		c.startWorker(name)
	}
	c.use(c.servers[0])
	return c
}

// startWorker gives it one slot, so that the nodes spread over the workers.
func (c *clusterChaos) startWorker(name string) {
	var err error
	c.workers[name], err = c.cluster.Worker(name, "--slots", "1")
	c.check(err)
}

func (c *clusterChaos) use(server *cluster.Process) {
	c.env = slices.Concat(c.local, c.cluster.ClientEnv(server))
}

func (c *clusterChaos) until(what string, happened func() bool) {
	c.Helper()
	if !eventually(patience, happened) {
		c.Fatalf("it never came about that %s:\n%s", what, c.transcript.String())
	}
}

// startHeld starts the phase's command, and returns when a node is in the middle of its work.
func (c *clusterChaos) startHeld(node string) (running *job, letGo func()) {
	c.check(os.RemoveAll(c.path(node + ".began")))
	c.write(node+".hold", "")
	running = c.start(c.command()...)
	c.until(node+" began", func() bool {
		_, err := os.Stat(c.path(node + ".began"))
		return err == nil
	})
	return running, func() { c.check(os.Remove(c.path(node + ".hold"))) }
}

func (c *clusterChaos) restartPostgres() {
	c.cluster.Postgres.Crash()
	c.check(c.cluster.Postgres.Start())
}

func (c *clusterChaos) awaitEvent(pattern string) {
	c.Helper()
	c.until("an event said "+pattern, func() bool {
		events, _ := c.terrace("events", "list", "-d", "d").Output() // a failure is as good as no match
		return regexp.MustCompile(pattern).Match(events)
	})
}

func (c *clusterChaos) installLosingWorker() {
	running, letGo := c.startHeld("cache")
	var victim string
	for name := range c.workers {
		if applying, _ := filepath.Glob(c.path(name + "/work/.worker/d/cache*/run/pending.json")); len(applying) > 0 {
			victim = name
		}
	}
	c.check(slay(c.workers[victim].Process.Pid))
	if code := c.wait(running); code != 1 || !regexp.MustCompile(fmt.Sprintf(`in doubt: the worker \(process %d `, c.workers[victim].Process.Pid)).MatchString(c.output) {
		c.Fatalf("losing %s gave exit code %d:\n%s", victim, code, c.output)
	}
	// Its Terraform is still at work, and outlasts the database too.
	resumed := c.start("executions", "resume", "-d", "d")
	c.awaitEvent("cache: waiting for Terraform")
	c.restartPostgres()
	letGo()
	if c.wait(resumed) != 0 {
		c.Fatalf("the resume failed:\n%s", c.output)
	}
	c.startWorker(victim)
}

func (c *clusterChaos) updateLosingServer() {
	running, letGo := c.startHeld("cache")
	c.check(slay(c.servers[0].Process.Pid))
	c.check(slay(running.cmd.Process.Pid))
	c.wait(running)
	c.use(c.servers[1])
	c.awaitEvent("cache: waiting for the worker .* to finish what an earlier run gave it")
	letGo()
	c.until("the other server finished the update", func() bool {
		all := c.executions()
		return all[len(all)-1].Status == "completed"
	})
}

func (c *clusterChaos) uninstallThroughRestart() {
	running, letGo := c.startHeld("script")
	c.restartPostgres()
	letGo()
	if c.wait(running) != 0 {
		c.Fatalf("the uninstall did not ride the restart out:\n%s", c.output)
	}
}

// scheduled returns the statuses of the schedule's runs.
func (c *clusterChaos) scheduled() (statuses []string) {
	var all []struct {
		Status     string
		ScheduleID string `json:"schedule_id"`
	}
	c.query(&all, "executions", "list")
	for _, execution := range all {
		if execution.ScheduleID != "" {
			statuses = append(statuses, execution.Status)
		}
	}
	return statuses
}
