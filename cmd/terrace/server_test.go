package main

import (
	"testing"

	"github.com/spf13/cobra"
)

func TestOnlyItsFlagMakesAnEndpointInsecure(t *testing.T) {
	for argument, want := range map[string]bool{"--insecure-http": true, "--listen=:8377": false} {
		var flags serverFlags
		cmd := new(cobra.Command)
		flags.register(cmd)
		if err := cmd.ParseFlags([]string{argument}); err != nil || flags.endpoint.Insecure != want {
			t.Errorf("%s gives %+v (%v)", argument, flags.endpoint, err)
		}
	}
}
