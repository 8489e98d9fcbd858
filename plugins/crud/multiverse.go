package crud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Multiverse is a [Resource] under the multiverse provider's protocol. Errors never show Data.
type Multiverse struct {
	Runner
	Executor, Script, IDKey, Data string
}

// Create implements [Resource].
func (m Multiverse) Create(ctx context.Context) (*Result, error) { return m.ask(ctx, createEvent) }

// Read implements [Resource].
func (m Multiverse) Read(ctx context.Context, _ *Result) (*Result, error) {
	return m.ask(ctx, readEvent)
}

// Update implements [Resource].
func (m Multiverse) Update(ctx context.Context, _ *Result) (*Result, error) {
	return m.ask(ctx, updateEvent)
}

// Delete implements [Resource]. If create never gave an id, read is asked for it.
func (m Multiverse) Delete(ctx context.Context, stored *Result) (err error) {
	if stored.ID == "" {
		if stored, err = m.Read(ctx, stored); err != nil {
			return fmt.Errorf("the resource's id is not known, and %w", err)
		}
	}
	if stored == nil {
		return nil
	}
	return m.run(ctx, m.call(deleteEvent, stored.ID))
}

func (m Multiverse) call(event, stdin string) *call {
	return &call{event: event, args: []string{m.Executor, m.Script, event}, dir: m.Dir, stdin: stdin}
}

func (m Multiverse) ask(ctx context.Context, event string) (*Result, error) {
	c := m.call(event, m.Data)
	if err := m.run(ctx, c); err != nil {
		return nil, err
	}
	result, err := m.identify(bytes.TrimSpace(c.stdout.data))
	switch {
	case err != nil:
		return nil, c.fail(err)
	case result.ID != "":
		return result, nil
	case event == readEvent:
		return nil, c.confirmGone(ctx)
	}
	return nil, c.fail(fmt.Errorf("the member %q of its result is empty, as if the resource did not exist", m.IDKey))
}

func (m Multiverse) identify(stdout []byte) (*Result, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(stdout, &members) != nil || members == nil {
		return nil, errors.New("its output is not one JSON object and nothing else; send logs to stderr")
	}
	if id := members[m.IDKey]; id == nil || id[0] != '"' && !isNumber(string(id)) {
		return nil, fmt.Errorf("its result has no string or number under %q, which id_key names", m.IDKey)
	}
	result, err := flatten(withoutLineBreaks(stdout))
	if err == nil {
		result.ID = result.Strings[m.IDKey]
	}
	return result, err
}
