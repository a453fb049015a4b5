package record

import "syscall"

// This is what is the same on every system about files, mappings and locks.

const maxPath, maxHostName = 4096, 256

// facts describe an open file.
type facts struct {
	device, inode           uint64
	regular, empty, removed bool
}

// mapAlignment is a multiple of every page size, and what Windows demands.
const mapAlignment = 64 << 10

// mapFile returns the address of the byte at offset.
func mapFile(fd uintptr, offset uint64, size uintptr) (uintptr, syscall.Errno) {
	skip := offset % mapAlignment
	address, errno := mapPages(fd, offset-skip, uintptr(skip)+size)
	return address + uintptr(skip), errno
}

// pagesOf returns the start and the size of all that mapFile has mapped.
func pagesOf(address uintptr, offset uint64, size uintptr) (uintptr, uintptr) {
	skip := uintptr(offset) % mapAlignment
	return address - skip, skip + size
}

// lock names one byte of the file. Locks belong to the open file, and so end with the process.
type lock int64

const (
	setupLock     lock = iota // exclusive, while the file is begun, joined or replaced
	writerLock                // shared, by all who record or collect
	collectorLock             // exclusive
)

// idle is a word to sleep on that never changes.
var idle uint32
