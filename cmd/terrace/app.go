package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/adrg/xdg"

	"github.com/terrace/terrace/cmd/terrace/checkout"
	"github.com/terrace/terrace/cmd/terrace/display"
	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/compose"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/keys"
	"github.com/terrace/terrace/plugins/script"
	"github.com/terrace/terrace/plugins/scripted"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/plugins/terraform"
)

// app holds the global flags, and wires the parts together.
type app struct {
	out, err *display.Screen

	home, store, work, keyFile, mirror string
	server, token                      string
	format                             string
	json, quiet, showSensitive         bool
	verbosity                          int

	engine *engine.Engine
	// repository is what terrace.yaml declares, once the engine is open.
	repository engine.Repository
	// inputs holds the command's arguments of -i, for its errors to point at.
	inputs []string
	// ran is set once a run has been shown, whose outcome does not depend on its audience.
	ran bool
	// serving is set in a server.
	serving bool
}

func (a *app) homeDir() string {
	return cmp.Or(a.home, os.Getenv("TERRACE_HOME"), filepath.Join(xdg.DataHome, "terrace"))
}

func (a *app) config() (config engine.Config, err error) {
	config.Home, config.Serving = a.homeDir(), a.serving
	config.WorkDir = cmp.Or(a.work, os.Getenv("TERRACE_WORK"), filepath.Join(config.Home, "work"))
	config.KeyFile = cmp.Or(a.keyFile, os.Getenv("TERRACE_KEY_FILE"), filepath.Join(config.Home, "key"))
	config.StoreURL = cmp.Or(a.store, os.Getenv("TERRACE_STORE"))
	for _, path := range []*string{&config.Home, &config.WorkDir, &config.KeyFile} {
		if *path, err = filepath.Abs(*path); err != nil {
			return config, err
		}
	}
	config.Fetcher.Exclude = []string{config.Home, config.WorkDir, config.KeyFile}
	if config.Fetcher.Mirror, err = source.ParseMirror(cmp.Or(a.mirror, os.Getenv("TERRACE_MIRROR"))); err != nil {
		return config, err
	}
	executable, err := os.Executable()
	environ := slices.DeleteFunc(os.Environ(), a.isPrivate)
	config.Plugins = []plugins.Plugin{
		terraform.New(terraform.Config{
			Executable: executable, CacheDir: cacheDir(config), Fetcher: config.Fetcher, Environ: environ,
			SharedStore: config.StoreURL != "", Serving: a.serving,
			Terminal: &terraform.Terminal{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr},
			Daemon:   a.daemonCommand(executable, environ, config),
		}),
		script.New(script.Config{Executable: executable, Fetcher: config.Fetcher, Environ: environ}),
		scripted.New(environ),
		keys.New(),
		compose.New(func() *engine.Engine { return a.engine }, keys.PasswordSecret),
	}
	return config, err
}

// isPrivate reports whether an entry of the environment leads to the store or a server, with which scripts and Terraform have no business.
func (a *app) isPrivate(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.Contains([]string{"TERRACE_KEY_FILE", "TERRACE_STORE", "TERRACE_TOKEN", "TERRACE_SERVER"}, name) || a.serving && name == "TERRACE_HOME"
}

func cacheDir(config engine.Config) string { return filepath.Join(config.Home, "cache") }

func (a *app) open() (*engine.Engine, error) {
	config, err := a.config()
	if err != nil || a.engine != nil {
		return a.engine, err
	}
	if a.repository, err = checkout.Find(); err != nil {
		return nil, err
	}
	config.Repository = a.repository
	a.engine, err = engine.Open(config)
	return a.engine, err
}

// close also fails a command whose result could not be written, unless its reader has only left.
func (a *app) close() (err error) {
	if !a.ran && !errors.Is(a.out.Err(), syscall.EPIPE) {
		err = a.out.Err()
	}
	if a.engine != nil {
		err = errors.Join(err, a.engine.Close())
	}
	return err
}

func (a *app) visibility() engine.Visibility { return engine.Visibility(a.showSensitive) }
