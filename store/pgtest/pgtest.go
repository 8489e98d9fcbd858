// Package pgtest runs a real PostgreSQL for tests, from the fetched tools.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// The one account, and where it connects.
const (
	User     = "postgres"
	Password = "admin-5f1c9e0b"
	Host     = "127.0.0.1"
)

// Server is a PostgreSQL on loopback.
type Server struct {
	Port string

	bin, dir string
	process  *os.Process
	ended    chan struct{}
}

// Start makes a new server with its files in dir, and returns when it takes connections.
func Start(dir string) (s *Server, err error) {
	s = &Server{dir: dir}
	if s.bin, err = findTools(); err != nil {
		return nil, err
	}
	passwordFile := filepath.Join(dir, "password")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(passwordFile, []byte(Password), 0o600)); err != nil {
		return nil, err
	}
	initialise := s.command("initdb", "-U", User, "--pwfile", passwordFile, "-A", "scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8")
	if output, err := initialise.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	listener, err := net.Listen("tcp", Host+":0")
	if err != nil {
		return nil, err
	}
	_, s.Port, _ = net.SplitHostPort(listener.Addr().String())
	if err := errors.Join(listener.Close(), s.Start()); err != nil {
		return nil, err
	}
	return s, nil
}

func findTools() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".tools", "bin", "postgres")); err == nil {
			return filepath.Join(dir, ".tools", "bin"), nil
		}
	}
	return "", errors.Join(err, errors.New("the tests need a real PostgreSQL; run make tools"))
}

func (s *Server) command(program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), append(arguments, "-D", filepath.Join(s.dir, "data"))...)
	cmd.SysProcAttr = notAsRoot()
	return cmd
}

// Start starts a server that was stopped, on the same port.
func (s *Server) Start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command("postgres", "-h", Host, "-p", s.Port, "-k", "", "-F")
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	s.process, s.ended = cmd.Process, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // its log says more
	}()
	for s.Exec("SELECT") != nil {
		select {
		case <-ended:
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("postgres did not start:\n%s", text)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Demote starts the server again as a standby, which takes no writes until "SELECT pg_promote()".
func (s *Server) Demote() error {
	s.Stop()
	return errors.Join(os.WriteFile(filepath.Join(s.dir, "data", "standby.signal"), nil, 0o600), s.Start())
}

// Stop shuts the server down in order, if it runs.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash ends the server at once, so that its next start has to recover.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal os.Signal) {
	_ = s.process.Signal(signal) // it may have ended already
	<-s.ended
}

// URL is the address of the server's first database.
func (s *Server) URL() string {
	return "postgres://" + User + ":" + Password + "@" + Host + ":" + s.Port + "/postgres?sslmode=disable"
}

// NewURL returns the address of a new, empty schema. Parameters may be added with "&".
func (s *Server) NewURL() (string, error) {
	schema := "store_" + strings.ToLower(rand.Text())
	return s.URL() + "&search_path=" + schema, s.Exec("CREATE SCHEMA " + schema)
}

// Exec runs statements in the first database.
func (s *Server) Exec(statements string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}
