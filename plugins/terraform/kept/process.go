package kept

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/terrace/terrace/plugins/terraform/providers"
)

const (
	// cookie is how a provider knows that it was not started by mistake. It is no secret.
	cookie = "TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
	// startLimit is Terraform's own.
	startLimit = time.Minute
	// longestSocketDir leaves room for a socket's name within the 104 bytes that macOS allows.
	longestSocketDir = 84
	crashLines       = 100
)

// reattachment is one entry of TF_REATTACH_PROVIDERS.
type reattachment struct {
	Protocol        string
	ProtocolVersion int
	Pid             int
	// Test keeps Terraform from ending the process.
	Test bool
	Addr struct{ Network, String string }
}

// process is a running provider, which leads its own session.
type process struct {
	reattachment
	address string
	stderr  *os.File
	exited  chan struct{}
}

func (p *Providers) launch(ctx context.Context, found providers.Package) (*process, error) {
	if !p.Pool.Verifier.Verify(found) {
		return nil, errors.New("it does not match the lock file")
	}
	// The connection has no TLS, so the socket lies where only this user can reach it.
	sockets := p.Work.Private("")
	if len(sockets) > longestSocketDir {
		sockets, _ = filepath.Rel(p.Root, sockets) // both are absolute
	}
	cmd := exec.Command(found.Program)
	cmd.Dir, cmd.SysProcAttr = p.Root, &syscall.SysProcAttr{Setsid: true}
	logs := "TF_LOG_PROVIDER_" + strings.ToUpper(strings.ReplaceAll(path.Base(found.Address), "-", "_"))
	cmd.Env = slices.Concat(p.env, p.attached.Env, []string{cookie, "PLUGIN_PROTOCOL_VERSIONS=5,6", "PLUGIN_UNIX_SOCKET_DIR=" + sockets, logs + "=off"})
	running, stdout, err := p.spawn(cmd, found.Address)
	if err != nil {
		return nil, err
	}
	if err = p.watchdog.watch(running.Pid); err == nil {
		err = running.greet(ctx, stdout, sockets)
	}
	if err != nil {
		running.kill()
		running.stderr.Close()
		p.Pool.unfit.Store(found.Address, true)
		return nil, err
	}
	return running, nil
}

func (p *Providers) spawn(cmd *exec.Cmd, address string) (*process, io.Reader, error) {
	// A file, since a provider must neither wait for us nor die with us.
	stderr, err := p.Work.CreateOutput(false)
	if err != nil {
		return nil, nil, err
	}
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, stderr.Close())
	}
	running := &process{address: address, stderr: stderr, exited: make(chan struct{})}
	running.Pid = cmd.Process.Pid
	go func() {
		defer close(running.exited)
		_ = cmd.Wait() // Terraform reports a provider that ends too early
	}()
	return running, stdout, nil
}

// greet reads the line CORE|PROTOCOL|NETWORK|ADDRESS|grpc|CERTIFICATE by which a provider says that it is ready.
func (r *process) greet(ctx context.Context, stdout io.Reader, sockets string) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	greeting := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(stdout).ReadString('\n') // a broken line is refused below
		greeting <- strings.TrimSpace(line)
		_, _ = io.Copy(io.Discard, stdout) // until it ends
	}()
	var fields []string
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-greeting:
		fields = strings.Split(line, "|")
	}
	if len(fields) < 5 || fields[0] != "1" || fields[2] != "unix" || fields[4] != "grpc" {
		return errors.New("it did not greet as a provider does")
	}
	if filepath.Dir(fields[3]) != sockets {
		os.Remove(fields[3])
		return errors.New("it is too old to be told where to listen")
	}
	var err error
	r.ProtocolVersion, err = strconv.Atoi(fields[1])
	r.Protocol, r.Test, r.Addr.Network, r.Addr.String = fields[4], true, fields[2], fields[3]
	return err
}

func (r *process) ended() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

func (r *process) kill() {
	if !r.ended() {
		_ = syscall.Kill(-r.Pid, syscall.SIGKILL) // it fails only if the process has just ended
	}
	<-r.exited
}

// crash returns the provider's panic, which Terraform would have shown had it started the provider.
func (r *process) crash() string {
	var lines []string
	printed := bufio.NewReader(io.NewSectionReader(r.stderr, 0, math.MaxInt64))
	for len(lines) < crashLines {
		line, err := printed.ReadString('\n')
		if len(lines) > 0 || strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			lines = append(lines, line)
		}
		if err != nil {
			break
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("the provider %s crashed:\n%s\n", r.address, strings.Join(lines, ""))
}
