// Package unwind finds the caller of a frame on a C stack, from the tables that compilers write for exceptions.
// The system's unwinder would have to be loaded into the program, takes locks, and works out each frame anew for every stack.
//
// It is freestanding: see package freestanding.
package unwind

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// Rule says how to leave the frame of one return address. The zero value ends the stack.
// A frame's base is the stack pointer that its caller had. DWARF calls it the canonical frame address.
type Rule struct {
	base, saved  place // where the base is, and where the caller's frame pointer is kept
	returnOffset int32 // from the base
}

// place is an offset from something.
type place struct {
	from   origin
	offset int32
}

type origin uint8

const (
	nowhere origin = iota
	stackPointer
	framePointer
	frameBase
	storedNearFramePointer // the word at the offset holds the value: gcc does that where it aligns a frame
)

// Frame is a function that has called another.
type Frame struct{ Return, Stack, FramePointer uintptr }

// Walker steps through the stacks of one thread. It reads only memory that the kernel has said can be read.
type Walker struct{ low, high uintptr }

// maxFrameBytes is more than any frame takes.
const maxFrameBytes = 64 << 20

// Step makes a frame its caller. It reports false at the end of the stack.
func (w *Walker) Step(f *Frame, r *Rule) bool {
	if f.Stack < w.low || f.Stack > w.high {
		w.low, w.high = f.Stack&^(bare.PageSize-1), f.Stack&^(bare.PageSize-1)
	}
	base := f.FramePointer + uintptr(r.base.offset)
	switch r.base.from {
	case stackPointer:
		base = f.Stack + uintptr(r.base.offset)
	case storedNearFramePointer:
		base = w.word(f, base)
	}
	if r.base.from == nowhere || r.returnOffset == 0 || base <= f.Stack {
		return false
	}
	switch r.saved.from {
	case frameBase:
		f.FramePointer = w.word(f, base+uintptr(r.saved.offset))
	case framePointer:
		f.FramePointer = w.word(f, f.FramePointer+uintptr(r.saved.offset))
	}
	const addressBits = 48 // arm64 may sign a return address in the bits above
	f.Return, f.Stack = w.word(f, base+uintptr(r.returnOffset))&(1<<addressBits-1), base
	return f.Return != 0
}

// word returns a word of a frame, or 0.
func (w *Walker) word(f *Frame, address uintptr) uintptr {
	if address-f.Stack > maxFrameBytes || address%8 != 0 {
		return 0
	}
	if address >= w.high {
		w.high += bare.Reach(w.high, address&^(bare.PageSize-1)+bare.PageSize-w.high, false)
	}
	if address >= w.high {
		return 0
	}
	return api.Word(address, 0)
}

// Find returns the rule for a return address, given the address of its module's .eh_frame_hdr.
func Find(index, address uintptr) Rule {
	const sortedTable = "\x01\x1b\x03\x3b" // the version and the encodings that all linkers write
	if bare.Reach(index, 12, false) < 12 || string(api.Pointer[[4]byte](index)[:]) != sortedTable {
		return Rule{}
	}
	call := address - 1
	table := unsafe.Slice(api.Pointer[struct{ start, entry int32 }](index+12), *api.Pointer[uint32](index + 8))
	low, high := 0, len(table)
	for low < high {
		if middle := (low + high) / 2; index+uintptr(table[middle].start) <= call {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == 0 {
		return Rule{}
	}
	return readEntry(index+uintptr(table[low-1].entry), index+uintptr(table[low-1].start), call)
}
