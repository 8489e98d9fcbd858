package blueprint

import (
	"cmp"
	"fmt"
	"regexp"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
)

const queueKey = "worker_queue"

var queueName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`) })

// CheckQueue refuses what cannot be the name of a queue of workers.
func CheckQueue(name string) error {
	const longest = 64
	if len(name) > longest || !queueName().MatchString(name) {
		return fmt.Errorf("%q cannot name a queue, which takes up to %d lower-case letters and digits, with single - or _ between them", name, longest)
	}
	return nil
}

// readQueue lays a node's own worker_queue over that of module_defaults.
func (p *parser) readQueue(node *Node, d *definition, at site) {
	if body := d.get(queueKey); body.Node != nil {
		node.queue = body.term()
	}
	p.guards.queue(node)
	p.checkLater(node.queue, at)
}

func (g *guardReader) queue(node *Node) string {
	if !g.known(node.queue, queueKey, value.KindString) || node.queue.raw.Text() == "" {
		return ""
	}
	name := node.queue.raw.Masked().Text()
	g.fail(cmp.Or(node.queue.pos, node.Pos), CheckQueue(name))
	return name
}
