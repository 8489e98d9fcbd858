package e2e

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

func postgresCommand(program string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(suite.tools, "bin", program), arguments...)
	cmd.SysProcAttr = notAsRoot()
	return cmd
}

func startPostgres(ts *testscript.TestScript, _ []string) {
	const password = "admin-5f1c9e0b"
	data, passwordFile := ts.MkAbs(".postgres"), ts.MkAbs(".postgres-password")
	ts.Check(os.WriteFile(passwordFile, []byte(password), 0o600))
	initialise := postgresCommand("initdb", "-D", data, "-U", "postgres", "--pwfile", passwordFile, "-A", "scram-sha-256", "--no-sync", "--no-locale")
	if output, err := initialise.CombinedOutput(); err != nil {
		ts.Fatalf("initdb: %v\n%s", err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	ts.Check(listener.Close())

	server := postgresCommand("postgres", "-D", data, "-h", host, "-p", port, "-k", "", "-F")
	log, err := server.StderrPipe()
	ts.Check(err)
	ts.Check(server.Start())
	ts.Defer(func() {
		_ = server.Process.Signal(syscall.SIGINT) // it may have failed to start
		_ = server.Wait()
	})
	for lines := bufio.NewScanner(log); !strings.Contains(lines.Text(), "ready to accept connections"); ts.Logf("%s", lines.Text()) {
		if !lines.Scan() {
			ts.Fatalf("postgres did not start")
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	for name, text := range map[string]string{"PGHOST": host, "PGPORT": port, "PGUSER": "postgres", "PGPASSWORD": password} {
		ts.Setenv(name, text)
	}
}
