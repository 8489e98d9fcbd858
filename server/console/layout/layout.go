// Package layout draws a graph without loops from left to right: each box stands
// to the right of all that it depends on, and no two overlap.
//
// It works in layers. Boxes get columns; an edge that crosses a column gets a lane
// there, shared by all edges from the same box; and each column is then ordered and
// spaced to lie near its neighbours. The same graph always gives the same drawing.
package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The size of a box.
const (
	BoxWidth  = 184
	BoxHeight = 46
)

const (
	margin    = 24
	columnGap = 56
	boxRoom   = BoxHeight + 14
	laneRoom  = 10
	sweeps    = 4
	// A crowd of like boxes gets another column, up to as many as a screen can show.
	crowd, mostAbreast = 9, 5
	// Beyond mostLanes crossings in all, edges go straight, which keeps the work and the drawing linear.
	mostLanes = 20_000
)

// Point is the top left corner of a box.
type Point struct{ X, Y int }

// Edge leads from a box to one that depends on it.
type Edge struct {
	From, To int
	// Path is in SVG's notation.
	Path string
}

// Drawing is a graph laid out.
type Drawing struct {
	Width, Height int
	Boxes         []Point
	Edges         []Edge
}

// slot is a box or a lane in a column.
type slot struct {
	column      int
	room        float64
	middle      float64
	left, right []*slot
}

type sheet struct {
	boxes   []*slot
	columns [][]*slot
	// lanes holds, for each box, its lanes in the columns that follow it.
	lanes [][]*slot
}

// Draw lays out boxes, each given as the indexes of those that it depends on.
func Draw(dependsOn [][]int) Drawing {
	var s sheet
	s.assignColumns(dependsOn)
	s.connect(dependsOn)
	for _, column := range s.columns {
		space(column, func(*slot) float64 { return 0 })
	}
	for range sweeps {
		for _, column := range slices.Backward(s.columns) {
			settle(column, func(at *slot) []*slot { return at.right })
		}
		for _, column := range s.columns {
			settle(column, func(at *slot) []*slot { return at.left })
		}
	}
	// The fullest column has no room to give, so those before it come to lie near what depends on them.
	var fullest int
	for at, column := range s.columns {
		if len(column) > len(s.columns[fullest]) {
			fullest = at
		}
	}
	for _, column := range slices.Backward(s.columns[:fullest]) {
		settle(column, func(at *slot) []*slot { return at.right })
	}
	return s.drawing(dependsOn)
}

// depths returns the length of each box's longest chain of dependencies.
func depths(dependsOn [][]int) []int {
	depth, seen := make([]int, len(dependsOn)), make([]bool, len(dependsOn))
	var visit func(int) int
	visit = func(box int) int {
		if !seen[box] {
			seen[box] = true
			for _, dependency := range dependsOn[box] {
				depth[box] = max(depth[box], visit(dependency)+1)
			}
		}
		return depth[box]
	}
	for box := range dependsOn {
		visit(box)
	}
	return depth
}

// assignColumns gives each depth a column. Only a crowd of boxes with the same neighbours
// is dealt out over several: spreading any others would tangle their edges.
func (s *sheet) assignColumns(dependsOn [][]int) {
	var layers [][]int
	for box, depth := range depths(dependsOn) {
		for len(layers) <= depth {
			layers = append(layers, nil)
		}
		layers[depth] = append(layers[depth], box)
	}
	kinds, crowds := neighbourhoods(dependsOn), map[string]int{}
	for _, kind := range kinds {
		crowds[kind]++
	}
	s.boxes = make([]*slot, len(dependsOn))
	for _, layer := range layers {
		first, dealt := len(s.columns), map[string]int{}
		for _, box := range layer {
			kind := kinds[box]
			column := first + dealt[kind]%min(mostAbreast, 1+crowds[kind]/crowd)
			if dealt[kind]++; column == len(s.columns) {
				s.columns = append(s.columns, nil)
			}
			s.boxes[box] = s.add(column, boxRoom)
		}
	}
}

// neighbourhoods returns a text for each box, which is the same for boxes that have the same edges.
func neighbourhoods(dependsOn [][]int) []string {
	dependents, kinds := make([][]int, len(dependsOn)), make([]string, len(dependsOn))
	for box, dependencies := range dependsOn {
		for _, dependency := range dependencies {
			dependents[dependency] = append(dependents[dependency], box)
		}
	}
	for box := range kinds {
		kinds[box] = fmt.Sprint(slices.Sorted(slices.Values(dependsOn[box])), dependents[box])
	}
	return kinds
}

