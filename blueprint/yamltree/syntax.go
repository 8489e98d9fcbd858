package yamltree

import (
	"errors"
	"slices"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// pieceTokens is the most that the library's parser is given at once, where
// there is a choice. Its time is quadratic in the keys of one block map.
const pieceTokens = 1000

var errNotOneMap = errors.New("the tokens are not one block map")

// parseDocuments returns the body of each document that has one.
func parseDocuments(tokens token.Tokens) ([]ast.Node, error) {
	body := tokens
	if len(body) > 0 && body[0].Type == token.DocumentHeaderType {
		body = body[1:]
	}
	if len(body) > pieceTokens && !slices.ContainsFunc(body, isDocumentMarker) {
		if whole, err := parseInPieces(body); err == nil {
			return []ast.Node{whole}, nil
		}
	}
	return parseAtOnce(tokens)
}

func isDocumentMarker(t *token.Token) bool {
	return t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType
}

func parseAtOnce(tokens token.Tokens) ([]ast.Node, error) {
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, err
	}
	var bodies []ast.Node
	for _, document := range file.Docs {
		if document.Body != nil && document.Body.Type() != ast.DirectiveType {
			bodies = append(bodies, document.Body)
		}
	}
	return bodies, nil
}

// parseInPieces parses a block map a few entries at a time.
func parseInPieces(tokens token.Tokens) (*ast.MappingNode, error) {
	starts := entryStarts(tokens)
	if len(starts) == 0 || starts[0] != 0 {
		return nil, errNotOneMap
	}
	starts = append(starts, len(tokens))
	whole := ast.Mapping(tokens[0], false)
	for first := 0; first < len(starts)-1; {
		end := first + 1
		for end+1 < len(starts) && starts[end+1]-starts[first] <= pieceTokens {
			end++
		}
		entries, err := parsePiece(tokens[starts[first]:starts[end]])
		if err != nil {
			return nil, err
		}
		whole.Values = append(whole.Values, entries...)
		first = end
	}
	return whole, nil
}

// parsePiece parses several short entries, or one long one.
func parsePiece(tokens token.Tokens) ([]*ast.MappingValueNode, error) {
	const head = 2 // the key and its colon
	var nested *ast.MappingNode
	if len(tokens) > pieceTokens && isBefore(tokens[0], tokens[head]) && isKey(tokens, head) {
		var err error
		if nested, err = parseInPieces(tokens[head:]); err != nil {
			return nil, err
		}
		tokens = tokens[:head]
	}
	bodies, err := parseAtOnce(tokens)
	if err != nil || len(bodies) != 1 {
		return nil, errNotOneMap
	}
	piece, ok := bodies[0].(*ast.MappingNode)
	if !ok {
		return nil, errNotOneMap
	}
	if nested != nil {
		piece.Values[0].Value = nested
	}
	return piece.Values, nil
}

// isBefore reports whether outer is both above inner and to its left.
func isBefore(outer, inner *token.Token) bool {
	return outer.Position.Line < inner.Position.Line && outer.Position.Column < inner.Position.Column
}

func isKey(tokens token.Tokens, at int) bool {
	return at+1 < len(tokens) && tokens[at+1].Type == token.MappingValueType &&
		tokens[at+1].Position.Line == tokens[at].Position.Line
}

// entryStarts finds the keys that are outside all brackets and in the first token's column.
func entryStarts(tokens token.Tokens) []int {
	var starts []int
	brackets := 0
	for at, t := range tokens {
		if brackets == 0 && t.Position.Column == tokens[0].Position.Column && isKey(tokens, at) {
			starts = append(starts, at)
		}
		brackets += bracket(t)
	}
	return starts
}

// bracket is 1 for a token that opens a flow collection and -1 for one that closes it.
func bracket(t *token.Token) int {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		return 1
	case token.SequenceEndType, token.MappingEndType:
		return -1
	default:
		return 0
	}
}

// tooDeep finds a token that is nested past the limit, before the library's
// parser spends quadratic memory on it.
func tooDeep(tokens token.Tokens) *token.Token {
	var indents []int
	brackets := 0
	for at, t := range tokens {
		brackets = max(0, brackets+bracket(t))
		if brackets == 0 && (t.Type == token.SequenceEntryType || isKey(tokens, at)) {
			outer, _ := slices.BinarySearch(indents, t.Position.Column)
			indents = append(indents[:outer], t.Position.Column)
		}
		if len(indents)+brackets > MaxDepth {
			return t
		}
	}
	return nil
}
