// Package cluster runs a real PostgreSQL with servers and workers on this
// machine, each a process with a home of its own, for tests and benchmarks.
package cluster

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/terrace/terrace/store/pgtest"
)

// Cluster is a store and the processes that share it.
type Cluster struct {
	Postgres *pgtest.Server
	// Token is an admin's, once a server has started.
	Token string

	binary, dir string
	env         []string
	processes   []*Process
}

// Start starts PostgreSQL below dir. The processes get env, and parameters at the end of the store's URL.
func Start(binary, dir string, env []string, parameters string) (*Cluster, error) {
	postgres, err := pgtest.Start(filepath.Join(dir, "postgres"))
	if err != nil {
		return nil, err
	}
	env = append(slices.Clip(env), "TERRACE_STORE="+postgres.URL()+parameters, "TERRACE_KEY_FILE="+filepath.Join(dir, "key"))
	return &Cluster{Postgres: postgres, binary: binary, dir: dir, env: env}, nil
}

// Process is a server or a worker.
type Process struct {
	*exec.Cmd
	// URL is a server's.
	URL string
	// Ended is closed when the process has ended.
	Ended chan struct{}
	log   string
}

// Log returns what the processes of this one's name have written to standard error.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log) // it was there at the start
	return string(text)
}

// start returns with the process's first line of output, by which it says that it is ready.
func (c *Cluster) start(name string, args []string) (*Process, []byte, error) {
	p := &Process{Cmd: exec.Command(c.binary, args...), Ended: make(chan struct{}), log: filepath.Join(c.dir, name+".log")}
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	output, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer output.Close()
	p.Dir, p.Stdout, p.Stderr = "/", writer, log
	p.Env = append(slices.Clip(c.env), "TERRACE_HOME="+filepath.Join(c.dir, name))
	if err := cmp.Or(p.Start(), writer.Close()); err != nil {
		return nil, nil, err
	}
	c.processes = append(c.processes, p)
	go func() {
		defer close(p.Ended)
		_ = p.Wait() // Stop looks at the exit code
	}()
	var first json.RawMessage
	if slices.Contains(args, "--json") {
		err = json.NewDecoder(output).Decode(&first)
	} else {
		first, err = bufio.NewReader(output).ReadBytes('\n')
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s did not start: %w\n%s", name, err, p.Log())
	}
	return p, first, nil
}

// Server starts a server in the home of a name.
func (c *Cluster) Server(name string, flags ...string) (*Process, error) {
	p, first, err := c.start(name, append([]string{"server", "--listen", "127.0.0.1:0", "--json"}, flags...))
	if err != nil {
		return nil, err
	}
	var started struct{ URL, Token string }
	err = json.Unmarshal(first, &started)
	p.URL, c.Token = started.URL, cmp.Or(c.Token, started.Token)
	return p, err
}

// Worker starts a worker in the home of a name. A server must have made the store.
func (c *Cluster) Worker(name string, flags ...string) (*Process, error) {
	p, _, err := c.start(name, append([]string{"worker"}, flags...))
	return p, err
}

// ClientEnv is what sends a command to a server.
func (c *Cluster) ClientEnv(server *Process) []string {
	return []string{"TERRACE_SERVER=" + server.URL, "TERRACE_TOKEN=" + c.Token}
}

// Stop drains the processes that still run, fails if one does not end well, and then stops PostgreSQL.
func (c *Cluster) Stop() (err error) {
	defer c.Postgres.Stop()
	running := slices.DeleteFunc(slices.Clone(c.processes), func(p *Process) bool { return p.Process.Signal(syscall.SIGTERM) != nil })
	for _, p := range running {
		impatience := time.AfterFunc(time.Minute, func() { _ = p.Process.Kill() }) // it may have just ended
		<-p.Ended
		if impatience.Stop(); !p.ProcessState.Success() {
			err = errors.Join(err, fmt.Errorf("%v: %s\n%s", p.Args, p.ProcessState, p.Log()))
		}
	}
	return err
}
