package manual

import (
	"net/url"
	"os"
	"path"
	"reflect"
	"slices"
	"testing"
)

const root = "../.."

func TestParse(t *testing.T) {
	got := Parse("a.md", []byte("# The `a.b` file, again\n\nSee [`x\ny`](b.md#c).\n\n"+
		"<!-- not run: it is slow -->\n```sh\none\n```\n\n```sh\ntwo\n```\n"))
	want := Page{
		Path: "a.md", Spans: []string{"a.b", "x y"}, Links: []string{"b.md#c"}, Anchors: []string{"the-ab-file-again"},
		Blocks: []Block{{7, "sh", "one\n", "it is slow"}, {11, "sh", "two\n", ""}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestLinksResolveAndReachEveryPage(t *testing.T) {
	pages, err := Read(root)
	if err != nil {
		t.Fatal(err)
	}
	anchors, inReadme := map[string][]string{}, map[string]bool{}
	for _, page := range pages {
		anchors[page.Path] = page.Anchors
	}
	for _, page := range pages {
		for _, link := range page.Links {
			address, err := url.Parse(link)
			if err != nil {
				t.Fatalf("%s: %v", page.Path, err)
			}
			if address.IsAbs() {
				continue
			}
			target := page.Path
			if address.Path != "" {
				target = path.Join(path.Dir(page.Path), address.Path)
			}
			inReadme[target] = inReadme[target] || page.Path == "README.md"
			if _, err := os.Stat(path.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page.Path, link)
			} else if address.Fragment != "" && !slices.Contains(anchors[target], address.Fragment) {
				t.Errorf("%s links to %s, but that page has no such heading", page.Path, link)
			}
		}
	}
	for _, page := range pages {
		if path.Dir(page.Path) == "docs" && !inReadme[page.Path] {
			t.Errorf("README.md does not list %s", page.Path)
		}
	}
}
