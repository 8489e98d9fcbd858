// Cluster runs a command against a new PostgreSQL store with a server that
// runs nothing itself and two workers. The command gets TERRACE_SERVER and TERRACE_TOKEN.
//
//	go run ./tools/cluster bin/terrace COMMAND [ARGUMENT...]
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/terrace/terrace/e2e/cluster"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if len(args) < 2 {
		return errors.New("usage: cluster BINARY COMMAND [ARGUMENT...]")
	}
	binary, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "terrace-cluster-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	c, err := cluster.Start(binary, dir, os.Environ(), "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	server, err := c.Server("server", "--no-worker")
	if err != nil {
		return err
	}
	for _, name := range []string{"one", "two"} {
		if _, err := c.Worker(name); err != nil {
			return err
		}
	}
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), c.ClientEnv(server)...), os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