func (s *sheet) add(column int, room float64) *slot {
	added := &slot{column: column, room: room}
	s.columns[column] = append(s.columns[column], added)
	return added
}

func (s *sheet) crossings(from, to int) int {
	return max(0, s.boxes[to].column-s.boxes[from].column-1)
}

func (s *sheet) connect(dependsOn [][]int) {
	var total int
	for to, dependencies := range dependsOn {
		for _, from := range dependencies {
			total += s.crossings(from, to)
		}
	}
	s.lanes = make([][]*slot, len(s.boxes))
	for to, dependencies := range dependsOn {
		for _, from := range dependencies {
			for total <= mostLanes && len(s.lanes[from]) < s.crossings(from, to) {
				last := s.route(from, to)
				lane := s.add(s.boxes[from].column+len(last), laneRoom)
				join(last[len(last)-1], lane)
				s.lanes[from] = append(s.lanes[from], lane)
			}
			route := s.route(from, to)
			join(route[len(route)-1], s.boxes[to])
		}
	}
}

// route returns the box that an edge starts from, and the lanes that it has so far.
func (s *sheet) route(from, to int) []*slot {
	lanes := s.lanes[from]
	return append([]*slot{s.boxes[from]}, lanes[:min(len(lanes), s.crossings(from, to))]...)
}

func join(left, right *slot) {
	left.right, right.left = append(left.right, right), append(right.left, left)
}

// settle orders and spaces a column by where its neighbours on one side are.
func settle(column []*slot, neighbours func(*slot) []*slot) {
	wanted := make(map[*slot]float64, len(column))
	for _, at := range column {
		if wanted[at] = at.middle; len(neighbours(at)) > 0 {
			var sum float64
			for _, neighbour := range neighbours(at) {
				sum += neighbour.middle
			}
			wanted[at] = sum / float64(len(neighbours(at)))
		}
	}
	slices.SortStableFunc(column, func(a, b *slot) int { return cmp.Compare(wanted[a], wanted[b]) })
	space(column, func(at *slot) float64 { return wanted[at] })
}

// space puts slots, in their order, as near to where they are wanted as they
// can be without overlapping: those that would collide move as one block.
func space(column []*slot, wanted func(*slot) float64) {
	type block struct {
		count, sum float64
		end        int
	}
	var blocks []block
	var height float64
	for at, one := range column {
		one.middle, height = height+one.room/2, height+one.room
		b := block{count: 1, sum: wanted(one) - one.middle, end: at + 1}
		for len(blocks) > 0 && blocks[len(blocks)-1].sum/blocks[len(blocks)-1].count > b.sum/b.count {
			last := blocks[len(blocks)-1]
			b.count, b.sum, blocks = b.count+last.count, b.sum+last.sum, blocks[:len(blocks)-1]
		}
		blocks = append(blocks, b)
	}
	var start int
	for _, b := range blocks {
		for _, one := range column[start:b.end] {
			one.middle += b.sum / b.count
		}
		start = b.end
	}
}

func (s *sheet) drawing(dependsOn [][]int) Drawing {
	if len(s.columns) == 0 {
		return Drawing{}
	}
	top, bottom := math.Inf(1), math.Inf(-1)
	for _, column := range s.columns {
		for _, at := range column {
			top, bottom = min(top, at.middle-at.room/2), max(bottom, at.middle+at.room/2)
		}
	}
	locate := func(at *slot) (x, y int) {
		return margin + at.column*(BoxWidth+columnGap), margin + int(math.Round(at.middle-top))
	}
	d := Drawing{Width: 2*margin + len(s.columns)*(BoxWidth+columnGap) - columnGap, Height: 2*margin + int(bottom-top)}
	for to, box := range s.boxes {
		x, y := locate(box)
		d.Boxes = append(d.Boxes, Point{x, y - BoxHeight/2})
		for _, from := range dependsOn[to] {
			d.Edges = append(d.Edges, Edge{From: from, To: to, Path: path(append(s.route(from, to), box), locate)})
		}
	}
	return d
}

// path curves between columns, and runs level across them.
func path(route []*slot, locate func(*slot) (x, y int)) string {
	var out strings.Builder
	x, y := locate(route[0])
	fmt.Fprintf(&out, "M%d %d", x+BoxWidth, y)
	for at, next := range route[1:] {
		nextX, nextY := locate(next)
		if at > 0 {
			fmt.Fprintf(&out, "h%d", BoxWidth)
		}
		between := (x + BoxWidth + nextX) / 2
		fmt.Fprintf(&out, "C%d %d %d %d %d %d", between, y, between, nextY, nextX, nextY)
		x, y = nextX, nextY
	}
	return out.String()
}
