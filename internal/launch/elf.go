//go:build linux

package launch

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/cleat-cl/cleat/internal/launch/freestanding"
)

// elfFile builds a shared library in which every offset equals its address.
type elfFile struct {
	bytes    []byte
	sections []elf.Section64
	segments []elf.Prog64
	names    stringTable
}

type stringTable []byte

func (t *stringTable) add(s string) uint32 {
	if *t == nil {
		*t = []byte{0}
	}
	at := len(*t)
	*t = append(append(*t, s...), 0)
	return uint32(at)
}

// encode lays out fixed-size values, which cannot fail.
func encode[T any](values ...T) []byte {
	data, _ := binary.Append(nil, le, values)
	return data
}

func (f *elfFile) align(multiple uint64) uint64 {
	f.bytes = append(f.bytes, make([]byte, -uint64(len(f.bytes))&(multiple-1))...)
	return uint64(len(f.bytes))
}

// add appends a section, and returns its index and its address.
func (f *elfFile) add(name string, kind elf.SectionType, flags elf.SectionFlag, data []byte, link uint16, info uint32) (uint16, uint64) {
	index, address := f.reserve(name, kind, flags, uint64(len(data)), link, info)
	copy(f.bytes[address:], data)
	return index, address
}

// reserve is add for zeros. It does not touch them, because page faults are most of the time that this takes.
func (f *elfFile) reserve(name string, kind elf.SectionType, flags elf.SectionFlag, size uint64, link uint16, info uint32) (uint16, uint64) {
	sizes := map[elf.SectionType]uint64{elf.SHT_DYNSYM: elf.Sym64Size, elf.SHT_SYMTAB: elf.Sym64Size, elf.SHT_RELA: 24, elf.SHT_DYNAMIC: 16, elf.SHT_GNU_VERSYM: 2}
	s := elf.Section64{Name: f.names.add(name), Type: uint32(kind), Flags: uint64(flags), Off: f.align(8), Size: size,
		Link: uint32(link), Info: info, Addralign: 8, Entsize: sizes[kind]}
	if flags&elf.SHF_ALLOC != 0 {
		s.Addr = s.Off
	}
	f.bytes, f.sections = slices.Grow(f.bytes, int(size))[:s.Off+size], append(f.sections, s)
	return uint16(len(f.sections)), s.Off
}

// segment covers the bytes from an address to the file's present end.
func (f *elfFile) segment(kind elf.ProgType, flags elf.ProgFlag, from uint64) {
	size, alignment := uint64(len(f.bytes))-from, uint64(8)
	if kind == elf.PT_LOAD {
		alignment = freestanding.PageSize
	}
	f.segments = append(f.segments, elf.Prog64{Type: uint32(kind), Flags: uint32(flags), Off: from, Vaddr: from, Paddr: from, Filesz: size, Memsz: size, Align: alignment})
}

// headerRoom holds the file's header and those of its segments.
const headerRoom = 1024

func (f *elfFile) finish(machine elf.Machine) []byte {
	const namesName = ".shstrtab"
	names := slices.Concat(f.names, []byte(namesName+"\x00"))
	namesIndex, _ := f.add(namesName, elf.SHT_STRTAB, 0, names, 0, 0)
	f.segments = append(f.segments, elf.Prog64{Type: uint32(elf.PT_GNU_STACK), Flags: uint32(elf.PF_R | elf.PF_W), Align: 16})
	header := elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_DYN), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT), Ehsize: 64,
		Phoff: 64, Phentsize: 56, Phnum: uint16(len(f.segments)),
		Shoff: f.align(8), Shentsize: 64, Shnum: uint16(1 + len(f.sections)), Shstrndx: namesIndex,
	}
	copy(f.bytes[:headerRoom], append(encode(header), encode(f.segments...)...))
	return append(append(f.bytes, encode(elf.Section64{})...), encode(f.sections...)...)
}

// gnuHash returns a table of one bucket. Its filter turns away nearly all of the
// lookups that pass through a preloaded library, and the rest are few.
func gnuHash(firstDefined int, names []string) []byte {
	const shift = 12
	var filter [64]uint64
	var chain []uint32
	for _, name := range names {
		h := uint32(5381)
		for _, c := range []byte(name) {
			h = h*33 + uint32(c)
		}
		filter[h/64%uint32(len(filter))] |= 1<<(h%64) | 1<<(h>>shift%64)
		chain = append(chain, h&^1)
	}
	chain[len(chain)-1] |= 1
	return slices.Concat(encode(1, uint32(firstDefined), uint32(len(filter)), shift), encode(filter), encode(uint32(firstDefined)), encode(chain...))
}

// versionDefinitions describes the library itself and then its nodes, each a child of the one before.
func versionDefinitions(strings *stringTable, names []string) (table []byte) {
	for i, name := range names {
		var hash uint32
		for _, c := range []byte(name) {
			hash = hash<<4 + uint32(c)
			hash = (hash ^ hash>>24&0xf0) &^ 0xf0000000
		}
		flags, auxiliary := uint16(0), []uint32{strings.add(name), 0}
		if i == 0 {
			flags = uint16(elf.VER_FLG_BASE)
		} else if i > 1 {
			auxiliary = []uint32{auxiliary[0], 8, strings.add(names[i-1]), 0}
		}
		next := uint32(20 + 4*len(auxiliary))
		if i == len(names)-1 {
			next = 0
		}
		table = slices.Concat(table, encode(1, flags, uint16(i+1), uint16(len(auxiliary)/2)), encode(hash, 20, next), encode(auxiliary...))
	}
	return table
}
