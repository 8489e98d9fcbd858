package blueprint

import (
	"cmp"
	"slices"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/blueprint/yamltree"
)

// Term is a value that may hold function calls, with the positions of its
// parts. It is immutable, and the zero Term is null.
type Term struct {
	pos    Pos // zero for what an embedded file supplied
	raw    value.Value
	weight int
	// tree is nil for a scalar, and for a computed value, whose parts have no positions.
	tree *tree
}

// tree is a call, or the members of a list or map.
type tree struct {
	call    *call
	members []member
	index   map[string]int // only for maps too large to search
	dynamic bool           // whether there is a call anywhere within
}

// member is an item of a list, or an entry of a map with its key's position.
type member struct {
	key  string
	pos  Pos
	term Term
}

// Raw returns the value, with each call as the map that spells it.
func (t Term) Raw() value.Value { return t.raw }

// Pos returns where the term was written.
func (t Term) Pos() Pos { return t.pos }

// Static returns the value, with each call unknown.
func (t Term) Static() value.Value {
	switch {
	case t.isCall():
		return value.Unknown()
	case t.isDynamic():
		return t.mapMembers(func(part Term) Term { return constant(part.pos, part.Static()) }).raw
	}
	return t.raw
}

// At follows map keys and list indexes. What is missing, or lies within a
// call, is null and has the position of its nearest ancestor.
func (t Term) At(path ...string) Term {
	for _, key := range path {
		step := value.String(key)
		if t.is(value.KindList) {
			step, _ = value.Number(key) // anything else is null, which no list has
		}
		part, _ := t.step(step)
		part.pos = cmp.Or(part.pos, t.pos)
		t = part
	}
	return t
}

func constant(pos Pos, v value.Value) Term { return Term{pos: pos, raw: v, weight: weigh(v)} }

func weigh(v value.Value) int {
	weight := yamltree.Weight(v.Text())
	for _, item := range v.Items() {
		weight += weigh(item)
	}
	for key, item := range v.Entries() {
		weight += yamltree.Weight(key) + weigh(item)
	}
	return weight
}

func listTerm(pos Pos, items ...Term) Term {
	members := make([]member, len(items))
	for at, item := range items {
		members[at].term = item
	}
	return container(pos, value.KindList, members)
}

// mapTerm gives a repeated key its first place and its last value.
func mapTerm(pos Pos, members ...member) Term { return container(pos, value.KindMap, members) }

// container keeps members, which the caller must not change.
func container(pos Pos, kind value.Kind, members []member) Term {
	t := Term{pos: pos, weight: yamltree.Weight(""), tree: &tree{members: members}}
	if kind == value.KindList {
		items := make([]value.Value, len(members))
		for at, m := range members {
			items[at] = m.term.raw
		}
		t.raw = value.List(items...)
	} else {
		entries := make([]value.Entry, len(members))
		for at, m := range members {
			entries[at] = value.Entry{Key: m.key, Value: m.term.raw}
		}
		t.raw = value.Map(entries...)
		t.tree.indexKeys(t.raw.Len())
	}
	for _, m := range t.tree.members {
		t.weight += len(m.key) + m.term.weight
		t.tree.dynamic = t.tree.dynamic || m.term.isDynamic()
	}
	return t
}

// indexKeys drops repeated keys, and indexes a large map.
func (t *tree) indexKeys(distinct int) {
	const largestSearched = 64
	if distinct == len(t.members) && distinct <= largestSearched {
		return
	}
	t.index = make(map[string]int, distinct)
	kept := make([]member, 0, distinct)
	for _, m := range t.members {
		if at, ok := t.index[m.key]; ok {
			kept[at] = m
			continue
		}
		t.index[m.key] = len(kept)
		kept = append(kept, m)
	}
	t.members = kept
}

func (t Term) isCall() bool    { return t.tree != nil && t.tree.call != nil }
func (t Term) isDynamic() bool { return t.tree != nil && t.tree.dynamic }

// isOpen reports whether even the term's kind is not known yet.
func (t Term) isOpen() bool { return t.isCall() || t.raw.IsUnknown() }

func (t Term) is(kind value.Kind) bool { return !t.isCall() && t.raw.Kind() == kind }

// members returns a list's or map's members, which the caller must not change.
func (t Term) members() []member {
	if t.tree != nil {
		return t.tree.members
	}
	var members []member
	for _, item := range t.raw.Items() {
		members = append(members, member{term: constant(t.pos, item)})
	}
	for key, item := range t.raw.Entries() {
		members = append(members, member{key, t.pos, constant(t.pos, item)})
	}
	return members
}

// items returns a list's items, and nothing for another kind.
func (t Term) items() []Term {
	if !t.is(value.KindList) {
		return nil
	}
	items := make([]Term, t.raw.Len())
	for at, m := range t.members() {
		items[at] = m.term
	}
	return items
}

func (t Term) mapMembers(change func(Term) Term) Term {
	members := slices.Clone(t.members())
	for at := range members {
		members[at].term = change(members[at].term)
	}
	return container(t.pos, t.raw.Kind(), members)
}

// filter keeps some of a map's entries. Anything else stays as it is.
func (t Term) filter(keep func(member) bool) Term {
	drop := func(m member) bool { return !keep(m) }
	if !t.is(value.KindMap) || !slices.ContainsFunc(t.members(), drop) {
		return t
	}
	return mapTerm(t.pos, slices.DeleteFunc(slices.Clone(t.members()), drop)...)
}

func (t Term) without(keys ...string) Term {
	return t.filter(func(m member) bool { return !slices.Contains(keys, m.key) })
}

// with sets one entry of a map.
func (t Term) with(key string, part Term) Term {
	return mapTerm(t.pos, slices.Concat(t.members(), []member{{key, part.pos, part}})...)
}

func (t Term) lookup(key string) (Term, bool) { return t.step(value.String(key)) }

// step takes one step of a path.
func (t Term) step(step value.Value) (Term, bool) {
	part, ok := stepInto(t.raw, step)
	switch {
	case !ok || t.isCall():
		return Term{}, false
	case t.tree == nil:
		return constant(t.pos, part), true
	case t.raw.Kind() == value.KindList:
		at, _ := step.AsInt()
		return t.tree.members[(at+t.raw.Len())%t.raw.Len()].term, true
	case t.tree.index != nil:
		return t.tree.members[t.tree.index[step.Text()]].term, true
	}
	return t.tree.members[slices.IndexFunc(t.tree.members, func(m member) bool { return m.key == step.Text() })].term, true
}

// stepInto takes a key of a map, or an index of a list, negative from the end.
func stepInto(v, step value.Value) (value.Value, bool) {
	if v.Kind() != value.KindList {
		return v.Lookup(step.Text())
	}
	if at, ok := step.AsInt(); ok {
		return v.Index(at)
	}
	return value.Null(), false
}

// eachCall visits every call within t, those in arguments included.
func (t Term) eachCall(visit func(Pos, *call)) {
	if !t.isDynamic() {
		return
	}
	if c := t.tree.call; c != nil {
		visit(t.pos, c)
		c.written.eachCall(visit)
		c.captured.eachCall(visit)
	}
	for _, m := range t.tree.members {
		m.term.eachCall(visit)
	}
}
