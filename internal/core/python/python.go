// Package python reads the frames of the calling thread from CPython 3.9 to 3.15.
//
// A binding may have given up the interpreter's lock before it calls OpenCL, and taking that could deadlock. So this package
// calls only functions that need no lock, and otherwise reads the interpreter's memory. A thread's frames do not change while it is in a call.
//
// It is freestanding: see package freestanding.
package python

import (
	"unicode/utf8"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// layout has the offsets of fields in one release, under the names that its headers give them.
type layout struct {
	cframe, currentFrame               uintptr // of a thread's state; the second is in the first, if the release has that
	previous, code, instruction, owner uintptr // of a frame
	// instructionBytes is the unit of a frame's instruction where that is an index. Otherwise it points into the code object's bytecode.
	instructionBytes, bytecode uintptr
	filename, name             uintptr // of a code object
	ascii, compact             uintptr // where the characters of a string begin
}

const firstMinor = 9

var layouts = [...]layout{
	{0, 24, 24, 32, 104, 0, 1, 0, 104, 112, 48, 72},
	{0, 24, 24, 32, 96, 0, 2, 0, 104, 112, 48, 72},
	{56, 8, 48, 32, 56, 68, 0, 184, 112, 128, 48, 72},
	{56, 0, 8, 0, 56, 70, 0, 192, 112, 128, 40, 56},
	{0, 72, 8, 0, 56, 70, 0, 200, 112, 128, 40, 56},
	{0, 72, 8, 0, 56, 74, 0, 208, 112, 128, 40, 56},
	{0, 72, 8, 0, 56, 74, 0, 208, 112, 128, 40, 56},
}

// The fields of every object, and of a string.
const typeField, lengthField, hashField, stateField = 8, 16, 24, 32

// Interpreter is the one of this process. The zero value stands for none.
type Interpreter struct {
	*layout
	threadState, lineOf, codeType uintptr
}

// Symbols are the addresses of what an interpreter exports under the names in SymbolNames.
type Symbols [len(SymbolNames)]uintptr

// SymbolNames are in the order of Symbols.
var SymbolNames = [...]string{"Py_GetVersion", "PyGILState_GetThisThreadState", "PyCode_Addr2Line", "PyCode_Type", "PyType_Type"}

// Recognize returns the zero Interpreter for a release that is not known, and for a build whose objects
// have a longer head, such as a free-threaded one.
func Recognize(ask *dispatch.Asker, s *Symbols) Interpreter {
	version, threadState, lineOf, codeType, typeType := s[0], s[1], s[2], s[3], s[4]
	if min(version, threadState, lineOf, codeType) == 0 || field(codeType, typeField) != typeType {
		return Interpreter{}
	}
	major, rest := record.Number(bare.CString(ask.Make(version), 16), 10)
	minor, _ := record.Number(rest, 10)
	if major != 3 || minor-firstMinor >= uint64(len(layouts)) {
		return Interpreter{}
	}
	return Interpreter{&layouts[minor-firstMinor], threadState, lineOf, codeType}
}

func field(object, offset uintptr) uintptr {
	if object == 0 {
		return 0
	}
	return api.Word(object+offset, 0)
}

// Frame is one of the interpreter's.
type Frame struct {
	address uintptr
	// Code is 0 for a frame that only marks where C has called Python.
	Code        uintptr
	instruction int32 // in bytes
	// IsOutermost is set for the last of the frames that one native call of the interpreter runs.
	IsOutermost bool
}

// Innermost returns the calling thread's newest frame, and whether it has any.
func (p *Interpreter) Innermost(ask *dispatch.Asker) (Frame, bool) {
	if p.layout == nil {
		return Frame{}, false
	}
	state := ask.Make(p.threadState)
	if p.cframe != 0 {
		state = field(state, p.cframe)
	}
	return p.frameAt(field(state, p.currentFrame))
}

// Caller returns the frame before another, and whether there is one.
func (p *Interpreter) Caller(f Frame) (Frame, bool) { return p.frameAt(field(f.address, p.previous)) }

func (p *Interpreter) frameAt(address uintptr) (f Frame, found bool) {
	const ownedByC, tagBits = 3, 3
	if f.address = address; address == 0 {
		return f, false
	}
	switch flag := *api.Pointer[byte](address + p.owner); {
	case p.owner == 0:
		f.IsOutermost = true
	case p.code != 0: // 3.11 has is_entry in the place of a marking frame
		f.IsOutermost = flag != 0
	case flag >= ownedByC:
		return Frame{address: address, IsOutermost: true}, true
	}
	if code := field(address, p.code) &^ tagBits; field(code, typeField) == p.codeType {
		f.Code = code
	}
	if f.instruction = *api.Pointer[int32](address + p.instruction) * int32(p.instructionBytes); p.bytecode != 0 {
		f.instruction = int32(field(address, p.instruction) - f.Code - p.bytecode)
	}
	return f, true
}

// Identity returns a number for a frame's place in its code. It covers the code's names, since other code may take its address later.
func (p *Interpreter) Identity(f Frame) (sum uint64) {
	filename, name := field(f.Code, p.filename), field(f.Code, p.name)
	for _, word := range [...]uintptr{f.Code, uintptr(f.instruction), filename, field(filename, lengthField), name, field(name, hashField)} {
		sum = record.Absorb(sum, uint64(word))
	}
	return sum
}

// Line returns a frame's line in its file.
func (p *Interpreter) Line(ask *dispatch.Asker, f Frame) uint64 {
	return uint64(max(int32(ask.Make(p.lineOf, f.Code, uintptr(f.instruction))), 0))
}

// File writes the path of a frame's source into some room, and returns that part of it.
func (p *Interpreter) File(f Frame, room []byte) []byte {
	return p.encode(field(f.Code, p.filename), room)
}

// Function is File for the name of the function.
func (p *Interpreter) Function(f Frame, room []byte) []byte {
	return p.encode(field(f.Code, p.name), room)
}

// encode turns as much of a string as fits into UTF-8.
func (p *Interpreter) encode(text uintptr, room []byte) []byte {
	const isCompact, isASCII = 0x20, 0x40
	state, used := field(text, stateField), 0
	width, start := state>>2&7, text+p.compact
	if state&isASCII != 0 {
		start = text + p.ascii
	}
	for i := uintptr(0); state&isCompact != 0 && i < field(text, lengthField) && used+utf8.UTFMax <= len(room); i++ {
		var character rune
		for b := range width {
			character |= rune(*api.Pointer[byte](start + i*width + b)) << (8 * b)
		}
		used += utf8.EncodeRune(room[used:], character)
	}
	return room[:used]
}
