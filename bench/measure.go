package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	burnVariable   = "BENCH_BURN"
	burnTime       = 100 * time.Millisecond
	sampleInterval = 250 * time.Millisecond
)

// cost is what a command and all its descendants used.
type cost struct {
	// wall ends with the last of them.
	wall, cpu time.Duration
	// memory is the highest sum of their private resident bytes that a sample found.
	memory int64
	// largest is the exact peak of the largest process that was waited for, with its program's pages.
	largest int64
	stdout  []byte
}

func (c cost) String() string {
	return fmt.Sprintf("%.2f / %.2f / %d", c.wall.Seconds(), c.cpu.Seconds(), c.memory>>20)
}

func cpuOf(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // it fails only for another who
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure runs a command. No other child of ours may be running.
func measure(cmd *exec.Cmd) (cost, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	ended, peak := make(chan struct{}), make(chan int64)
	go func() { peak <- samplePeak(ended) }()
	before, began := cpuOf(syscall.RUSAGE_CHILDREN), time.Now()
	err := cmd.Run()
	// The kernel adds a process's time to ours when we reap it, and orphans have become our children.
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			break
		}
	}
	c := cost{wall: time.Since(began), cpu: cpuOf(syscall.RUSAGE_CHILDREN) - before, stdout: stdout.Bytes()}
	close(ended)
	if c.memory = <-peak; err != nil {
		return c, fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	c.largest = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	return c, nil
}

func samplePeak(ended <-chan struct{}) (peak int64) {
	for ticks := time.Tick(sampleInterval); ; {
		select {
		case <-ended:
			return peak
		case <-ticks:
			peak = max(peak, memoryBelow("self"))
		}
	}
}

// memoryBelow leaves out the pages of programs, which all their processes share.
func memoryBelow(pid string) (total int64) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children") // the pattern is sound
	for _, list := range lists {
		children, _ := os.ReadFile(list) // any process may have ended
		for child := range strings.FieldsSeq(string(children)) {
			var size, resident, shared int64
			pages, _ := os.ReadFile("/proc/" + child + "/statm")
			_, _ = fmt.Sscan(string(pages), &size, &resident, &shared)
			total += (resident-shared)*int64(os.Getpagesize()) + memoryBelow(child)
		}
	}
	return total
}

// burn is a process that uses a known amount of CPU.
func burn() {
	for cpuOf(syscall.RUSAGE_SELF) < burnTime {
		continue
	}
}

// checkAccounting proves that a process is counted although its parent has left without waiting for it.
func checkAccounting() error {
	self, err := os.Executable()
	if err := errors.Join(err, adoptOrphans()); err != nil {
		return err
	}
	if _, err := os.Stat("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children"); err != nil {
		return fmt.Errorf("this kernel does not list a process's children: %w", err)
	}
	cmd := exec.Command("/bin/sh", "-c", `"$0" >/dev/null 2>&1 &`, self)
	cmd.Env, cmd.SysProcAttr = []string{burnVariable + "=1"}, &syscall.SysProcAttr{Setsid: true}
	c, err := measure(cmd)
	if err == nil && c.cpu < burnTime {
		err = fmt.Errorf("a detached process used %s of CPU, but only %s was counted", burnTime, c.cpu)
	}
	return err
}
