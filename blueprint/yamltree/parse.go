package yamltree

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/terrace/terrace/blueprint/value"
)

// Parse reads one document from text that [Decode] made. Its error is an [*Error].
func Parse(file, text string) (*Document, error) { return (&builder{file: file}).document(text) }

// ParseGiven is [Parse] for values whose declared types are yet to be seen: as in JSON, 1.10 keeps its digits.
func ParseGiven(file, text string) (*Document, error) {
	return (&builder{file: file, keepsDigits: true}).document(text)
}

func (b *builder) document(text string) (*Document, error) {
	b.anchors = map[string]*Node{}
	bodies, err := b.syntax(text)
	if err != nil {
		return nil, err
	}
	if len(bodies) > 1 {
		b.fail(b.pos(bodies[1].GetToken()), "a file holds one YAML document", "remove the --- line above, or move the rest to a file of its own")
	}
	root := &Node{Pos: Pos{b.file, 1, 1}}
	if len(bodies) > 0 {
		root = b.node(bodies[0])
	}
	if b.err != nil {
		return nil, b.err
	}
	return &Document{Root: root, Repeated: b.repeated, Surprises: b.surprises}, nil
}

// builder turns a syntax tree into nodes. After its first error it builds only nulls.
type builder struct {
	file      string
	anchors   map[string]*Node
	repeated  []*Node
	surprises []Surprise
	expansion int
	err       *Error

	keepsDigits bool
}

func (b *builder) syntax(text string) (bodies []ast.Node, err error) {
	defer func() {
		// The library indexes past the end of some malformed texts.
		if recover() != nil {
			err = &Error{Pos{File: b.file}, "invalid YAML", "check its brackets, quotes and tags"}
		}
	}()
	tokens := scan(text)
	if t := tooDeep(tokens); t != nil {
		b.failDepth(b.pos(t))
		return nil, b.err
	}
	bodies, err = parseDocuments(tokens)
	if located, ok := errors.AsType[yaml.Error](err); ok {
		pos := b.pos(located.GetToken())
		return nil, &Error{pos, "invalid YAML: " + unmask(located.GetMessage()), syntaxHint(text, pos.Line)}
	}
	if err != nil {
		return nil, &Error{Pos: Pos{File: b.file}, Message: "invalid YAML: " + err.Error()}
	}
	return bodies, nil
}

// syntaxHint names what an editor does not show in the line of an error.
func syntaxHint(text string, line int) string {
	lines := strings.Split(text, "\n")
	switch written := strings.TrimLeft(lines[min(max(line, 1), len(lines))-1], " "); {
	case strings.HasPrefix(written, "\t"):
		return "this line is indented with a tab; use spaces"
	case strings.Contains(written, "\u00A0"):
		return "this line has a no-break space, as in text copied from a web page; retype its spaces"
	case strings.HasPrefix(written, "```"):
		return "remove the Markdown fences around the YAML"
	}
	return "line up the keys of a map, and quote text that holds a colon or a bracket"
}

func (b *builder) fail(pos Pos, message, hint string) *Node {
	if b.err == nil {
		b.err = &Error{pos, message, hint}
	}
	return &Node{Pos: pos}
}

func (b *builder) failDepth(pos Pos) *Node {
	return b.fail(pos, fmt.Sprintf("values are nested deeper than the limit of %d", MaxDepth), "")
}

func (b *builder) pos(t *token.Token) Pos {
	if t == nil || t.Position == nil {
		return Pos{File: b.file}
	}
	return Pos{b.file, t.Position.Line, max(1, t.Position.Column)}
}

