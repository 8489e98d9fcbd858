package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	chaosRounds = flag.Int("chaos.rounds", 12, "rounds in which the engine gets a signal, shared between Terraform and OpenTofu")
	chaosCuts   = flag.Int("chaos.cuts", 6, "further rounds in which the whole process tree is killed")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of the signals and their moments")
)

var chaosSignals = []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

const (
	installing = iota
	updating
	uninstalling
	phases
)

// providerUse gives each module a real provider, which terrace keeps running between its commands.
const providerUse = `resource "random_id" "seed" {
  byte_length = 4
  keepers     = { generation = var.generation }
}`

// chaos takes an estate through its phases, again and again, under faults.
type chaos struct {
	*operator
	random *rand.Rand
	ledger ledger
	// phase is the next command, and generation the input that replaces every object.
	phase, generation int
	// lasts holds how long each phase takes when left alone.
	lasts [phases]time.Duration
	tally map[string]int
}

// TestChaos proves that no object is orphaned or doubled, whenever the engine is
// signalled; and that when Terraform is killed too, each one that is lost is named.
func TestChaos(t *testing.T) {
	t.Parallel()
	for stream, engine := range []string{"terraform", "tofu"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			c := &chaos{operator: newOperator(t, engine), random: rand.New(rand.NewPCG(*chaosSeed, uint64(stream))), tally: map[string]int{}}
			c.ledger = ledger{path: c.path("ledger"), alive: map[string]string{}, seen: map[string]bool{}}
			c.check(os.WriteFile(c.path("bp/logged/seed.tf"), []byte(providerUse), 0o644))
			for range phases {
				phase, began := c.phase, time.Now()
				c.run(c.command()...)
				c.lasts[phase] = time.Since(began)
				c.audit(nil)
			}
			for rounds := 0; rounds < (*chaosRounds+1-stream)/2; {
				if c.signalRound(chaosSignals[(rounds+rounds/len(chaosSignals))%len(chaosSignals)]) {
					rounds++
				}
			}
			for cuts := 0; cuts < (*chaosCuts+1-stream)/2; {
				if c.powerCutRound() {
					cuts++
				}
			}
			for c.phase != installing {
				c.run(c.command()...)
				c.audit(nil)
			}
			c.tally["objects created"] = len(c.ledger.seen)
			for _, name := range slices.Sorted(maps.Keys(c.tally)) {
				t.Logf("%5d %s", c.tally[name], name)
			}
		})
	}
}

func (c *chaos) command() []string {
	if c.phase == uninstalling {
		return []string{"executions", "start", "uninstall", "-d", "d"}
	}
	return []string{"apply", "bp/chaos.yaml", "-d", "d", "--auto-approve", "-i", fmt.Sprint("generation=", c.generation)}
}

// strike starts a command and, unless it ends first, does something to it at a random moment.
func (c *chaos) strike(args []string, fault func(*os.Process) error) (code int, struck bool) {
	running := c.start(args...)
	select {
	case <-running.ended:
	case <-time.After(time.Duration(c.random.Float64() * float64(c.lasts[c.phase]))):
		struck = fault(running.cmd.Process) == nil
	}
	return c.wait(running), struck
}

// finish resumes as a user would. An engine that died before it stored its request leaves only the command to repeat.
func (c *chaos) finish(executions int, attempt func(args []string) (code int)) {
	for range 20 {
		args := c.command()
		if all := c.executions(); len(all) > executions && all[len(all)-1].Status == "completed" {
			return
		} else if len(all) > executions && !strings.Contains(c.output, "run the command again") {
			args = []string{"executions", "resume", "-d", "d", "--reset-operations"}
			c.tally["resumes"]++
		}
		if code := attempt(args); code == 1 && !strings.Contains(c.output, "run the command again") {
			c.Fatalf("%v failed:\n%s", args, c.transcript.String())
		}
	}
	c.Fatalf("it never completes:\n%s", c.transcript.String())
}

func (c *chaos) signalRound(signal syscall.Signal) (counted bool) {
	c.transcript.Reset()
	before := len(c.executions())
	send := func(engine *os.Process) error { return engine.Signal(signal) }
	code, struck := c.strike(c.command(), send)
	// A signal that comes before the run has begun ends the process as it would any other.
	if allowed := map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 130}; code > 0 && code != allowed[signal] {
		c.Fatalf("%s gave exit code %d:\n%s", signal, code, c.transcript.String())
	}
	c.finish(before, func(args []string) int {
		if c.random.IntN(3) > 0 {
			return c.wait(c.start(args...))
		}
		code, again := c.strike(args, send)
		if again {
			c.tally["further signals, to a resume"]++
		}
		return code
	})
	// Terraform itself repeats a provisioner that it interrupted, for the same object.
	c.ledger.mayRepeat = signal == syscall.SIGINT || signal == syscall.SIGTERM
	c.audit(nil)
	if struck = struck && (code != 0 || signal == syscall.SIGHUP); struck {
		c.tally["rounds with signal "+signal.String()]++
	}
	return struck
}

