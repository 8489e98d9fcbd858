package main

import (
	"cmp"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by make build.
var version string

func currentVersion() string {
	var installed string
	if info, ok := debug.ReadBuildInfo(); ok {
		installed = info.Main.Version
	}
	return cmp.Or(version, installed, "(devel)")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs, Example: example("version"),
		RunE: func(*cobra.Command, []string) error {
			a.quiet = false
			return done(a, struct {
				Version string `json:"version"`
			}{currentVersion()}, "terrace "+currentVersion())
		},
	}
}
