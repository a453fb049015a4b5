package record

import (
	"syscall"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// This file deals with a trace that someone cuts or overwrites while it is recorded.
// Writers then add nothing more to it, and only count the calls that they lose.

// errCut and errClosed stand for troubles that have no errno of their own.
const errCut, errClosed = syscall.ESTALE, syscall.EBADF

// CauseOf returns the cause of a loss, given the error of a method of File.
func CauseOf(errno syscall.Errno) Cause {
	switch errno {
	case diskFull, syscall.EDQUOT:
		return DiskFull
	case syscall.EFBIG:
		return FileSizeLimit
	case syscall.ENOMEM, syscall.EAGAIN: // mmap gives the second at the limit on locked memory
		return NoMemory
	case syscall.EMFILE, syscall.ENFILE:
		return NoDescriptor
	case errCut:
		return FileCut
	case errClosed:
		return FileClosed
	}
	return WriteFailed
}

// SameTrace reports whether two headers are those of one recording.
func (h *Header) SameTrace(other *Header) bool {
	const fixed = unsafe.Offsetof(h.End)
	return bare.String(Bytes(h)[:fixed]) == bare.String(Bytes(other)[:fixed])
}

// headerIntact reports whether the mapped header is still the one that was opened, and nobody has found the file cut.
func (f *File) headerIntact() bool {
	return !f.cut.Load() && f.Header.SameTrace(&f.original.Header) && f.Header.State.Load() != WasCut
}

// IsCut reports whether the file has been cut or overwritten.
func (f *File) IsCut() bool {
	_, errno := f.writable()
	return errno == errCut
}

// writable returns a descriptor for the file, unless it has been cut or overwritten.
func (f *File) writable() (uintptr, syscall.Errno) {
	f.renewGuard()
	written := f.Header.Written.Load() // before the size, since other writers raise it after they have written
	fd, size, errno := f.descriptor()
	if errno != 0 || size >= written && f.headerIntact() {
		return fd, errno
	}
	if !f.cut.Swap(true) {
		f.restoreFront(fd)
	}
	return 0, errCut
}

// restoreFront repairs the header and the counters of a cut file, so that lost calls can be counted there. If the file now holds
// something else, it detaches the mapping instead, so that counting changes nothing there.
func (f *File) restoreFront(fd uintptr) {
	f.cutLock.Lock()
	if !f.markAsCut(fd) || !f.front.attach(fd) {
		f.front.detach()
		copy(f.Header.Magic[:], Magic) // so that countLoss does not try again
	}
	f.cutLock.Unlock()
}

// markAsCut writes into the file that it was cut, with a new front if it has none left.
// It reports false if the file is no longer this trace.
func (f *File) markAsCut(fd uintptr) bool {
	f.found = Front{}
	found, size := &f.found.Header, len(readAt(fd, Bytes(&f.found), 0))
	f.original.Header.State.Store(WasCut)
	isTrace := string(found.Magic[:]) == Magic
	switch {
	case size == int(FrontSize) && isTrace && found.State.Load() == WasCut:
		return true
	case size == int(FrontSize) && found.SameTrace(&f.original.Header):
		return writeAt(fd, Bytes(&f.original.Header.State), uint64(unsafe.Offsetof(found.State))) == 0
	case size < int(FrontSize) && isTrace, *(*uint64)(unsafe.Pointer(&found.Magic)) == 0 && found.Check == 0:
		return f.writeFront(fd) == 0 // there are zeros if some write has come after the cut
	}
	return false
}

// countLoss is CountLoss for a lane. It also notices a file that is cut after the lane has stopped recording.
func (f *File) countLoss(cause Cause) {
	if string(f.Header.Magic[:]) != Magic {
		f.cut.Store(true)
		fd, _, _ := f.descriptor()
		f.restoreFront(fd)
	}
	f.CountLoss(cause)
}
