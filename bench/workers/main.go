// Workers measures how a cluster scales: the throughput of waiting modules on
// one worker and on four, and the cost of dispatch alone. Everything runs on this machine.
//
//	make build && go run ./bench/workers
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

var (
	binary     = flag.String("terrace", "bin/terrace", "the binary to measure")
	modules    = flag.Int("modules", 200, "modules that wait")
	wait       = flag.Duration("wait", 8*time.Second, "how long a module's apply waits on average, give or take 30%")
	slots      = flag.Int("slots", 5, "slots of each worker")
	only       = flag.Int("only", 0, "only install the waiting modules, on this many workers")
	operations = flag.Int("operations", 3000, "empty operations, three to a node, for the rate")
	chain      = flag.Int("chain", 200, "nodes in a chain, for the latency")
)

// leastGain is what four workers must give over one.
const leastGain = 3.5

func main() {
	flag.Parse()
	if err := measure(); err != nil {
		fmt.Fprintln(os.Stderr, "workers:", err)
		os.Exit(1)
	}
}

func measure() (err error) {
	if *modules < 1 || *chain < 2 || *operations < len(emptySteps) {
		return errors.New("it takes at least 1 module, 3 operations and a chain of 2")
	}
	if *binary, err = filepath.Abs(*binary); err != nil {
		return err
	}
	if *only > 0 {
		_, err := measureModules(*only)
		return err
	}
	if err := measureLatency(); err != nil {
		return err
	}
	if err := measureRate(); err != nil {
		return err
	}
	return measureScaling()
}

func measureLatency() error {
	t, err := try(1, emptyNodes(*chain, true))
	if err == nil {
		between, within := t.gaps()
		fmt.Printf("dispatch latency, from a node's last result to the next node's start on a worker: %s\n", spread(between))
		fmt.Printf("an empty operation, from its start to its result: %s\n", spread(within))
	}
	return err
}

func measureRate() error {
	nodes := *operations / len(emptySteps)
	t, err := try(4, emptyNodes(nodes, false))
	if err == nil {
		fmt.Printf("%d empty operations on 4 workers: %.0f a second; for each, %s\n", t.operations(), float64(t.operations())/t.took.Seconds(), t.costs(t.operations()))
	}
	return err
}

func measureModules(workers int) (time.Duration, error) {
	t, err := try(workers, waitingModules(*modules))
	if err != nil {
		return 0, err
	}
	fmt.Printf("%d modules that wait %s on %d x %d slots: %.1f s, %.2f a second, %d connections at most; for each, %s\n",
		*modules, *wait, workers, *slots, t.took.Seconds(), float64(*modules)/t.took.Seconds(), t.connections, t.costs(*modules))
	return t.took, nil
}

func measureScaling() error {
	four, err := measureModules(4)
	if err != nil {
		return err
	}
	one, err := measureModules(1)
	if err != nil {
		return err
	}
	gain := float64(one) / float64(four)
	if fmt.Printf("4 workers give %.2f times the throughput of 1\n", gain); gain < leastGain {
		return fmt.Errorf("that is below %.1f; if the machine's cores were the limit, raise -wait", leastGain)
	}
	return nil
}
