package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/store"
)

const storedDeployments, eventsEach = 1000, 1000

// fullStore times commands on one deployment: alone in the store, and among many with a long history.
func fullStore(l *lab) error {
	commands := []string{
		"deployments list", "blueprints list", "executions list -d own", "node-instances list -d own", "events list -d own",
		"deployments outputs own", "executions start execute_operation -d own -p operation=cloudify.interfaces.lifecycle.start",
	}
	timeAll := func(home string) (walls []time.Duration, err error) {
		for _, command := range commands {
			wall, commandErr := l.typical(append(strings.Fields(command), "--home", l.path(home))...)
			walls, err = append(walls, wall), errors.Join(err, commandErr)
		}
		return walls, err
	}
	if _, err := l.install("own", 3, ""); err != nil {
		return err
	}
	if _, err := measure(l.command("cp", "-a", "home", "empty")); err != nil {
		return err
	}
	if err := l.fillStore(); err != nil {
		return err
	}
	empty, emptyErr := timeAll("empty")
	full, fullErr := timeAll("home")
	if err := errors.Join(emptyErr, fullErr); err != nil {
		return err
	}
	fmt.Print("\n| Command | One deployment | 1,000 more, and 1,000,000 events | Must reach |\n|---|---|---|---|\n")
	for at, command := range commands {
		fmt.Printf("| %s | %s | %s | %s |\n", command, milliseconds(empty[at]), milliseconds(full[at]), verdict("twice", full[at] <= 2*empty[at]))
	}
	return nil
}

// fillStore really installs each deployment, and then lengthens its history.
func (l *lab) fillStore() error {
	for at := range storedDeployments {
		name := fmt.Sprint("other", at)
		if _, err := l.ours("deployments", "create", name, "-b", "own"); err != nil {
			return err
		}
		if _, err := l.ours("executions", "start", "install", "-d", name); err != nil {
			return err
		}
	}
	s, err := store.Open(l.path("home"), l.path("home/key"))
	if err != nil {
		return err
	}
	defer s.Close()
	executions, _, err := s.ExecutionPage(store.ExecutionQuery{Matching: map[string][]string{"workflow_id": {"install"}}, Limit: math.MaxInt32})
	executions = slices.DeleteFunc(executions, func(e store.Execution) bool { return e.DeploymentID == "own" })
	if err != nil || len(executions) != storedDeployments {
		return errors.Join(err, fmt.Errorf("the store has %d installs", len(executions)))
	}
	event := store.Event{Time: time.Now(), Level: "info", NodeID: "n0", InstanceID: "n0", Message: "aws_instance.web: Still creating... [10s elapsed]"}
	for _, e := range executions {
		if err := s.Write(func(tx *store.Tx) error { return tx.AddEvents(e.ID, slices.Repeat([]store.Event{event}, eventsEach)) }); err != nil {
			return err
		}
	}
	return nil
}
