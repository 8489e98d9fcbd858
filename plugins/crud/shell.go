package crud

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

const (
	createEvent = "create"
	readEvent   = "read"
	updateEvent = "update"
	deleteEvent = "delete"
)

// Scripts holds the text of each script. Read and Update may be empty.
type Scripts struct{ Create, Read, Update, Delete string }

// Shell is a [Resource] under the shell provider's protocol.
type Shell struct {
	Runner
	Scripts Scripts
	// Interpreter gets a script's text as one more argument. The default is /bin/sh -c.
	Interpreter      []string
	WorkingDirectory string
	// Sensitive wins over Environment, and is left out of errors.
	Environment, Sensitive map[string]string
}

// NewID returns an id for a resource whose scripts give it none.
func NewID() string { return strings.ToLower(rand.Text()[:20]) }

// Create implements [Resource].
func (s Shell) Create(ctx context.Context) (*Result, error) {
	stored := Empty()
	stored.ID = NewID()
	return s.change(ctx, s.call(createEvent, s.Scripts.Create, nil), stored)
}

// Update implements [Resource].
func (s Shell) Update(ctx context.Context, stored *Result) (*Result, error) {
	return s.change(ctx, s.call(updateEvent, s.Scripts.Update, stored), stored)
}

func (s Shell) change(ctx context.Context, c *call, stored *Result) (*Result, error) {
	if err := s.run(ctx, c); err != nil {
		return nil, err
	}
	// An object amid a log may be the reply of some API, so a read script is trusted over it.
	switch found, reads := find(c.stdout.data), s.Scripts.Read != ""; {
	case found.last || found.object != nil && !reads:
		return found.result(stored)
	case found.object == nil && (found.broken || found.braces && !found.nested && !reads):
		return nil, c.fail(errNoObject)
	}
	result, err := s.Read(ctx, stored)
	if err == nil && result == nil {
		err = errors.New("the read script then printed no result, as if the resource did not exist")
	}
	if err != nil {
		return nil, &failure{message: fmt.Sprintf("the %s script succeeded, but %v", c.event, err), err: err}
	}
	return result, nil
}

// Read implements [Resource]. Without a read script, what is stored stands.
func (s Shell) Read(ctx context.Context, stored *Result) (*Result, error) {
	if s.Scripts.Read == "" {
		return stored, nil
	}
	c := s.call(readEvent, s.Scripts.Read, stored)
	if err := s.run(ctx, c); err != nil {
		return nil, err
	}
	switch found := find(c.stdout.data); {
	case found.object != nil:
		return found.result(stored)
	case found.braces:
		return nil, c.fail(errNoObject)
	}
	return nil, c.confirmGone(ctx)
}

// Delete implements [Resource].
func (s Shell) Delete(ctx context.Context, stored *Result) error {
	return s.run(ctx, s.call(deleteEvent, s.Scripts.Delete, stored))
}

func (f finding) result(stored *Result) (*Result, error) {
	result, err := flatten(f.object)
	if err == nil {
		result.ID = stored.ID
	}
	return result, err
}

func (s Shell) call(event, script string, stored *Result) *call {
	c := &call{event: event, args: []string{"/bin/sh", "-c", script}, dir: s.WorkingDirectory}
	if len(s.Interpreter) > 0 {
		c.args = append(slices.Clone(s.Interpreter), script)
	}
	if !filepath.IsAbs(c.dir) {
		c.dir = filepath.Join(s.Dir, c.dir)
	}
	if stored != nil {
		text, _ := json.Marshal(stored.Strings) // strings always encode
		c.stdin = string(text)
	}
	shown := assignments(s.Environment)
	c.env = slices.Concat(shown, assignments(s.Sensitive))
	c.context = []section{{"script", script}, {"stdin", c.stdin}, {"environment", strings.Join(shown, "\n")}}
	return c
}

func assignments(variables map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}
