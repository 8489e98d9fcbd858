// Load measures a server on loopback: many workflows at once under a steady
// stream of reads, and its memory when idle. docs/server.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

type settings struct {
	binary          string
	workflows, rate int
	length, rest    time.Duration
}

func main() {
	var s settings
	flag.StringVar(&s.binary, "terrace", "bin/terrace", "the `BINARY` to measure")
	flag.IntVar(&s.workflows, "workflows", 100, "how many workflows run at once")
	flag.IntVar(&s.rate, "rate", 2000, "read requests a second")
	flag.DurationVar(&s.length, "for", 20*time.Second, "how long the reads go on")
	flag.DurationVar(&s.rest, "rest", 15*time.Second, "how long the server is left alone before it counts as idle")
	flag.Parse()
	if err := measure(s); err != nil {
		log.Fatal(err)
	}
}

// Each node's operation logs a line every second until the gate opens.
const blueprint = `tosca_definitions_version: terrace_1_0
inputs: {gate: {type: string}}
node_types:
  waiter:
    derived_from: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: {implementation: wait.sh, inputs: {gate: {default: {get_input: gate}}}}
node_templates:
  first: {type: waiter}
  second: {type: waiter, relationships: [{type: cloudify.relationships.depends_on, target: first}]}
  third: {type: waiter, relationships: [{type: cloudify.relationships.depends_on, target: second}]}
outputs:
  gate: {value: {get_input: gate}}
`

const script = "#!/bin/sh\nuntil [ -e \"$gate\" ]; do echo waiting; sleep 1; done\n"

func measure(s settings) (err error) {
	dir, err := os.MkdirTemp("", "terrace-load-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	server, err := startServer(s.binary, filepath.Join(dir, "home"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.stop()) }()
	fmt.Println("| Measure | Result |\n|---|---|")
	if err := server.reportMemory("when idle after starting", s.rest); err != nil {
		return err
	}
	gate := filepath.Join(dir, "gate")
	defer os.WriteFile(gate, nil, 0o600) //nolint:errcheck // this only lets the server stop after a failure
	executions, err := startWorkflows(server, s.workflows, filepath.Join(dir, "blueprint"), gate)
	if err != nil {
		return err
	}
	if err := readUnderLoad(server, s, executions); err != nil {
		return err
	}
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		return err
	}
	for _, id := range executions {
		if _, err := server.ask("GET", "/executions/"+id+"/events", ""); err != nil {
			return err
		}
	}
	if err := server.expectExecutions("terminated", s.workflows); err != nil {
		return err
	}
	return server.reportMemory("when idle after the load", s.rest)
}

func startWorkflows(server *server, count int, dir, gate string) ([]string, error) {
	err := errors.Join(os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "blueprint.yaml"), []byte(blueprint), 0o600), os.WriteFile(filepath.Join(dir, "wait.sh"), []byte(script), 0o600))
	if err == nil {
		_, err = server.ask("POST", "/blueprints", fmt.Sprintf(`{"id": "b", "address": {"path": %q}}`, dir))
	}
	if err != nil {
		return nil, err
	}
	executions, began := make([]string, count), time.Now()
	var starting errgroup.Group
	for at := range count {
		starting.Go(func() error {
			if _, err := server.ask("PUT", fmt.Sprint("/deployments/d", at), fmt.Sprintf(`{"blueprint_id": "b", "inputs": {"gate": %q}}`, gate)); err != nil {
				return err
			}
			var started struct{ ID string }
			err := server.askFor(&started, "POST", "/executions", fmt.Sprintf(`{"deployment_id": "d%d", "workflow_id": "install"}`, at))
			executions[at] = started.ID
			return err
		})
	}
	err = starting.Wait()
	fmt.Printf("| Creating %d deployments and starting a workflow on each | %.1f s |\n", count, time.Since(began).Seconds())
	return executions, err
}

func readUnderLoad(server *server, s settings, executions []string) error {
	read := func(number int) error {
		at := number % len(executions)
		paths := []string{
			fmt.Sprint("/deployments/d", at, "/outputs"), fmt.Sprint("/node-instances?deployment_id=d", at), fmt.Sprint("/executions?deployment_id=d", at),
			"/executions/" + executions[at], "/events?execution_id=" + executions[at], "/blueprints", "/deployments?_size=20",
		}
		_, err := server.ask("GET", paths[number%len(paths)], "")
		return err
	}
	waits, took, failures := paced(s.rate, s.length, read)
	fmt.Printf("| Reads asked for at %d a second, with %d workflows running | %.0f a second, %d errors |\n",
		s.rate, len(executions), float64(len(waits))/took.Seconds(), len(failures))
	fmt.Printf("| Their latency: median, 99th percentile | %.1f ms, %.1f ms |\n", waits[len(waits)/2].Seconds()*1000, waits[len(waits)*99/100].Seconds()*1000)
	if len(failures) > 0 {
		return failures[0]
	}
	return errors.Join(server.reportMemory("under that load", 0), server.expectExecutions("started", len(executions)))
}

// paced returns sorted waits. Each counts from when its request was due, so that a server which falls behind cannot hide it.
func paced(rate int, length time.Duration, request func(number int) error) (waits []time.Duration, took time.Duration, failures []error) {
	waits = make([]time.Duration, int(float64(rate)*length.Seconds()))
	var mu sync.Mutex
	var clients errgroup.Group
	clients.SetLimit(connections)
	began := time.Now()
	for number := range waits {
		due := began.Add(time.Duration(number) * time.Second / time.Duration(rate))
		time.Sleep(time.Until(due))
		clients.Go(func() error {
			err := request(number)
			if waits[number] = time.Since(due); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures = append(failures, err)
			}
			return nil
		})
	}
	_ = clients.Wait() // the errors are in failures
	slices.Sort(waits)
	return waits, time.Since(began), failures
}
