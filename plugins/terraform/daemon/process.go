package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/terrace/terrace/plugins"
)

const (
	// lookInterval is how often a process looks whether its file is still there.
	lookInterval = 100 * time.Millisecond
	// endPatience bounds the wait for a process to finish its requests.
	endPatience = time.Minute
	// portPatience lets a process whose file has just gone free its port.
	portPatience = 10 * lookInterval
)

// process is the path of the file that a daemon keeps locked.
type process string

func (p process) log() string { return string(p) + ".log" }

// tryLock reports whether it took the lock.
func tryLock(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (p process) alive() (bool, error) {
	file, err := os.Open(string(p))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	free, err := tryLock(file)
	return !free, err
}

// end returns once the process has gone.
func (p process) end(ctx context.Context) error {
	file, err := os.Open(string(p))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(string(p)); err != nil {
		return err
	}
	for timeout := time.After(endPatience); ; {
		if free, err := tryLock(file); free || err != nil {
			return err
		}
		select {
		case <-time.After(lookInterval / 10):
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return fmt.Errorf("the state backend was told to end, but has not; see %s", p.log())
		}
	}
}

func listen(port int) (*net.TCPListener, error) {
	return net.ListenTCP("tcp4", &net.TCPAddr{IP: net.ParseIP(host), Port: port})
}

// bind takes the node's own port, or else the one that it had, or else any.
func (n *node) bind(fixed int) (*net.TCPListener, error) {
	port := cmp.Or(fixed, n.record.Port)
	listener, err := listen(port)
	for deadline := time.Now().Add(portPatience); errors.Is(err, syscall.EADDRINUSE) && time.Now().Before(deadline); {
		time.Sleep(lookInterval)
		listener, err = listen(port)
	}
	switch {
	case err == nil:
		return listener, nil
	case fixed != 0:
		return nil, fmt.Errorf("the state backend cannot have its port: %w; free it, or change the node's port", err)
	}
	n.op.Log(plugins.Warn, fmt.Sprintf("port %d has been taken, so the state backend moves to another", port))
	return listen(0)
}

// launch hands a new process its socket and its lock, so that both are its own from the first moment.
func (n *node) launch(ctx context.Context, fixed int) error {
	listener, err := n.bind(fixed)
	if err != nil {
		return err
	}
	defer listener.Close()
	n.record.Port = listener.Addr().(*net.TCPAddr).Port
	if err := errors.Join(n.save(), os.MkdirAll(filepath.Dir(string(n.process)), 0o700)); err != nil {
		return err
	}
	socket, socketErr := listener.File()
	lock, lockErr := os.OpenFile(string(n.process), os.O_CREATE|os.O_RDWR, 0o600)
	log, logErr := os.OpenFile(n.process.log(), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	defer func() { _, _, _ = socket.Close(), lock.Close(), log.Close() }() // nothing was written
	if err := errors.Join(socketErr, lockErr, logErr); err != nil {
		return err
	}
	if taken, err := tryLock(lock); !taken {
		return errors.Join(errors.New("the state backend has been started by someone else"), err)
	}
	if err := n.spawn(ctx, socket, lock, log); err != nil {
		return err
	}
	n.publish()
	return nil
}

// spawn returns once the process says that it is ready.
func (n *node) spawn(ctx context.Context, socket, lock, log *os.File) error {
	orders, err := json.Marshal(Orders{
		DeploymentID: n.Execution.DeploymentID, NodeID: n.op.Instance.NodeID, Name: n.record.Name, Password: n.record.Password, File: string(n.process),
	})
	if err != nil {
		return err
	}
	cmd := exec.Command(n.Command.Executable, n.Command.Args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = "/", n.Command.Environ, bytes.NewReader(orders), log
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{socket, lock}, &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })() // it may have ended
	if _, err := io.ReadFull(stdout, make([]byte, 1)); err != nil {
		err = cmd.Wait()
		said, _ := os.ReadFile(log.Name()) // only this message depends on it
		return fmt.Errorf("the state backend did not start (%w): %s", err, strings.TrimSpace(string(said)))
	}
	go func() { _ = cmd.Wait() }() // so that a long-lived parent keeps no zombie
	n.op.Log(plugins.Info, "serving states on port "+strconv.Itoa(n.record.Port)+" from process "+strconv.Itoa(cmd.Process.Pid))
	return nil
}
