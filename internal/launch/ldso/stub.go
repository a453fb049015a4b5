//go:build linux

package ldso

import (
	"debug/elf"
	"encoding/binary"
	"strings"
)

// Stub describes a shared library that has no code. Opening it makes the dynamic linker load other libraries,
// under the same rules as for a program with these dependencies and search paths.
type Stub struct {
	Needed         []string
	RPath, RunPath []string
	// Undefined, unless it is "", is a symbol that the stub requires and that nothing defines. dlopen then always fails,
	// but only after it has found and linked the needed libraries, and before it runs any constructor.
	Undefined string
}

// stubFile is the start of a stub's file, in which every offset equals its address.
// The dynamic section and the string table follow it.
type stubFile struct {
	Header     elf.Header64
	Segments   [3]elf.Prog64
	Symbols    [2]elf.Sym64
	Relocation elf.Rela64
	Target     uint64    // what the relocation would fill in
	Hash       [6]uint32 // one empty bucket
}

// Bytes returns the stub as an ELF file for this architecture.
func (s Stub) Bytes() []byte {
	const (
		headerSize, segmentSize, relocationSize, entrySize = 64, 56, 24, 16

		symbolsAt    = headerSize + 3*segmentSize
		relocationAt = symbolsAt + 2*elf.Sym64Size
		targetAt     = relocationAt + relocationSize
		hashAt       = targetAt + 8
		dynamicAt    = hashAt + 6*4
	)
	var dynamic []elf.Dyn64
	add := func(tag elf.DynTag, value int) {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(tag), Val: uint64(value)})
	}
	names := "\x00" + s.Undefined + "\x00"
	addName := func(tag elf.DynTag, name string) {
		if name != "" {
			add(tag, len(names))
			names += name + "\x00"
		}
	}
	for _, name := range s.Needed {
		addName(elf.DT_NEEDED, name)
	}
	addName(elf.DT_RPATH, strings.Join(s.RPath, ":"))
	addName(elf.DT_RUNPATH, strings.Join(s.RunPath, ":"))
	if s.Undefined != "" {
		add(elf.DT_RELA, relocationAt)
		add(elf.DT_RELASZ, relocationSize)
		add(elf.DT_RELAENT, relocationSize)
	}
	add(elf.DT_HASH, hashAt)
	add(elf.DT_SYMTAB, symbolsAt)
	add(elf.DT_SYMENT, elf.Sym64Size)
	add(elf.DT_STRSZ, len(names))
	dynamicSize := (len(dynamic) + 2) * entrySize // with the next two entries
	add(elf.DT_STRTAB, dynamicAt+dynamicSize)
	add(elf.DT_NULL, 0)

	segment := func(kind elf.ProgType, at, size int, alignment uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(kind), Flags: uint32(elf.PF_R | elf.PF_W), Off: uint64(at), Vaddr: uint64(at), Filesz: uint64(size), Memsz: uint64(size), Align: alignment}
	}
	absolute := uint32(elf.R_X86_64_64)
	if Native.Machine == elf.EM_AARCH64 {
		absolute = uint32(elf.R_AARCH64_ABS64)
	}
	file := stubFile{
		Header: elf.Header64{
			Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_DYN), Machine: uint16(Native.Machine), Version: uint32(elf.EV_CURRENT),
			Ehsize: headerSize, Phoff: headerSize, Phentsize: segmentSize, Phnum: 3,
		},
		Segments: [...]elf.Prog64{
			segment(elf.PT_LOAD, 0, dynamicAt+dynamicSize+len(names), 64<<10),
			segment(elf.PT_DYNAMIC, dynamicAt, dynamicSize, 8),
			segment(elf.PT_GNU_STACK, 0, 0, 16), // without it, glibc would make the stack executable
		},
		Symbols:    [...]elf.Sym64{1: {Name: 1, Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_OBJECT)}},
		Relocation: elf.Rela64{Off: targetAt, Info: elf.R_INFO(1, absolute)},
		Hash:       [6]uint32{1, 2},
	}
	data, _ := binary.Append(nil, binary.LittleEndian, file) // values of fixed size cannot fail
	data, _ = binary.Append(data, binary.LittleEndian, dynamic)
	return append(data, names...)
}
