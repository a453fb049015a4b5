package record

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Lines reads a file of any length. Lines that are longer than a path lose their middle.
// It takes 6 KiB, which is too much for the stack of a foreign thread.
type Lines struct {
	fd         uintptr
	buffer     [6 << 10]byte
	start, end int
}

// Open opens a file, whose path ends with NUL. One that cannot be opened has no lines.
func (l *Lines) Open(path *byte) {
	l.fd, _ = openAside(path, unix.O_RDONLY)
	l.start, l.end = 0, 0
}

// Next returns the bytes before the next separator.
func (l *Lines) Next(separator byte) ([]byte, bool) {
	for at := l.start; ; at++ {
		if at == l.end {
			at = min(copy(l.buffer[:], l.buffer[l.start:l.end]), len(l.buffer)*3/4)
			n, _, errno := syscall.RawSyscall6(unix.SYS_READ, l.fd, uintptr(unsafe.Pointer(&l.buffer[at])), uintptr(len(l.buffer)-at), 0, 0, 0)
			if errno != 0 || n == 0 {
				return nil, false
			}
			l.start, l.end = 0, at+int(n)
		}
		if l.buffer[at] == separator {
			line := l.buffer[l.start:at]
			l.start = at + 1
			return line, true
		}
	}
}

// Close closes the file.
func (l *Lines) Close() { closeFile(l.fd) }
