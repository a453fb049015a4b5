package record

import (
	"syscall"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

const (
	// FileVariable names the trace that a program records by itself.
	FileVariable = "CLEAT_TRACE"
	// AppendVariable makes it add to that trace, whenever it was begun.
	AppendVariable = "CLEAT_TRACE_APPEND"
)

// File is one process's hold on a trace file, which any number of processes may write at once.
type File struct {
	// Monotonic reads the system's steady clock, in nanoseconds. It ignores its argument.
	Monotonic func(uintptr) uint64
	// Block makes a system call that may sleep, on Linux.
	Block func(number, a, b, c, d, e, f uintptr) (uintptr, uintptr, syscall.Errno)
	// Help, unless nil, may drain a ring that the collector has let become half full.
	Help func(*File, Mapping)

	Header  *Header
	FD      uintptr
	Process uint32 // the number that Announce was given

	losses   *Losses // nil in a trace that the first release began
	note     Note
	noteLock bare.Lock

	now           func(cursor uintptr) uint64
	counter       bool
	run           uint32
	device, inode uint64
	path          [maxPath]byte
	pathLength    int
}

// Mode says how to open a file.
type Mode uint8

// An earlier trace is never replaced while some process is still recording it.
const (
	Replace Mode = iota
	Join
	JoinRun // join if the trace was begun in the same run, as by a program earlier in a script
)

// Problem says why a file cannot be used, beyond what an errno can.
type Problem uint8

// The problems.
const (
	NoProblem Problem = iota
	SystemError
	NotRegular
	NotATrace
	OtherVersion
	NoLocks
	Busy
)

// Advice explains a problem to the user.
func (p Problem) Advice() string {
	switch p {
	case NotRegular:
		return "it is not a regular file, and a trace is written through a mapping"
	case NotATrace:
		return "it exists and is not a trace, so it was left alone: choose another name"
	case OtherVersion:
		return "another version of cleat is writing it: choose another name"
	case NoLocks:
		return "its file system has no locks: choose a local one"
	case Busy:
		return "another process has been holding it for too long"
	}
	return ""
}

// Path returns the name that was opened.
func (f *File) Path() []byte { return f.path[:f.pathLength] }

// Open begins or joins a trace. In the name, %h is the host, %p the process and %% a percent sign.
func (f *File) Open(name []byte, mode Mode) (Problem, syscall.Errno) {
	if len(name) == 0 {
		return SystemError, syscall.ENOENT
	} else if !f.expand(name) {
		return SystemError, syscall.ENAMETOOLONG
	}
	if mode == JoinRun {
		f.run = identifyRun(name)
	}
	const tries = 10_000 // of a millisecond each
	for range tries {
		var errno syscall.Errno
		if f.FD, errno = openTrace(f.Path()); errno != 0 {
			return SystemError, errno
		}
		problem, errno := f.setUp(mode)
		_ = f.setLock(setupLock, unlocked)
		if problem != NoProblem {
			closeFile(f.FD)
		}
		if problem != Busy {
			return problem, errno
		}
		f.sleepWhile(unsafe.Pointer(&idle), 0, &shortNap)
	}
	return Busy, 0
}

func (f *File) setUp(mode Mode) (Problem, syscall.Errno) {
	locking := f.setLock(setupLock, exclusive)
	s, errno := examine(f.FD)
	switch {
	case errno != 0:
		return SystemError, errno
	case !s.regular:
		return NotRegular, 0
	case locking == syscall.EAGAIN || locking == syscall.EACCES || s.removed: // a collector has just replaced it
		return Busy, 0
	case locking != 0:
		return NoLocks, locking
	}
	f.device, f.inode = s.device, s.inode

	var h Header
	whole := len(readAt(f.FD, Bytes(&h), 0)) == int(HeaderSize)
	switch {
	case !s.empty && string(h.Magic[:]) != Magic:
		return NotATrace, 0
	case s.empty || mode != Join && (f.run == 0 || f.run != h.Run) && !f.othersHold(writerLock):
		if errno := f.begin(); errno != 0 {
			return SystemError, errno
		}
	case !whole || h.Version != Version:
		return OtherVersion, 0
	default:
		f.chooseClock(h.Counter != 0)
	}
	if errno := f.setLock(writerLock, shared); errno != 0 {
		return NoLocks, errno
	}
	address, errno := mapFile(f.FD, 0, FrontSize)
	if errno != 0 {
		return SystemError, errno
	}
	front := api.Pointer[Front](address)
	f.Header, f.losses = &front.Header, nil
	if front.Losses.Kind == LossChunk {
		f.losses = &front.Losses
	}
	return NoProblem, 0
}

func (f *File) begin() syscall.Errno {
	var front Front
	h := &front.Header
	h.Version, h.Run = Version, f.run
	copy(h.Magic[:], Magic)
	f.startClock(h)
	h.Check = h.Expected()
	h.End.Store(uint64(FrontSize))
	h.Written.Store(uint64(FrontSize))
	front.Losses.Kind, front.Losses.Size = LossChunk, uint32(unsafe.Sizeof(front.Losses.Calls))
	f.seal(&front.Losses.Chunk)
	if errno := empty(f.FD); errno != 0 {
		return errno
	}
	return writeAt(f.FD, Bytes(&front), 0)
}

func (f *File) expand(name []byte) bool {
	var host [maxHostName]byte
	var digits [20]byte
	n := 0
	for i := 0; i < len(name); i++ {
		part := name[i : i+1]
		if name[i] == '%' && i+1 < len(name) {
			switch name[i+1] {
			case 'h':
				part = hostName(&host)
				i++
			case 'p':
				part = bare.Digits(&digits, ProcessID(), 10)
				i++
			case '%':
				i++
			}
		}
		if n+len(part) >= len(f.path) {
			return false
		}
		n += copy(f.path[n:], part)
	}
	f.path[n], f.pathLength = 0, n
	return true
}

// Is reports whether a descriptor leads to this file. Even FD may not:
// some programs close every descriptor, and then reuse the numbers.
func (f *File) Is(fd uintptr) bool {
	s, errno := examine(fd)
	return errno == 0 && s.device == f.device && s.inode == f.inode
}

// Leave tells the others that this process records no more. Calls in flight may still write.
func (f *File) Leave() {
	_ = f.setLock(collectorLock, unlocked)
	_ = f.setLock(writerLock, unlocked)
	_ = f.setLock(setupLock, unlocked)
}

// Close frees the file, once nothing can write to it.
func (f *File) Close() {
	unmapPages(uintptr(unsafe.Pointer(f.Header)), FrontSize)
	closeFile(f.FD)
}

// BecomeCollector reports whether this is the one opening of the file that drains its rings.
func (f *File) BecomeCollector() bool { return f.setLock(collectorLock, exclusive) == 0 }

// Resign makes writers grow the file from now on, instead of waiting for this collector.
func (f *File) Resign() { _ = f.setLock(collectorLock, unlocked) }

// Seize reports whether nobody else is recording. If so, nobody can join until Leave.
func (f *File) Seize() bool {
	return f.setLock(setupLock, exclusive) == 0 && !f.othersHold(writerLock)
}

// WakeCollector tells the collector that a ring needs draining.
func (f *File) WakeCollector() {
	if f.Header.Bell.Swap(1) == 0 {
		wake(unsafe.Pointer(&f.Header.Bell))
	}
}

// AwaitBell lets the collector sleep until it is called, or a short time has passed.
func (f *File) AwaitBell() {
	if f.Header.Bell.Load() == 0 {
		f.sleepWhile(unsafe.Pointer(&f.Header.Bell), 0, &longNap)
	}
	f.Header.Bell.Store(0)
	f.Header.LastSeen.Store(f.now(0))
}
