package scripted

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/terrace/terrace/plugins/source"
)

const (
	// sparesDir lies in the deployment's work directory.
	sparesDir = ".scripted-spares"
	maxSpares = 64
)

// spares hands copies of the blueprint on from one operation to the next, so
// that an execution makes only as many as it has scripts running at once.
type spares struct {
	dir  string
	idle chan treeCopy
	// copying admits one new copy at a time, since a spare mostly comes sooner than a second would.
	copying chan struct{}
}

func newSpares(deploymentDir string) *spares {
	return &spares{dir: filepath.Join(deploymentDir, sparesDir), idle: make(chan treeCopy, maxSpares), copying: make(chan struct{}, 1)}
}

// take moves a spare to an empty copy's place if it can, and calls fill.
func (s *spares) take(ctx context.Context, c *treeCopy, fill func() error) error {
	if err := source.RemoveAll(c.dir); err != nil {
		return err
	}
	var spare treeCopy
	select {
	case spare = <-s.idle:
	default:
		select {
		case spare = <-s.idle:
		case s.copying <- struct{}{}:
			defer func() { <-s.copying }()
			return fill()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if os.Rename(spare.dir, c.dir) == nil {
		c.files = spare.files
	}
	return fill()
}

// offer keeps what is intact of a copy. One that cannot be kept only costs the time to make another.
func (s *spares) offer(c treeCopy, startedIn []string) {
	if c.sweep() == nil && c.moveTo(filepath.Join(s.dir, rand.Text()), startedIn) == nil {
		select {
		case s.idle <- c:
		default:
		}
	}
}

func (s *spares) remove() error { return source.RemoveAll(s.dir) }