func (b *builder) node(syntax ast.Node) *Node {
	if b.err != nil || syntax == nil {
		return &Node{}
	}
	pos := b.pos(syntax.GetToken())
	switch syntax := syntax.(type) {
	case *ast.MappingNode:
		return b.mapping(syntax, pos)
	case *ast.SequenceNode:
		return b.sequence(syntax, pos)
	case *ast.MappingKeyNode:
		return b.node(syntax.Value)
	case *ast.AnchorNode:
		n := b.node(syntax.Value)
		b.anchors[syntax.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		return b.alias(syntax.Value.GetToken().Value, pos)
	case *ast.TagNode:
		return b.tag(syntax, pos)
	}
	text, plain := scalarText(syntax)
	n := &Node{Pos: pos, Value: value.String(text), weight: Weight(text)}
	if plain {
		n.Value = resolve(text)
	}
	if b.keepsDigits && n.Kind() == value.KindFloat {
		if exact, err := value.Number(text); err == nil {
			n.Value = exact
		}
	}
	if n.Value.IsNumber() && surprisingForm().MatchString(text) {
		b.surprises = append(b.surprises, Surprise{n, text})
	}
	return n
}

// scalarText returns a scalar as written, since the library's own types are not YAML 1.1's.
func scalarText(syntax ast.Node) (text string, plain bool) {
	switch syntax := syntax.(type) {
	case nil:
		return "", true
	case *ast.LiteralNode:
		return unmask(syntax.Value.Value), false
	case *ast.AnchorNode:
		return scalarText(syntax.Value)
	}
	t := syntax.GetToken()
	if t.Type == token.ImplicitNullType {
		return "", true
	}
	return unmask(t.Value), t.Type != token.SingleQuoteType && t.Type != token.DoubleQuoteType
}

func (b *builder) tag(syntax *ast.TagNode, pos Pos) *Node {
	n, tag := b.node(syntax.Value), unmask(syntax.Start.Value)
	if name, ok := strings.CutPrefix(tag, "!<tag:yaml.org,2002:"); ok {
		tag = "!!" + strings.TrimSuffix(name, ">")
	}
	text, _ := scalarText(syntax.Value)
	v, ok := tagged(tag, n.Value, text)
	if !ok || syntax.Value != nil && syntax.Value.Type() == ast.AliasType {
		return b.fail(pos, fmt.Sprintf("the tag %s is unknown or does not fit its value", tag), "quote text that starts with !")
	}
	// A tag says what is meant.
	if last := len(b.surprises) - 1; last >= 0 && b.surprises[last].Node == n {
		b.surprises = b.surprises[:last]
	}
	n.Value = v
	return n
}

func (b *builder) alias(name string, pos Pos) *Node {
	n, ok := b.anchors[name]
	if !ok {
		return b.fail(pos, fmt.Sprintf("unknown anchor %q", unmask(name)), "an anchor must end before its alias, in the same file; quote text that starts with *")
	}
	if b.expansion += n.weight; b.expansion > MaxExpansion {
		return b.fail(pos, fmt.Sprintf("aliases expand to more than the limit of %d MiB", MaxExpansion>>20), "")
	}
	return n
}

func (b *builder) sequence(syntax *ast.SequenceNode, pos Pos) *Node {
	n := &Node{Pos: pos, Members: make([]*Node, len(syntax.Values))}
	items := make([]value.Value, len(syntax.Values))
	for at, item := range syntax.Values {
		n.Members[at] = b.node(item)
		items[at] = n.Members[at].Value
	}
	n.Value = value.List(items...)
	return b.measure(n)
}

func (b *builder) measure(n *Node) *Node {
	n.weight = Weight("")
	for _, member := range n.Members {
		n.weight += member.weight
		n.height = max(n.height, member.height+1)
	}
	for _, key := range n.Keys {
		n.weight += key.weight
	}
	if n.height > MaxDepth {
		return b.failDepth(n.Pos)
	}
	return n
}

type entry struct {
	key, member *Node
	merged      bool
}

func (b *builder) mapping(syntax *ast.MappingNode, pos Pos) *Node {
	var merged []entry
	own := make([]entry, 0, len(syntax.Values))
	for at, pair := range syntax.Values {
		key, member := b.node(pair.Key), b.node(pair.Value)
		if at == 0 && !syntax.IsFlowStyle {
			pos = key.Pos
		}
		switch {
		case pair.Key.IsMergeKey():
			merged = append(merged, b.mergedEntries(key, member)...)
		case key.Kind() == value.KindMap || key.Kind() == value.KindList:
			b.fail(key.Pos, "a key cannot be a map or a list", "quote text that starts with a bracket")
		default:
			own = append(own, entry{key: key, member: member})
		}
		if text, _ := scalarText(pair.Key); key.Kind() == value.KindBool && resolve(text).Kind() == value.KindBool && text != key.Name() {
			b.surprises = append(b.surprises, Surprise{key, text})
		}
	}
	if merged != nil {
		own = append(merged, own...)
	}
	return b.measure(b.mapOf(pos, own))
}

// mergedEntries lists what a << key brings in, the entries that win last.
func (b *builder) mergedEntries(key, member *Node) []entry {
	sources := []*Node{member}
	if member.Kind() == value.KindList {
		sources = member.Members
	}
	var entries []entry
	for _, source := range slices.Backward(sources) {
		if source.Kind() != value.KindMap {
			b.fail(key.Pos, "<< takes a map or a list of maps", "")
		}
		for key, member := range source.Entries() {
			entries = append(entries, entry{key, member, true})
		}
	}
	return entries
}

// mapOf gives a repeated key its first place and its last value.
func (b *builder) mapOf(pos Pos, entries []entry) *Node {
	n := &Node{Pos: pos, Keys: make([]*Node, len(entries)), Members: make([]*Node, len(entries))}
	values := make([]value.Entry, len(entries))
	for at, e := range entries {
		n.Keys[at], n.Members[at] = e.key, e.member
		values[at] = value.Entry{Key: e.key.Name(), Value: e.member.Value}
	}
	if n.Value = value.Map(values...); n.Value.Len() == len(entries) {
		return n
	}
	last := make(map[string]entry, len(entries))
	for _, e := range entries {
		if earlier, ok := last[e.key.Name()]; ok && !earlier.merged {
			b.repeated = append(b.repeated, e.key)
		}
		last[e.key.Name()] = e
	}
	n.Keys, n.Members = n.Keys[:len(last)], n.Members[:len(last)]
	for at, name := range n.Value.Keys() {
		n.Keys[at], n.Members[at] = last[name].key, last[name].member
	}
	return n
}
