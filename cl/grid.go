package cl

import (
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// Range describes the work-items of a launch, and holds its options. OpenCL calls it an NDRange. [Grid] makes one.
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

// Grid returns a range with a global size in one, two or three dimensions.
func Grid(sizes ...int) Range { return Range{global: three(sizes), rank: len(sizes)} }

// Local sets the local size, which is the size of a work-group. Without it, the driver chooses.
func (r Range) Local(sizes ...int) Range {
	r.local, r.localRank = three(sizes), len(sizes)
	return r
}

// RoundUp raises the global size to the next multiple of the local size, so it follows Local.
// The kernel must then ignore the work-items beyond its data.
func (r Range) RoundUp() Range {
	for i, side := range r.local {
		if side > 0 && r.global[i] > 0 {
			r.global[i] = (r.global[i]-1)/side*side + side
		}
	}
	return r
}

// Offset sets the global ID of the first work-item. It needs OpenCL 1.1.
func (r Range) Offset(ids ...int) Range {
	r.offset, r.offsetRank = three(ids), len(ids)
	return r
}

// After holds the launch back until the given events are complete. It ignores nil events.
func (r Range) After(events ...*Event) Range {
	if r.after != nil {
		events = append(events[:len(events):len(events)], r.after...)
	}
	r.after = events
	return r
}

// check returns an error for a range that no device would take. Otherwise it reports whether the range has any work-items.
func (r *Range) check() (bool, error) {
	if r.rank < 1 || r.rank > 3 || r.localRank != 0 && r.localRank != r.rank || r.offsetRank != 0 && r.offsetRank != r.rank {
		return false, fmt.Errorf("the global size has %d dimensions, the local size %d and the offset %d; give Grid 1 to 3 numbers, and Local and Offset as many or none: %w",
			r.rank, r.localRank, r.offsetRank, loader.CL_INVALID_WORK_DIMENSION)
	}
	hasWork := true
	for i := range r.rank {
		if r.global[i]|r.offset[i] < 0 || r.localRank != 0 && r.local[i] <= 0 {
			return false, r.errSize(i)
		}
		hasWork = hasWork && r.global[i] > 0
	}
	return hasWork, nil
}

// errSize explains a size or an offset that is too small in one dimension.
func (r *Range) errSize(i int) error {
	if r.global[i]|r.offset[i]|r.local[i] < 0 {
		return fmt.Errorf("dimension %d has %d work-items from %d, in groups of %d, but none of these can be negative: %w", i, r.global[i], r.offset[i], r.local[i], loader.CL_INVALID_VALUE)
	}
	local := new(r.local)
	defer ccall.Keep(unsafe.Pointer(local))
	const workDim, localWorkSize = 2, 5
	err := invoke.Explained(api.EnqueueNDRangeKernel, &api.Args{workDim: uintptr(r.rank), localWorkSize: uintptr(unsafe.Pointer(local))}, loader.CL_INVALID_WORK_GROUP_SIZE)
	err.Function, err.Status = api.Funcs[api.EnqueueNDRangeKernel].Name, loader.CL_INVALID_VALUE
	return err
}
