package blueprint

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/terrace/terrace/blueprint/grammar"
	"github.com/terrace/terrace/blueprint/value"
)

var guardKeys = []string{"protect", "check_destroy", "plan_checks"}

func (p *parser) readGuards(node *Node, d *definition, at site) {
	var members []member
	for _, key := range guardKeys {
		if body := d.get(key); !body.IsNull() {
			members = append(members, member{key, body.Pos, body.term()})
		}
	}
	if members != nil {
		node.ownGuards = mapTerm(node.Pos, members...)
		p.checkLater(node.ownGuards, at)
	}
	p.guards.node(node)
	p.guards.retry(node.retry)
	p.checkLater(node.retry, at)
	p.readQueue(node, d, at)
}

// guardReader reads guards and retry. Before the inputs are bound it only checks them;
// after, a guard that is still not known is an error, never a guard that is off.
type guardReader struct {
	*reporter
	bound    bool
	compiled map[string]error
	patterns map[string]*regexp.Regexp
}

func newGuardReader(r *reporter, bound bool) *guardReader {
	return &guardReader{r, bound, map[string]error{}, map[string]*regexp.Regexp{}}
}

func (g *guardReader) node(node *Node) Guards {
	places := []Term{node.ownGuards}
	if node.IsA(moduleType) {
		config := node.Properties.At(resourceConfig)
		places = append(places, node.Properties, config)
		if config.isCall() && config.tree.call.name == "merge" {
			places = append(places, config.tree.call.arguments()...)
		}
	}
	var guards Guards
	for _, place := range places {
		guards.Protect = g.flag(place, "protect") || guards.Protect
		guards.CheckDestroy = g.flag(place, "check_destroy") || guards.CheckDestroy
		guards.PlanChecks = append(guards.PlanChecks, g.planChecks(place.At("plan_checks"))...)
	}
	return guards
}

// refuseLateGuard makes it an error for a resource_config that waits for run time to hold a guard, which would be off.
func (n *Node) refuseLateGuard() {
	if config := n.Properties.At(resourceConfig); n.IsA(moduleType) && config.isCall() && !n.Guards.CheckDestroy {
		c := *config.tree.call
		c.unguarded = true
		n.Properties = n.Properties.with(resourceConfig, c.term(config.pos))
	}
}

// known reports whether t is set and can be read as the given kind.
func (g *guardReader) known(t Term, what string, kind value.Kind) bool {
	switch {
	case t.isOpen() && g.bound:
		g.errorf(t.pos, "use a plain value or an input", "%s must be known when the deployment is created", what)
	case !t.isOpen() && !t.raw.IsNull() && !t.is(kind):
		g.errorf(t.pos, "", "%s must be %s, not %s", what, grammar.Describe(kind), grammar.Describe(t.raw.Kind()))
	}
	return t.is(kind)
}

func (g *guardReader) onlyKeys(t Term, what string, keys ...string) {
	for _, m := range t.members() {
		if !slices.Contains(keys, m.key) {
			g.errorf(cmp.Or(m.pos, t.pos), choose(m.key, keys), "unknown key %q in %s", m.key, what)
		}
	}
}

func (g *guardReader) flag(place Term, key string) bool {
	t := place.At(key)
	return g.known(t, key, value.KindBool) && t.raw.IsTrue()
}

func (g *guardReader) planChecks(list Term) []PlanCheck {
	if !g.known(list, "plan_checks", value.KindList) {
		return nil
	}
	var checks []PlanCheck
	for _, check := range list.items() {
		check.pos = cmp.Or(check.pos, list.pos)
		if !g.known(check, "a plan check", value.KindMap) {
			continue
		}
		g.onlyKeys(check, "a plan check", "rule", "message")
		rule, message := check.At("rule"), check.At("message")
		if rule.raw.IsNull() {
			g.errorf(check.pos, "add the key rule", "a plan check has no rule")
		}
		g.known(message, "a message", value.KindString)
		if g.known(rule, "a rule", value.KindString) {
			g.fail(rule.pos, g.compile(rule.raw.Text()))
			checks = append(checks, PlanCheck{rule.raw.Text(), cmp.Or(message.raw.Masked().Text(), rule.raw.Text())})
		}
	}
	return checks
}

func (g *guardReader) compile(rule string) error {
	err, done := g.compiled[rule]
	if !done {
		err = checkExpression(rule, ruleNames)
		g.compiled[rule] = err
	}
	return err
}
