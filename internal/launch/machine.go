//go:build linux

package launch

import (
	"debug/elf"
	"encoding/binary"
)

var le = binary.LittleEndian

// machine is what the library's writer needs to know about an architecture.
type machine struct {
	id               elf.Machine
	relative, global uint32 // relocations
	trap             []byte
	// stub appends code that passes an index to an entry, which lies a distance from its start.
	stub func(code []byte, index uint32, distance int64) []byte

	// The rest is for unwinding, with DWARF's numbers for registers.
	framePointer, returnAddress byte
	atCall                      []byte // the rules at a function's first instruction
	entry                       []byte // how the prologue of shim.Entry changes them
}

var machines = map[string]machine{
	"amd64": {
		id: elf.EM_X86_64, relative: uint32(elf.R_X86_64_RELATIVE), global: uint32(elf.R_X86_64_GLOB_DAT), trap: []byte{0xcc},
		stub: func(code []byte, index uint32, distance int64) []byte {
			code = le.AppendUint32(append(code, 0x41, 0xbb), index)         // MOVL $index, R11
			return le.AppendUint32(append(code, 0xe9), uint32(distance-11)) // JMP
		},
		framePointer: 6, returnAddress: 16,
		atCall: []byte{defineFrame, 7, 8, savedAt | 16, 1},
		entry: []byte{
			advance | 1, defineFrame, 7, 16, savedAt | 6, 2,
			advance | 3, defineFrame, 6, 16,
			advance | 9, savedAt | 3, 3, savedAt | 12, 4, savedAt | 13, 5, savedAt | 14, 6, savedAt | 15, 7,
		},
	},
	"arm64": {
		id: elf.EM_AARCH64, relative: uint32(elf.R_AARCH64_RELATIVE), global: uint32(elf.R_AARCH64_GLOB_DAT), trap: []byte{0, 0, 0x20, 0xd4},
		stub: func(code []byte, index uint32, distance int64) []byte {
			code = le.AppendUint32(code, 0x52800011|index<<5)                        // MOVW $index, R17
			return le.AppendUint32(code, 0x14000000|uint32(distance-4)>>2&0x3ffffff) // B
		},
		framePointer: 29, returnAddress: 30,
		atCall: []byte{defineFrame, 31, 0},
		entry: []byte{
			advance | 4, defineFrame, 31, 0xa0, 1,
			advance | 28, defineFrame, 29, 16, savedAt | 30, 1, savedAt | 29, 2, savedAt | 20, 3, savedAt | 19, 4, savedAt | 22, 5, savedAt | 21, 6,
			savedAt | 24, 7, savedAt | 23, 8, savedAt | 26, 9, savedAt | 25, 10, savedAt | 28, 11, savedAt | 27, 12,
		},
	},
}
