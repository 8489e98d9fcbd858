package kept

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/terrace/terrace/plugins/terraform/workdir"
)

// watchScript reads process groups until no writer is left, and then kills them.
// It is a shell, so that whoever kills every terrace by name leaves it to do its job.
const watchScript = `while read -r id; do groups="$groups -$id"; done; kill -s KILL -- $groups`

// watchdog ends providers once the engine, the supervisor and Terraform have
// all closed a named pipe, as they do by dying.
type watchdog struct {
	path string
	pipe *os.File
	cmd  *exec.Cmd
}

func startWatchdog(work workdir.Dir, env []string) (*watchdog, error) {
	w := &watchdog{path: work.Private("lifeline-" + rand.Text())}
	err := syscall.Mkfifo(w.path, 0o600)
	if err == nil {
		w.pipe, err = os.OpenFile(w.path, os.O_RDWR, 0)
	}
	if err != nil {
		return nil, err
	}
	// Go would make the descriptor non-blocking, which a shell takes for the end.
	fd, err := syscall.Open(w.path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, w.pipe.Close())
	}
	reader := os.NewFile(uintptr(fd), w.path)
	defer reader.Close()
	w.cmd = exec.Command("/bin/sh", "-c", "groups=; "+watchScript)
	w.cmd.Dir, w.cmd.Env, w.cmd.Stdin = "/", env, reader
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := w.cmd.Start(); err != nil {
		return nil, errors.Join(err, w.pipe.Close())
	}
	return w, nil
}

func (w *watchdog) watch(group int) error {
	_, err := fmt.Fprintln(w.pipe, group)
	return err
}

// release gives up our hold. Unless the watchdog is still needed, it goes without killing anything.
func (w *watchdog) release(needed bool) {
	reap := func() { _ = w.cmd.Wait() } // how it ended does not matter
	if needed {
		go reap()
	} else {
		_ = w.cmd.Process.Kill() // it fails only if that has happened
		reap()
	}
	w.pipe.Close()
	os.Remove(w.path)
}
