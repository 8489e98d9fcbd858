package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

type process struct {
	pid, parent int
	commandLine string
}

// processTree returns a process and its descendants.
func processTree(root int) ([]process, error) {
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,ppid=,args=").Output()
	children := map[int][]process{}
	var family []process
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		p := process{commandLine: strings.Join(fields[2:], " ")}
		p.pid, _ = strconv.Atoi(fields[0])
		p.parent, _ = strconv.Atoi(fields[1])
		if children[p.parent] = append(children[p.parent], p); p.pid == root {
			family = append(family, p)
		}
	}
	for at := 0; at < len(family); at++ {
		family = append(family, children[family[at].pid]...)
	}
	return family, err
}

// killTree stops every descendant before it kills any, so that none sees another die.
func killTree(root *os.Process) error {
	// This fails for a process that has ended, whose id may be another's by now.
	if err := root.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	var stopped []int
	for grown := true; grown; {
		family, err := processTree(root.Pid)
		if err != nil {
			return err
		}
		grown = false
		for _, member := range family {
			if !slices.Contains(stopped, member.pid) {
				stopped, grown = append(stopped, member.pid), true
				_ = syscall.Kill(member.pid, syscall.SIGSTOP) // it may have just ended
			}
		}
	}
	slices.Reverse(stopped)
	return slay(stopped...)
}

// slay kills processes and waits until they have let go of their files and locks,
// which a large one does well after the signal is sent.
func slay(pids ...int) error {
	var errs []error
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
			errs = append(errs, err)
		}
	}
	for _, pid := range pids {
		if !eventually(patience, func() bool { return hasEnded(pid) }) {
			errs = append(errs, fmt.Errorf("process %d outlived SIGKILL", pid))
		}
	}
	return errors.Join(errs...)
}

func hasEnded(pid int) bool {
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return true
	}
	// Nothing may ever reap an orphan. A zombie marked "l" has other threads, and they hold its files.
	state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && bytes.ContainsRune(state, 'Z') && !bytes.ContainsRune(state, 'l')
}
