package record

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// File is one opening of a trace for writing. Any number of processes may write to a trace at once.
//
// It is large, because it holds the buffers that its methods need: they may run on a thread with very little stack.
type File struct {
	// Monotonic reads the system's steady clock, in nanoseconds. It ignores its argument.
	Monotonic func(uintptr) uint64
	// Block makes a system call that may sleep. Only Linux uses it.
	Block func(number, a, b, c, d, e, f uintptr) (uintptr, uintptr, syscall.Errno)
	// Help, unless nil, is called by a writer whose ring is half full, and may drain it.
	Help func(*File, Mapping)

	Header  *Header // mapped, and shared by all writers
	Process uint32  // the number that Announce gave to this process
	IsGo    bool    // the calls are those of cleat's Go packages

	now     func(cursor uintptr) uint64
	counter bool // ticks come from the processor's counter

	front    region
	losses   *Losses // nil in a trace that the first release began
	original Front   // as it was when the file was opened
	guarded  bool    // see guard_linux.go
	cut      atomic.Bool
	cutLock  bare.Lock // guards found, and the change of original after a cut
	found    Front     // as it is after a cut

	unopened syscall.Errno // if not 0, why the File only counts lost calls: see tally.go
	tally    path

	fd            atomic.Uintptr // use descriptor, which checks that the program has left it alone
	device, inode uint64
	name, live    path
	isLive        bool
	run           uint32

	captures bool       // see BeginCapture
	stored   bare.Table // the digests of the pieces that this opening has written
	pieces   atomic.Uint64

	noteLock  bare.Lock // guards note and workspace, after Open
	note      Note
	workspace workspace
}

// Name returns the name that was given to Open, with its % signs expanded.
func (f *File) Name() []byte { return f.name.text() }

// Path returns where the file really is: at Name, or at the [LivePath] beside it.
func (f *File) Path() []byte {
	if f.isLive {
		return f.live.text()
	}
	return f.name.text()
}

// IsLive reports whether the file is the one at the [LivePath].
func (f *File) IsLive() bool { return f.isLive }

// Front returns the mapped start of the file.
func (f *File) Front() *Front { return (*Front)(unsafe.Pointer(f.Header)) }

// Same reports whether two openings are of one file.
func (f *File) Same(other *File) bool { return f.device == other.device && f.inode == other.inode }

// Is reports whether a descriptor leads to this file.
func (f *File) Is(fd uintptr) bool {
	_, ours := f.sizeThrough(fd)
	return ours
}

func (f *File) sizeThrough(fd uintptr) (size uint64, ours bool) {
	s, errno := examine(fd)
	return s.size, errno == 0 && s.device == f.device && s.inode == f.inode
}

// descriptor returns a descriptor for the file, and the file's size. Some programs close every descriptor
// and then reuse the numbers. The file is then opened again, and the old number is left to the program.
// Locks survive that, because the mapping of the header keeps the first opening alive.
func (f *File) descriptor() (fd uintptr, size uint64, errno syscall.Errno) {
	for f.unopened == 0 {
		fd = f.fd.Load()
		if size, ours := f.sizeThrough(fd); ours {
			return fd, size, 0
		}
		fresh, errno := openTrace(f.Path(), existing)
		if errno == syscall.EMFILE || errno == syscall.ENFILE {
			return noDescriptor, 0, errno
		} else if errno != 0 {
			return noDescriptor, 0, errClosed
		}
		if _, ours := f.sizeThrough(fresh); !ours {
			closeFile(fresh)
			return noDescriptor, 0, errClosed
		}
		if !f.fd.CompareAndSwap(fd, fresh) {
			closeFile(fresh) // another thread was faster
		}
	}
	return noDescriptor, 0, f.unopened
}

// noDescriptor is -1, on which every system call fails.
const noDescriptor = ^uintptr(0)

// Size returns the size of the file.
func (f *File) Size() (uint64, syscall.Errno) {
	_, size, errno := f.descriptor()
	return size, errno
}

// ReadAt returns the part of the buffer that it could fill.
func (f *File) ReadAt(buffer []byte, offset uint64) []byte {
	fd, _, errno := f.descriptor()
	if errno != 0 || len(buffer) == 0 {
		return nil
	}
	return readAt(fd, buffer, offset)
}

// WriteAt writes at an offset, unless the file has been cut.
func (f *File) WriteAt(data []byte, offset uint64) syscall.Errno {
	fd, errno := f.writable()
	if errno != 0 {
		return errno
	}
	return writeAt(fd, data, offset)
}

// Leave gives up the locks, which tells the other processes that this one records no more. Calls in flight may still write.
func (f *File) Leave() {
	_ = f.setLock(collectorLock, unlocked)
	_ = f.setLock(writerLock, unlocked)
	f.Admit()
}

// Close frees the file. Nothing may write to it afterwards.
func (f *File) Close() {
	if f.unopened != 0 {
		return
	}
	f.front.unmap()
	if fd := f.fd.Load(); f.Is(fd) {
		closeFile(fd)
	}
}

// BecomeCollector makes this opening the file's collector. It reports false if another one is.
func (f *File) BecomeCollector() bool { return f.setLock(collectorLock, exclusive) == 0 }

// Resign makes writers add rings from now on, instead of waiting for this collector.
func (f *File) Resign() { _ = f.setLock(collectorLock, unlocked) }

// Seize reports whether nobody else is recording. Either way, nobody can join until Admit or Leave.
// It waits for a process that is joining or finishing the trace, but not for ever.
func (f *File) Seize() bool {
	for range setupTries {
		if errno := f.setLock(setupLock, exclusive); !isTaken(errno) {
			return errno == 0 && !f.othersHold(writerLock)
		}
		f.nap()
	}
	return false
}

// isTaken reports whether setLock has failed because another opening holds the lock.
func isTaken(errno syscall.Errno) bool { return errno == syscall.EAGAIN || errno == syscall.EACCES }

// setupTries is how many naps a process waits for the setupLock.
const setupTries = 10_000

// neverChanges is a word to sleep on.
var neverChanges uint32

// nap sleeps for a millisecond.
func (f *File) nap() { f.sleepWhile(unsafe.Pointer(&neverChanges), 0, &shortNap) }

// Admit lets processes join the trace again, after Seize.
func (f *File) Admit() { _ = f.setLock(setupLock, unlocked) }

func (f *File) setLock(which lock, mode lockMode) syscall.Errno {
	fd, _, errno := f.descriptor()
	if errno != 0 {
		return errno
	}
	return setLock(fd, which, mode)
}

func (f *File) othersHold(which lock) bool {
	fd, _, errno := f.descriptor()
	return errno == 0 && othersHold(fd, which)
}

// WakeCollector tells the collector that a ring needs draining.
func (f *File) WakeCollector() {
	if f.Header.Bell.Swap(1) == 0 {
		wake(unsafe.Pointer(&f.Header.Bell))
	}
}

// AwaitWork lets the collector sleep until WakeCollector is called, or 50 ms have passed.
func (f *File) AwaitWork() {
	if f.Header.Bell.Load() == 0 {
		f.sleepWhile(unsafe.Pointer(&f.Header.Bell), 0, &longNap)
	}
	if f.headerIntact() {
		f.Header.Bell.Store(0)
		f.Header.LastSeen.Store(f.now(0))
	}
}
