package cl

import (
	"fmt"

	"github.com/cleat-cl/cleat/loader"
)

// Range is the work-items of a launch, and its options. [Grid] makes one.
type Range struct {
	global, local, offset       [3]int
	rank, localRank, offsetRank int
	after                       []*Event
}

func three(numbers []int) (first [3]int) {
	for i := range min(len(numbers), 3) {
		first[i] = numbers[i]
	}
	return first
}

// Grid returns a range of work-items in one, two or three dimensions.
func Grid(sizes ...int) Range { return Range{global: three(sizes), rank: len(sizes)} }

// Local sets the size of a work-group, which the driver chooses otherwise.
func (r Range) Local(sizes ...int) Range {
	r.local, r.localRank = three(sizes), len(sizes)
	return r
}

// Offset sets the global ID of the first work-item. It needs OpenCL 1.1.
func (r Range) Offset(ids ...int) Range {
	r.offset, r.offsetRank = three(ids), len(ids)
	return r
}

// After holds the launch back until some events are complete. Those that are nil are left out.
func (r Range) After(events ...*Event) Range {
	if r.after != nil {
		events = append(events[:len(events):len(events)], r.after...)
	}
	r.after = events
	return r
}

// check reports whether the range has any work-items.
func (r *Range) check() (bool, error) {
	if r.rank < 1 || r.rank > 3 || r.localRank != 0 && r.localRank != r.rank || r.offsetRank != 0 && r.offsetRank != r.rank {
		return false, fmt.Errorf("the grid has %d dimensions, its work-groups %d and its offset %d, but they need the same number, from 1 to 3: %w",
			r.rank, r.localRank, r.offsetRank, loader.CL_INVALID_WORK_DIMENSION)
	}
	some := true
	for i := range r.rank {
		if r.global[i]|r.offset[i] < 0 || r.localRank != 0 && r.local[i] <= 0 {
			return false, fmt.Errorf("dimension %d has %d work-items from %d, in groups of %d: %w", i, r.global[i], r.offset[i], r.local[i], loader.CL_INVALID_VALUE)
		}
		some = some && r.global[i] > 0
	}
	return some, nil
}
