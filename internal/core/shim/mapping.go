//go:build linux

package shim

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// mapping is a range of the process's memory. The kernel is asked for it, because
// the dynamic linker's answers need a lock that the caller of a callback may be holding.
type mapping struct {
	start, end, offset uintptr
	module             uintptr // where the library or program that the range is part of begins
	protection         uintptr
	length             int
	path               [unix.PathMax]byte // ends with NUL
	lines              record.Lines
}

func (m *mapping) holds(address uintptr) bool { return address >= m.start && address < m.end }

func (m *mapping) name() []byte { return m.path[:m.length] }

// find makes m the mapping that holds an address, and reports whether there is one.
func (m *mapping) find(address uintptr) (found bool) {
	m.lines.Open(unsafe.StringData("/proc/self/maps\x00"))
	for line, more := m.lines.Next('\n'); more && !found; line, more = m.lines.Next('\n') {
		start, rest := record.Number(line, 16)
		end, rest := record.Number(rest, 16)
		m.start, m.end = uintptr(start), uintptr(end)
		if m.parse(rest); m.offset == 0 {
			m.module = m.start
		}
		found = m.holds(address)
	}
	if m.lines.Close(); !found {
		m.end = 0
	}
	return found
}

func (m *mapping) parse(text []byte) {
	permissions, text := record.Word(text)
	offset, text := record.Number(text, 16)
	_, text = record.Word(text) // the device
	_, text = record.Word(text) // the inode
	m.offset, m.protection = uintptr(offset), 0
	for i, c := range permissions[:min(len(permissions), 3)] {
		if c != '-' {
			m.protection |= 1 << i // PROT_READ, PROT_WRITE, PROT_EXEC
		}
	}
	m.length = copy(m.path[:len(m.path)-1], text)
	m.path[m.length] = 0
}
