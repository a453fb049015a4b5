//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// module tells a library from another one that is loaded at the same address after dlclose.
// Nothing announces that, so each call from a library compares a few of its bytes.
// The zero value stands for code that is not checked: the program itself, and code that is in no ELF file.
type module struct {
	header  uintptr // the address of its ELF header
	buildID uintptr // the address of its build ID, or of its header if it has none
	stamp   uint64  // see readStamp
}

// elfHeader and programHeader have the layouts of Elf64_Ehdr and Elf64_Phdr.
type (
	elfHeader struct {
		magic              [4]byte
		_                  [28]byte
		programs, sections uintptr // offsets of the two tables
		_                  [8]byte
		numPrograms        uint16
	}
	programHeader struct {
		kind, _                        uint32
		offset, address, _, size, _, _ uintptr
	}
)

// identify returns the module that a mapping is part of.
func (t *thread) identify(m *mapping) module {
	const programHeaders = 3 // AT_PHDR
	isProgram := callC(Libc.GetAuxValue, programHeaders, 0, 0, 0, 0)-m.module < bare.PageSize
	if m.end == 0 || isProgram || !t.isLoaded(m.module) || string(api.Pointer[elfHeader](m.module).magic[:]) != "\x7fELF" {
		return module{}
	}
	found := module{header: m.module, buildID: findBuildID(m.module)}
	found.stamp = found.readStamp()
	return found
}

// segmentsOf returns none unless they are all described in the module's first page.
func segmentsOf(header uintptr) []programHeader {
	h := api.Pointer[elfHeader](header)
	if string(h.magic[:]) != "\x7fELF" || h.programs > bare.PageSize || h.programs+uintptr(h.numPrograms)*unsafe.Sizeof(programHeader{}) > bare.PageSize {
		return nil
	}
	return unsafe.Slice(api.Pointer[programHeader](header+h.programs), h.numPrograms)
}

// unwindIndex returns the address of the .eh_frame_hdr of the module that holds an address in the mapping, or 0.
func (m *mapping) unwindIndex(address uintptr) uintptr {
	const loadSegment, indexSegment = 1, 0x6474e550
	if bare.Reach(m.module, 8, false) < 8 {
		return 0
	}
	offset, index, shift, isLoaded := address-m.start+m.offset, uintptr(0), uintptr(0), false
	for _, segment := range segmentsOf(m.module) {
		if segment.kind == indexSegment {
			index = segment.address
		} else if segment.kind == loadSegment && offset-1-segment.offset < segment.size {
			shift, isLoaded = address-(offset-segment.offset+segment.address), true
		}
	}
	if index == 0 || !isLoaded {
		return 0
	}
	return index + shift
}

// findBuildID searches the notes in a module's first page, which is where linkers put the build ID.
func findBuildID(header uintptr) uintptr {
	const noteSegment, buildIDNote, beforeID = 4, 3, 16
	for _, segment := range segmentsOf(header) {
		end := min(segment.offset+segment.size, bare.PageSize)
		for at := segment.offset; segment.kind == noteSegment && at+beforeID+8 <= end; {
			note := api.Pointer[struct{ nameSize, size, kind uint32 }](header + at)
			if note.kind == buildIDNote {
				return header + at + beforeID
			}
			at += 12 + (uintptr(note.nameSize)+3)&^3 + (uintptr(note.size)+3)&^3
		}
	}
	return header
}

// readStamp mixes the build ID with the offset of the section table, which follows the file's size.
func (m *module) readStamp() uint64 {
	return (*api.Pointer[uint64](m.buildID) ^ uint64(api.Pointer[elfHeader](m.header).sections)) * 0x9E3779B97F4A7C15
}

func (m *module) isPermanent() bool { return m.header == 0 }

func (m *module) stillLoaded(t *thread) bool {
	return m.isPermanent() || t.isLoaded(m.header) && m.readStamp() == m.stamp
}

// isLoaded reports whether a module's first page can be read. From glibc 2.35 that takes no lock and no system call.
func (t *thread) isLoaded(header uintptr) bool {
	if Libc.FindObject == 0 {
		return bare.Reach(header, 8, false) == 8
	}
	const mapStart = 1 // the index of dlfo_map_start
	return int32(callC(Libc.FindObject, header, uintptr(unsafe.Pointer(&t.foundObject)), 0, 0, 0)) == 0 && t.foundObject[mapStart] == header
}