func (c *chaos) powerCutRound() (counted bool) {
	c.transcript.Reset()
	before := len(c.executions())
	var stored map[string]keptState
	code, struck := c.strike(c.command(), func(engine *os.Process) error {
		stored = c.newestStates()
		return killTree(engine)
	})
	c.checkStatesSurvive(stored)
	c.finish(before, func(args []string) int { return c.wait(c.start(args...)) })
	c.checkStatesSurvive(stored)
	c.ledger.mayRepeat = true
	c.audit(func(node, address string) bool {
		c.tally["objects lost in a power cut, and named"]++
		return c.namedInDoubt(node, address)
	})
	if struck = struck && code != 0; struck {
		c.tally["power cuts"]++
	}
	return struck
}

func (c *chaos) namedInDoubt(node, address string) (named bool) {
	nodeNamed := false
	for line := range strings.Lines(c.transcript.String()) {
		_, doubts, _ := strings.Cut(line, "in doubt: ")
		nodeNamed = nodeNamed || strings.Contains(doubts, node+"_")
		_, begun, _ := strings.Cut(line, "began to create")
		named = named || strings.Contains(line, "["+node+"_") && strings.Contains(begun, address)
	}
	return named && nodeNamed
}

type keptState struct {
	NodeID          string `json:"node_id"`
	Lineage         string
	Version, Serial int
}

func (c *chaos) newestStates() map[string]keptState {
	var versions []keptState
	c.query(&versions, "state", "list")
	newest := map[string]keptState{}
	for _, version := range versions {
		newest[version.NodeID] = version
	}
	return newest
}

func (c *chaos) checkStatesSurvive(before map[string]keptState) {
	now := c.newestStates()
	for node, was := range before {
		var whole keptState
		c.query(&whole, "state", "pull", "-d", "d", node, "--version", fmt.Sprint(now[node].Version))
		if whole.Lineage != was.Lineage || whole.Serial < was.Serial {
			c.Fatalf("the state of %s went from %+v to %+v", node, was, whole)
		}
	}
}

func (c *chaos) executions() (all []struct{ Status string }) {
	c.query(&all, "executions", "list")
	return all
}

// audit ends a phase: the objects that exist must be just those that terrace knows of.
func (c *chaos) audit(excused func(node, address string) bool) {
	known := map[string]string{}
	if c.phase != uninstalling {
		var outputs map[string]struct{ Value json.RawMessage }
		c.query(&outputs, "deployments", "outputs", "d")
		for _, node := range []string{"network", "app", "cache"} {
			var ids [2]string
			if err := json.Unmarshal(outputs[node].Value, &ids); err != nil {
				c.Fatal(err)
			}
			for at, id := range ids {
				known[id] = fmt.Sprintf("%s terraform_data.object[%d]", node, at)
			}
		}
		known["script"] = "script"
	}
	if err := c.ledger.reconcile(known, excused); err != nil {
		text, _ := os.ReadFile(c.ledger.path)
		c.Fatalf("%v\n%s\nthe ledger:\n%s", err, c.transcript.String(), text)
	}
	c.check(os.Remove(c.ledger.path))
	c.phase, c.generation = (c.phase+1)%phases, c.generation+1
}

// ledger follows what the objects have logged. It is the tests' cloud.
type ledger struct {
	path string
	// alive holds each object's node and address, by its id.
	alive     map[string]string
	seen      map[string]bool
	mayRepeat bool
}

// reconcile takes in one phase's entries. Each phase replaces every module's
// objects, and an object that outlives it unknown to terrace is an orphan.
func (l *ledger) reconcile(known map[string]string, excused func(node, address string) bool) error {
	text, err := os.ReadFile(l.path)
	if err != nil {
		return err
	}
	created := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		id, place := fields[len(fields)-1], strings.Join(fields[1:min(3, len(fields))], " ")
		switch repeated := l.alive[id] != ""; {
		case fields[0] == "destroy":
			delete(l.alive, id)
		case fields[0] != "create":
		case repeated && (id == "script" || !l.mayRepeat):
			return fmt.Errorf("created twice: %s", line)
		case !repeated && excused == nil && slices.Contains(slices.Collect(maps.Values(l.alive)), place):
			return fmt.Errorf("doubled: %s", line)
		default:
			l.alive[id], l.seen[id], created[id] = place, true, true
		}
	}
	for id, place := range l.alive {
		if node, address, _ := strings.Cut(place, " "); known[id] != place && (excused == nil || !excused(node, address)) {
			return fmt.Errorf("orphaned: %s %s", place, id)
		}
	}
	for id, place := range known {
		if l.alive[id] != place || id != "script" && !created[id] {
			return fmt.Errorf("missing or never replaced: %s %s", place, id)
		}
	}
	l.alive = known
	return nil
}
