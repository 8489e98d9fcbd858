package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// lab is the directory and the programs of one measurement.
type lab struct {
	terrace, tools, peerFlags string
	alone, keep               bool
	dir                       string
}

func (l lab) run(r row) (err error) {
	// Providers listen on sockets below it, whose paths must be short.
	if l.dir, err = os.MkdirTemp("/tmp", "bench"); err != nil {
		return err
	}
	err = errors.Join(os.Mkdir(l.path("tmp"), 0o700), os.Mkdir(l.path("user"), 0o700))
	if err == nil {
		err = r.run(&l)
	}
	if err != nil || l.keep {
		fmt.Fprintln(os.Stderr, "the files are in", l.dir)
		return err
	}
	return os.RemoveAll(l.dir)
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

// write makes files, by their paths in the lab. Any of them can be run.
func (l *lab) write(files map[string]string) error {
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(l.path(name)), 0o755), os.WriteFile(l.path(name), []byte(text), 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// command gives both tools one environment, with none of the caller's credentials and no reason to use the network.
func (l *lab) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = l.dir
	cmd.Env = []string{
		"PATH=" + l.path("bin") + ":" + filepath.Join(l.tools, "bin") + ":/usr/bin:/bin",
		"HOME=" + l.path("user"), "TMPDIR=" + l.path("tmp"), "TERRACE_HOME=" + l.path("home"),
		"TF_CLI_CONFIG_FILE=" + filepath.Join(l.tools, "terraformrc"), "CHECKPOINT_DISABLE=1",
		"TG_TELEMETRY_TRACE_EXPORTER=none", "TG_TELEMETRY_METRIC_EXPORTER=none", "AWS_EC2_METADATA_DISABLED=true",
		"TERRACE_KEEP_PROVIDERS=" + os.Getenv("TERRACE_KEEP_PROVIDERS"),
	}
	return cmd
}

// ours measures one run of terrace.
func (l *lab) ours(args ...string) (cost, error) { return measure(l.command(l.terrace, args...)) }

// typical returns the median wall time of a quick command.
func (l *lab) typical(args ...string) (time.Duration, error) {
	walls := make([]time.Duration, 21)
	for at := range walls {
		c, err := l.ours(args...)
		if err != nil {
			return 0, err
		}
		walls[at] = c.wall
	}
	slices.Sort(walls)
	return walls[len(walls)/2], nil
}
