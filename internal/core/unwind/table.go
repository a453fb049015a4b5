package unwind

import (
	"runtime"

	"github.com/cleat-cl/cleat/internal/api"
)

// reader goes through one entry of .eh_frame. Past its end it reads zeros.
type reader struct{ at, end uintptr }

func entryAt(address uintptr) reader {
	r := reader{address, address + 4}
	r.end += r.fixed(4)
	return r
}

func (r *reader) fixed(size uintptr) (n uintptr) {
	for i := uintptr(0); i < size && r.at < r.end; i, r.at = i+1, r.at+1 {
		n |= uintptr(*api.Pointer[byte](r.at)) << (8 * i)
	}
	return n
}

// varint reads a number in LEB128, and also returns how many bits that had.
func (r *reader) varint() (n uintptr, bits uint) {
	for more := true; more; bits += 7 {
		b := r.fixed(1)
		n, more = n|(b&0x7f)<<bits, b >= 0x80
	}
	return n, bits
}

func (r *reader) unsigned() uintptr {
	n, _ := r.varint()
	return n
}

func (r *reader) signed() int32 {
	n, bits := r.varint()
	return int32(int64(n) << (64 - min(bits, 64)) >> (64 - min(bits, 64)))
}

// block returns a reader for bytes that follow their length.
func (r *reader) block() reader {
	size := r.unsigned()
	start := r.at
	r.at += min(size, r.end-start)
	return reader{start, r.at}
}

// machine runs the instructions that describe how a function's frame changes along its code.
type machine struct {
	Rule
	initial        Rule // after the instructions that the module's functions share
	remembered     [8]Rule
	depth          int
	location, call uintptr
	codeUnit       uintptr
	dataUnit       int32
	returnRegister uintptr
}

// readEntry takes the entry of the function that begins at start.
func readEntry(entry, start, call uintptr) Rule {
	own := entryAt(entry)
	shared := entryAt(entry + 4 - own.fixed(4))
	if entry+8+uintptr(int32(own.fixed(4))) != start || call-start >= own.fixed(4) {
		return Rule{}
	}
	shared.fixed(4 + 1) // its mark and its version
	if shared.fixed(1) != 'z' {
		return Rule{}
	}
	for shared.fixed(1) != 0 { // the other letters announce what only exceptions need
	}
	m := machine{location: start, call: call, codeUnit: shared.unsigned(), dataUnit: shared.signed(), returnRegister: shared.fixed(1)}
	shared.block()
	own.block()
	isKnown := m.run(&shared)
	if m.initial = m.Rule; !isKnown || !m.run(&own) {
		return Rule{}
	}
	return m.Rule
}

// The instructions, under DWARF's names without DW_CFA_. The first three have an operand in their low six bits.
const (
	advanceLoc, offset, restore = 1 << 6, 2 << 6, 3 << 6

	nop, advanceLoc1, advanceLoc2, advanceLoc4, offsetExtended, restoreExtended = 0, 2, 3, 4, 5, 6
	undefined, sameValue, register, rememberState, restoreState                 = 7, 8, 9, 10, 11
	defCFA, defCFARegister, defCFAOffset, defCFAExpression, expression          = 12, 13, 14, 15, 16
	offsetExtendedSF, negateRAState, argsSize                                   = 17, 0x2d, 0x2e
)

// run reports false at an instruction that it does not know.
func (m *machine) run(r *reader) bool {
	for r.at < r.end && m.location <= m.call {
		instruction, operand := r.fixed(1), uintptr(0)
		if instruction >= advanceLoc {
			instruction, operand = instruction&^63, instruction&63
		} else if instruction >= offsetExtended && instruction <= register || instruction == expression || instruction == offsetExtendedSF {
			operand = r.unsigned()
		}
		switch instruction {
		case nop, negateRAState:
		case argsSize:
			r.unsigned()
		case advanceLoc:
			m.location += operand * m.codeUnit
		case advanceLoc1, advanceLoc2, advanceLoc4:
			m.location += r.fixed(1<<(instruction-advanceLoc1)) * m.codeUnit
		case offset, offsetExtended:
			m.save(operand, place{frameBase, int32(r.unsigned()) * m.dataUnit})
		case offsetExtendedSF:
			m.save(operand, place{frameBase, r.signed() * m.dataUnit})
		case expression:
			m.save(operand, evaluate(r.block()))
		case register:
			r.unsigned()
			fallthrough
		case undefined, sameValue:
			m.save(operand, place{})
		case restore, restoreExtended:
			if m.save(operand, m.initial.saved); operand == m.returnRegister {
				m.returnOffset = m.initial.returnOffset
			}
		case rememberState:
			m.remembered[m.depth&7], m.depth = m.Rule, m.depth+1
		case restoreState:
			m.Rule, m.depth = m.remembered[(m.depth-1)&7], m.depth-1
		case defCFA:
			m.base = place{originOf(r.unsigned()), int32(r.unsigned())}
		case defCFARegister:
			m.base.from = originOf(r.unsigned())
		case defCFAOffset:
			m.base.offset = int32(r.unsigned())
		case defCFAExpression:
			m.base = evaluate(r.block())
		default:
			return false
		}
	}
	return true
}

func (m *machine) save(number uintptr, at place) {
	switch {
	case originOf(number) == framePointer:
		m.saved = at
	case number == m.returnRegister && at.from == frameBase:
		m.returnOffset = at.offset
	case number == m.returnRegister:
		m.returnOffset = 0
	}
}

// originOf takes DWARF's number of a register.
func originOf(number uintptr) origin {
	frame, stack := uintptr(6), uintptr(7)
	if runtime.GOARCH == "arm64" {
		frame, stack = 29, 31
	}
	switch number {
	case frame:
		return framePointer
	case stack:
		return stackPointer
	}
	return nowhere
}

// evaluate knows the two expressions that compilers write: an offset from the frame pointer, and the word there.
func evaluate(r reader) place {
	const firstRegister, dereference = 0x70, 6
	p := place{originOf(r.fixed(1) - firstRegister), r.signed()}
	switch {
	case p.from != framePointer:
	case r.at == r.end:
		return p
	case r.fixed(1) == dereference && r.at == r.end:
		return place{storedNearFramePointer, p.offset}
	}
	return place{}
}
