package expression

import (
	"slices"

	"github.com/expr-lang/expr/ast"
)

// The names that the rewriting brings in. An expression as written cannot use them.
const (
	runName = "$run"
	// readHook fetches a path.
	readHook = "$read"
	// useHook passes a value that an operation depends on in full.
	useHook = "$use"
	// openHook passes a value of which only the outermost level matters.
	openHook = "$open"
	// pairsHook passes a list whose items are all compared with each other.
	pairsHook      = "$pairs"
	arithmeticHook = "$arithmetic"
	sumHook        = "$sum"
)

// rewriter routes every read and every operand through a hook, which is how a
// run counts its steps and notices unknown and sensitive values.
type rewriter struct {
	names   []string
	paths   [][]string
	reads   map[ast.Node]int // the index in paths of each call of readHook
	usesEnv bool
}

func newRewriter(names []string) *rewriter {
	return &rewriter{names: names, reads: map[ast.Node]int{}}
}

// hook puts the run last, so that an optional chain can leave the call early.
func hook(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: name},
		Arguments: append(arguments, &ast.IdentifierNode{Value: runName}),
	}
}

func guard(name string, nodes ...*ast.Node) {
	for _, node := range nodes {
		if *node != nil {
			ast.Patch(node, hook(name, *node))
		}
	}
}

// Visit is called on members before the node that holds them.
func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		r.identifier(node, n.Value)
	case *ast.MemberNode:
		r.member(node, n)
	case *ast.BinaryNode:
		binary(node, n)
	case *ast.BuiltinNode:
		builtinCall(node, n)
	case *ast.CallNode:
		for at := range n.Arguments {
			guard(useHook, &n.Arguments[at])
		}
	case *ast.UnaryNode:
		if guard(useHook, &n.Node); n.Operator == "-" {
			ast.Patch(node, hook(arithmeticHook, &ast.StringNode{Value: "*"}, &ast.IntegerNode{Value: -1}, n.Node))
		}
	case *ast.ConditionalNode:
		guard(useHook, &n.Cond)
	case *ast.PairNode:
		guard(useHook, &n.Key)
	case *ast.SliceNode:
		guard(openHook, &n.Node, &n.From, &n.To)
	case *ast.PredicateNode:
		guard(openHook, &n.Node)
	}
}

func (r *rewriter) identifier(node *ast.Node, name string) {
	r.usesEnv = r.usesEnv || name == "$env"
	if slices.Contains(r.names, name) {
		ast.Patch(node, hook(readHook, &ast.IntegerNode{Value: len(r.paths)}))
		r.reads[*node] = len(r.paths)
		r.paths = append(r.paths, []string{name})
	}
}

func (r *rewriter) member(node *ast.Node, n *ast.MemberNode) {
	key, literal := n.Property.(*ast.StringNode)
	at, isRead := r.reads[n.Node]
	switch {
	case n.Method:
	case literal && isRead:
		r.paths[at] = append(r.paths[at], key.Value)
		*node = n.Node
	default:
		guard(openHook, &n.Node, &n.Property)
	}
}

func binary(node *ast.Node, n *ast.BinaryNode) {
	_, withNil := n.Right.(*ast.NilNode)
	if withNil || n.Operator == "??" {
		guard(openHook, &n.Left)
		return
	}
	guard(useHook, &n.Left, &n.Right)
	if n.Operator == "+" || n.Operator == "-" || n.Operator == "*" {
		ast.Patch(node, hook(arithmeticHook, &ast.StringNode{Value: n.Operator}, n.Left, n.Right))
	}
}

func builtinCall(node *ast.Node, n *ast.BuiltinNode) {
	name := useHook
	switch {
	case n.Name == "uniq":
		name = pairsHook
	case n.Name == "len" || n.Name == "first" || n.Name == "last" || slices.ContainsFunc(n.Arguments, isPredicate):
		name = openHook
	}
	for at, argument := range n.Arguments {
		if !isPredicate(argument) {
			guard(name, &n.Arguments[at])
		}
	}
	if n.Name == "sum" {
		terms := n.Arguments[0]
		if len(n.Arguments) > 1 {
			terms = hook(useHook, &ast.BuiltinNode{Name: "map", Arguments: n.Arguments})
		}
		ast.Patch(node, hook(sumHook, terms))
	}
}

func isPredicate(node ast.Node) bool {
	_, ok := node.(*ast.PredicateNode)
	return ok
}
