package cl

import (
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/loader"
)

// TransferOption changes a write, a read, a copy, a fill or a map.
// Its numbers count elements, or pixels if either side is an image.
type TransferOption struct {
	kind    optionKind
	numbers []int
	events  []*Event
	nested  []TransferOption
}

type optionKind uint8

const (
	offsetOption optionKind = iota + 1
	extentOption
	pitchOption
	otherOption
	afterOption
	stageOption
	plainOption
)

// Offset gives the first element to use: its x, and in a rectangle or an image also its y and z.
func Offset(coordinates ...int) TransferOption {
	return TransferOption{kind: offsetOption, numbers: coordinates}
}

// Extent says how much to move: a length, or the sides of a rectangle or a box.
func Extent(sides ...int) TransferOption { return TransferOption{kind: extentOption, numbers: sides} }

// Pitch gives the distance from row to row, and from plane to plane, in a buffer. Without it there are no gaps.
// Rectangles with gaps need OpenCL 1.1.
func Pitch(distances ...int) TransferOption {
	return TransferOption{kind: pitchOption, numbers: distances}
}

// Other applies Offset and Pitch to the other side: the slice, or the source of a copy.
func Other(options ...TransferOption) TransferOption {
	return TransferOption{kind: otherOption, nested: options}
}

// After holds a command back until the given events are complete. It ignores nil events.
func After(events ...*Event) TransferOption { return TransferOption{kind: afterOption, events: events} }

// Staged forces or forbids staging, in which many cores copy the data of a write or a read through chunks of pinned memory.
// Without the option, large transfers between ordinary memory and a discrete GPU are staged.
// An asynchronous one is staged only if nothing is ahead of it, and is then complete when the call returns.
func Staged(on bool) TransferOption {
	if on {
		return TransferOption{kind: stageOption}
	}
	return TransferOption{kind: plainOption}
}

// side is one end of a transfer.
type side struct {
	memory *memory // nil for a slice
	bytes  []byte
	origin [3]int
	pitch  [2]int
}

func hostSide[T any](slice []T) side {
	return side{bytes: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(slice))), uintptr(len(slice))*unsafe.Sizeof(slice[0]))}
}

func (s *side) isImage() bool { return s.memory != nil && s.memory.image != 0 }

// length returns the number of whole units in a buffer or a slice.
func (s *side) length(unit int) int {
	if s.memory == nil {
		return len(s.bytes) / unit
	}
	return s.memory.size[0] * s.memory.unit / unit
}

// start returns the index of the first unit in a buffer or a slice.
func (s *side) start() int { return s.origin[0] + s.origin[1]*s.pitch[0] + s.origin[2]*s.pitch[1] }

// packed reports whether an extent has no gaps between its rows and planes on this side.
func (s *side) packed(extent [3]int) bool {
	return (extent[1] == 1 || s.pitch[0] == extent[0]) && (extent[2] == 1 || s.pitch[1] == extent[0]*extent[1])
}

// region is what a transfer moves. It counts in units, which are elements, or pixels if either side is an image.
type region struct {
	this, other side // the object whose method was called; and the slice, or the source of a copy
	extent      [3]int
	unit        int  // in bytes
	explicit    bool // the extent was given
	after       []*Event
	staging     optionKind
}

func (r *region) apply(s *side, options []TransferOption) error {
	for i := range options {
		var into []int
		switch o := &options[i]; o.kind {
		case offsetOption:
			into = s.origin[:]
		case pitchOption:
			into = s.pitch[:]
		case extentOption:
			r.extent, r.explicit = [3]int{0, 1, 1}, true
			into = r.extent[:]
		case afterOption:
			r.after = append(r.after, o.events...)
		case stageOption, plainOption:
			r.staging = o.kind
		case otherOption:
			if err := r.apply(&r.other, o.nested); err != nil {
				return err
			}
		}
		if copy(into, options[i].numbers) < len(options[i].numbers) {
			return fmt.Errorf("cl: %v has too many dimensions: %w", append([]int(nil), options[i].numbers...), loader.CL_INVALID_VALUE)
		}
	}
	return nil
}

// resolve applies the options, fills in the defaults, and checks that the region lies within both sides.
func (r *region) resolve(options []TransferOption, hasOther bool) error {
	if err := r.apply(&r.this, options); err != nil {
		return err
	}
	// The leader is the side that gives the default extent: an image if there is one, and otherwise the slice or the source.
	leader := &r.this
	if r.unit = r.this.memory.unit; r.other.isImage() || hasOther && !r.this.isImage() {
		leader = &r.other
	}
	if leader.isImage() {
		r.unit = leader.memory.unit
	}
	if !r.explicit {
		r.extent = [3]int{leader.length(r.unit) - leader.origin[0], 1, 1}
		for i := 0; leader.isImage() && i < 3; i++ {
			r.extent[i] = leader.memory.size[i] - leader.origin[i]
		}
	}
	if err := r.fit(&r.this); err != nil || !hasOther {
		return err
	}
	return r.fit(&r.other)
}

func (r *region) empty() bool { return r.extent[0] == 0 || r.extent[1] == 0 || r.extent[2] == 0 }

func (r *region) bytes() int { return r.extent[0] * r.extent[1] * r.extent[2] * r.unit }

// fit checks that the region lies within one side, and fills in that side's pitches.
func (r *region) fit(s *side) error {
	e, o := r.extent, s.origin
	if min(e[0], e[1], e[2], o[0], o[1], o[2], s.pitch[0], s.pitch[1]) < 0 {
		return r.misfit(s)
	}
	if s.isImage() {
		if size := s.memory.size; s.memory.unit != r.unit || o[0] > size[0]-e[0] || o[1] > size[1]-e[1] || o[2] > size[2]-e[2] {
			return r.misfit(s)
		}
		return nil
	}
	// Floats cannot overflow, and are exact for any size that memory has.
	f := func(n int) float64 { return float64(n) }
	row := max(f(s.pitch[0]), f(e[0]), 1)
	plane := max(f(s.pitch[1]), row*f(e[1]))
	end := f(o[0]) + f(e[0]) + (f(o[1])+f(e[1])-1)*row + (f(o[2])+f(e[2])-1)*plane
	if end > f(s.length(r.unit)) || max(row, plane) > 1<<52 {
		return r.misfit(s)
	}
	if s.pitch[0] != 0 && s.pitch[0] < e[0] || s.pitch[1] != 0 && (f(s.pitch[1]) < plane || s.pitch[1]%int(row) != 0) {
		return fmt.Errorf("cl: the pitches %v do not suit an extent of %v: rows cannot overlap, and a plane is whole rows: %w", s.pitch, e, loader.CL_INVALID_VALUE)
	}
	s.pitch = [2]int{int(row), int(plane)}
	return nil
}

func (r *region) misfit(s *side) error {
	rank, units, place := 1, "elements", fmt.Sprintf("a slice of %d", s.length(r.unit))
	for i := range 3 {
		if r.extent[i] != 1 || s.origin[i] != 0 {
			rank = i + 1
		}
	}
	if r.this.isImage() || r.other.isImage() {
		units = fmt.Sprintf("pixels of %d bytes", r.unit)
	}
	if s.isImage() {
		place = fmt.Sprintf("an image of %v, with pixels of %d bytes", s.memory.size, s.memory.unit)
	} else if s.memory != nil {
		place = fmt.Sprintf("a buffer of %d", s.length(r.unit))
	}
	extent, origin := r.extent, s.origin
	return fmt.Errorf("cl: %v %s at offset %v do not fit in %s: %w", extent[:rank], units, origin[:rank], place, loader.CL_INVALID_VALUE)
}
