package layout

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestBoxesFollowTheirDependenciesAndNeverOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shapes := map[string]func(box int) []int{
		"apart":  func(int) []int { return nil },
		"chain":  func(box int) []int { return []int{box - 1} },
		"hub":    func(int) []int { return []int{0} },
		"comb":   func(box int) []int { return []int{box / 3, box - 1} },
		"random": func(box int) []int { return []int{random.IntN(box), random.IntN(box)} },
	}
	for name, dependencies := range shapes {
		for _, size := range []int{1, 7, 300} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				graph := make([][]int, size)
				for box := 1; box < size; box++ {
					graph[box] = dependencies(box)
				}
				drawing := Draw(graph)
				checkBoxes(t, drawing)
				checkEdges(t, drawing, graph)
				if !reflect.DeepEqual(drawing, Draw(graph)) {
					t.Error("a second drawing differs")
				}
				if size == 300 && (name == "apart" || name == "hub") && drawing.Height > 4*drawing.Width {
					t.Errorf("it is %d wide and %d high", drawing.Width, drawing.Height)
				}
			})
		}
	}
}

func checkBoxes(t *testing.T, d Drawing) {
	for at, box := range d.Boxes {
		if box.X < 0 || box.Y < 0 || box.X+BoxWidth > d.Width || box.Y+BoxHeight > d.Height {
			t.Fatalf("box %d is at %v, outside %d by %d", at, box, d.Width, d.Height)
		}
		for _, other := range d.Boxes[:at] {
			if box.X == other.X && max(box.Y-other.Y, other.Y-box.Y) <= BoxHeight {
				t.Fatalf("the boxes at %v and %v overlap", box, other)
			}
		}
	}
}

func checkEdges(t *testing.T, d Drawing, graph [][]int) {
	var wanted int
	for _, dependencies := range graph {
		wanted += len(dependencies)
	}
	if len(d.Edges) != wanted {
		t.Fatalf("there are %d edges, not %d", len(d.Edges), wanted)
	}
	for _, edge := range d.Edges {
		from, to := d.Boxes[edge.From], d.Boxes[edge.To]
		if from.X+BoxWidth >= to.X || !strings.HasPrefix(edge.Path, fmt.Sprintf("M%d %dC", from.X+BoxWidth, from.Y+BoxHeight/2)) ||
			!strings.HasSuffix(edge.Path, fmt.Sprintf(" %d %d", to.X, to.Y+BoxHeight/2)) {
			t.Fatalf("the edge from %v to %v is %s", from, to, edge.Path)
		}
	}
}

func TestSeparateChainsRunLevel(t *testing.T) {
	graph := make([][]int, 200)
	for box := 50; box < len(graph); box++ {
		graph[box] = []int{box/50*50 - 1 - box%50} // each layer is listed in the reverse of the one before
	}
	d := Draw(graph)
	for _, edge := range d.Edges {
		if from, to := d.Boxes[edge.From], d.Boxes[edge.To]; from.Y != to.Y {
			t.Fatalf("an edge leads from %v to %v", from, to)
		}
	}
}

func TestAnEmptyGraphAndALoopAreDrawn(t *testing.T) {
	if d := Draw(nil); len(d.Boxes) != 0 {
		t.Errorf("drew %v", d)
	}
	// Instances that have left a blueprint can close a loop with those that are in it.
	checkBoxes(t, Draw([][]int{{1}, {2}, {0}}))
}
