package cl

import (
	"fmt"

	"github.com/cleat-cl/cleat/loader"
)

// Range is the work-items of a launch. [Grid] makes one.
type Range struct {
	global, local         [3]int
	dimensions, localRank int
}

// Grid returns a range of work-items in one, two or three dimensions.
func Grid(sizes ...int) Range {
	r := Range{dimensions: len(sizes)}
	copy(r.global[:], sizes)
	return r
}

// Local sets the size of a work-group, which the driver chooses otherwise.
func (r Range) Local(sizes ...int) Range {
	r.localRank = len(sizes)
	copy(r.local[:], sizes)
	return r
}

// check reports whether the range has any work-items.
func (r *Range) check() (bool, error) {
	if r.dimensions < 1 || r.dimensions > 3 || r.localRank != 0 && r.localRank != r.dimensions {
		return false, fmt.Errorf("the grid has %d dimensions and its work-groups %d, but they need the same number, from 1 to 3: %w",
			r.dimensions, r.localRank, loader.CL_INVALID_WORK_DIMENSION)
	}
	some := true
	for i := range r.dimensions {
		if r.global[i] < 0 || r.localRank != 0 && r.local[i] <= 0 {
			return false, fmt.Errorf("dimension %d has %d work-items in groups of %d: %w", i, r.global[i], r.local[i], loader.CL_INVALID_VALUE)
		}
		some = some && r.global[i] > 0
	}
	return some, nil
}
