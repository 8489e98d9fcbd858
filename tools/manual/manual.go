// Package manual reads the project's Markdown pages, so that tests can hold them to the product.
//
// A block of shell is run by the script of its page in e2e/testdata/manual, unless the line before it is
//
//	<!-- not run: REASON -->
package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is what a test can check of one file.
type Page struct {
	// Path starts at the top of the repository.
	Path   string
	Blocks []Block
	// Spans holds the inline code, and Links the targets of links and images.
	Spans, Links []string
	Anchors      []string
}

// Block is fenced code.
type Block struct {
	Line           int
	Language, Text string
	// NotRun is the reason that the page gives for leaving it out of the tests.
	NotRun string
}

// IsShell reports whether the block holds commands.
func (b Block) IsShell() bool {
	return slices.Contains([]string{"sh", "bash", "shell", "console"}, b.Language)
}

// MustRun reports whether a test has to run the block.
func (b Block) MustRun() bool { return b.IsShell() && b.NotRun == "" }

// Name is the page's file name without its suffix.
func (p Page) Name() string { return strings.TrimSuffix(filepath.Base(p.Path), ".md") }

// Read returns the pages at the top of the repository in root, and those of its docs and examples.
func Read(root string) (pages []Page, _ error) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern)) // the patterns are well formed
		for _, path := range paths {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			pages = append(pages, Parse(strings.TrimPrefix(path, root+"/"), source))
		}
	}
	if len(pages) == 0 {
		return nil, fmt.Errorf("there are no pages in %s", root)
	}
	return pages, nil
}

// Parse reads one page.
func Parse(path string, source []byte) Page {
	page := Page{Path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this function never fails
		if entering {
			page.take(node, source)
		}
		return ast.WalkContinue, nil
	})
	return page
}

func (p *Page) take(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.FencedCodeBlock:
		block := Block{Language: string(node.Language(source)), Text: string(node.Lines().Value(source))}
		if node.Lines().Len() > 0 {
			block.Line = bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))
		}
		if comment, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
			if reason, marked := strings.CutPrefix(string(comment.Lines().Value(source)), "<!-- not run:"); marked {
				reason, _, _ = strings.Cut(reason, "-->")
				block.NotRun = strings.TrimSpace(reason)
			}
		}
		p.Blocks = append(p.Blocks, block)
	case *ast.CodeSpan:
		p.Spans = append(p.Spans, words(node, source))
	case *ast.Link:
		p.Links = append(p.Links, string(node.Destination))
	case *ast.Image:
		p.Links = append(p.Links, string(node.Destination))
	case *ast.Heading:
		p.Anchors = append(p.Anchors, anchor(words(node, source)))
	}
}

func words(node ast.Node, source []byte) (all string) {
	if leaf, ok := node.(*ast.Text); ok {
		return strings.ReplaceAll(string(leaf.Value(source)), "\n", " ")
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += words(child, source)
	}
	return all
}

// anchor names a heading as GitHub does, which drops the dots that goldmark would make hyphens.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
