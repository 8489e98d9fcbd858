package blueprint

import "fmt"

// The limits beyond those on one file, which yamltree has. All are far above
// real use, and docs/language.md states them.
const (
	maxImports     = 1000
	maxImportBytes = 64 << 20
	// maxTypeDepth bounds derivation, and data types within data types.
	maxTypeDepth = 100
	// maxValueBytes bounds one value, and maxTotalBytes the values of all nodes together.
	maxValueBytes = 64 << 20
	maxTotalBytes = 1 << 30
	// maxReadDepth bounds functions whose results hold further functions.
	maxReadDepth = 50
	// maxCalls bounds the function calls made for one value.
	maxCalls       = 200_000
	maxInstances   = 100_000
	maxLinks       = 2_000_000
	maxDiagnostics = 200
	// maxKeyBytes keeps the id that for_each makes short enough for a file's name.
	maxKeyBytes = 100
)

func errTooLarge() error {
	return &problem{message: fmt.Sprintf("the value is larger than the limit of %d MiB", maxValueBytes>>20)}
}

// budget adds up the values of all nodes, which may each repeat one large default or input.
type budget struct{ spent int }

// admit counts a term, and reports whether the total is still within the limit.
func (b *budget) admit(t Term, near Pos, r *reporter) bool {
	within := b.spent <= maxTotalBytes
	if b.spent += t.weight; within && b.spent > maxTotalBytes {
		r.errorf(near, "", "the nodes' values together are larger than the limit of %d MiB", maxTotalBytes>>20)
	}
	return b.spent <= maxTotalBytes
}
