package terraform

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/terraform/cli"
	"github.com/terrace/terrace/plugins/terraform/report"
	"github.com/terrace/terrace/plugins/terraform/settings"
)

// The pg backend has one lock for creating states, for a whole database. Every
// command takes it for a moment, and one whose state does not exist yet holds it
// to its end. This file keeps modules that run at once from failing on it.

const (
	// postgresPatience is how long a command waits for a lock, unless the node says otherwise.
	postgresPatience = time.Minute
	longestPause     = 500 * time.Millisecond
)

func (m *module) usesPostgres() bool { return m.backendKind() == "pg" }

func (m *module) addLockTimeout() {
	if m.usesPostgres() {
		m.settings.Flags = slices.Insert(m.settings.Flags, 0, settings.Flag{Name: "lock-timeout", Value: postgresPatience.String(), HasValue: true})
	}
}

// despiteNeighbours repeats a short command that has met another module's in the
// database. Two inits can also collide in creating the schema or the sequence.
func (m *module) despiteNeighbours(ctx context.Context, command func() error) error {
	for deadline := time.Now().Add(postgresPatience); ; {
		err := command()
		if !m.usesPostgres() || !isCollision(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(mathrand.N(longestPause)):
		}
	}
}

func isCollision(err error) bool {
	failure, ok := errors.AsType[*cli.Error](err)
	if !ok {
		return false
	}
	text := strings.Join(strings.Fields(failure.Error()), " ")
	says := func(sign string) bool { return strings.Contains(text, sign) }
	return says("locked for workspace creation") || says("pq: ") && (says("duplicate key value") || says("already exists"))
}

// spareNeighbours keeps a module's first plan and apply from holding the creation
// lock, by making its state exist. A plan that may not do so gets flags to take no lock.
func (s *session) spareNeighbours(ctx context.Context) (flags []string, err error) {
	w := s.work
	switch {
	case !w.usesPostgres() || w.state.Text != nil:
		return nil, nil
	case s.readOnly:
		return []string{"-lock=false"}, nil
	}
	empty := report.State{Lineage: strings.ToLower(rand.Text()), Writer: w.tf.Binary.Version.String()}.Emptied()
	// It is refused if someone else has been quicker, which is as good.
	if err := s.pushToBackend(ctx, empty, false); err != nil {
		s.op.Log(plugins.Debug, "the state was not created ahead: "+err.Error())
	}
	return nil, s.readState(ctx)
}
