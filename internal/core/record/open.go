package record

import (
	"syscall"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

const (
	// FileVariable names the trace that a program records by itself.
	FileVariable = "CLEAT_TRACE"
	// AppendVariable makes it add to that trace, whenever it was begun.
	AppendVariable = "CLEAT_TRACE_APPEND"
)

// Mode says what Open does with an earlier trace. One that some process is still recording is always joined.
type Mode uint8

// The modes.
const (
	Replace Mode = iota
	Join
	JoinRun   // join if the trace was begun in the same run, as by an earlier program of the same script
	BeginLive // begin the live file beside the name: see [LivePath]
)

// Problem says why a file cannot be used, where an errno cannot.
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
	RecordedElsewhere

	noLiveFile // not a failure: the named file is tried next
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
	case RecordedElsewhere:
		return "another process is recording to it: give each its own file, with %h and %p in the name"
	}
	return ""
}

// Open begins or joins a trace. In the name, %h is the host, %p the process and %% a percent sign.
// If cleat trace is recording that name in a live file, Open joins the live file.
func (f *File) Open(name []byte, mode Mode) (Problem, syscall.Errno) {
	if len(name) == 0 {
		return SystemError, syscall.ENOENT
	}
	if !f.setName(name) {
		return SystemError, syscall.ENAMETOOLONG
	}
	if mode == JoinRun {
		f.run = f.workspace.identifyRun(name)
	}
	for range setupTries {
		problem, errno := f.openLiveOrNamed(mode)
		if problem == SystemError && mode == Join && f.countOnly(errno) {
			return NoProblem, 0
		} else if problem != Busy {
			return problem, errno
		}
		f.nap()
	}
	return Busy, 0
}

func (f *File) openLiveOrNamed(mode Mode) (Problem, syscall.Errno) {
	problem, errno := f.tryOpen(true, mode)
	if problem == noLiveFile && mode == BeginLive {
		return NotATrace, 0
	} else if problem == noLiveFile {
		problem, errno = f.tryOpen(false, mode)
	}
	if problem == RecordedElsewhere { // the live file may have been made since the first look
		if problem, errno = f.tryOpen(true, mode); problem == noLiveFile {
			return RecordedElsewhere, 0
		}
	}
	return problem, errno
}

// OwnsProcess is set in the cleat command, where there is no program whose descriptors have to be kept free.
var OwnsProcess bool

// CreateAside makes a new file that only the user may read, on a descriptor that is out of the program's way. It is not freestanding.
func CreateAside(path string) (uintptr, syscall.Errno) {
	return openTrace([]byte(path + "\x00")[:len(path)], createNew)
}

func (f *File) tryOpen(live bool, mode Mode) (Problem, syscall.Errno) {
	// Nobody cuts a live file, so under cleat trace a program's signal handlers stay as they are. cleat's own need no such care.
	f.isLive, f.guarded = live, !live || mode == BeginLive
	optional, how := live && mode != BeginLive, create
	if optional {
		how = existing
	}
	if live && !f.mayUseLiveFile(mode) {
		return noLiveFile, 0
	}
	fd, errno := openTrace(f.Path(), how)
	if optional && (errno == syscall.ENOENT || errno == syscall.EACCES) {
		return noLiveFile, 0
	} else if errno != 0 {
		return SystemError, errno
	}
	problem, errno := f.setUp(fd, mode)
	_ = setLock(fd, setupLock, unlocked)
	if problem != NoProblem {
		closeFile(fd)
	}
	if optional && (problem == NotRegular || problem == NotATrace) {
		return noLiveFile, 0
	}
	return problem, errno
}

// setUp takes the setupLock, begins a trace in the file or checks the one that is there, and maps its front.
func (f *File) setUp(fd uintptr, mode Mode) (Problem, syscall.Errno) {
	locking := setLock(fd, setupLock, exclusive)
	s, errno := examine(fd)
	switch {
	case errno != 0:
		return SystemError, errno
	case !s.regular:
		return NotRegular, 0
	case isTaken(locking) || s.removed: // a collector has just replaced it
		return Busy, 0
	case locking != 0:
		return NoLocks, locking
	}
	f.device, f.inode = s.device, s.inode
	f.fd.Store(fd)

	f.original = Front{}
	h := &f.original.Header
	wholeHeader := len(readAt(fd, Bytes(&f.original), 0)) >= int(HeaderSize)
	inUse := othersHold(fd, writerLock)
	keep := inUse || h.State.Load() != Forwarded && (mode == Join || f.run != 0 && f.run == h.Run)
	switch {
	case s.size > 0 && string(h.Magic[:]) != Magic:
		return NotATrace, 0
	case f.isLive && mode != BeginLive && !inUse && (mode != Join || !f.name.exists()):
		f.live.remove() // a killed cleat has left it, and its trace is about to be replaced
		return noLiveFile, 0
	case f.isLive && mode != BeginLive && s.size == 0:
		return noLiveFile, 0
	case s.size == 0 || !keep:
		if errno := f.begin(fd, inUse); errno != 0 {
			return SystemError, errno
		}
	case !wholeHeader || h.Version != Version:
		return OtherVersion, 0
	case h.State.Load() == Forwarded:
		return RecordedElsewhere, 0
	default:
		f.chooseClock(h.Counter != 0)
	}
	if errno := setLock(fd, writerLock, shared); errno != 0 {
		return NoLocks, errno
	}
	return f.mapFront(fd)
}

// begin empties the file and writes its front. If other writers are still at work, someone has emptied it under them.
// Their rings still lie over it, so it can then only count calls.
func (f *File) begin(fd uintptr, inUse bool) syscall.Errno {
	f.original = Front{}
	h := &f.original.Header
	copy(h.Magic[:], Magic)
	h.Version, h.Run = Version, f.run
	f.startClock(h)
	h.Check = h.Expected()
	if inUse {
		h.State.Store(WasCut)
	}
	if errno := empty(fd); errno != 0 {
		return errno
	}
	return f.writeFront(fd)
}

// writeFront writes the header of a trace that holds nothing yet, and counters of lost calls that are all 0.
func (f *File) writeFront(fd uintptr) syscall.Errno {
	h, losses := &f.original.Header, &f.original.Losses
	h.End.Store(uint64(FrontSize))
	h.Written.Store(uint64(FrontSize))
	h.LastRing.Store(0)
	h.Dropped.Store(0)
	*losses = Losses{}
	losses.Kind, losses.Size = LossChunk, uint32(unsafe.Sizeof(*losses)-ChunkSize)
	f.seal(&losses.Chunk)
	return writeAt(fd, Bytes(&f.original), 0)
}

func (f *File) mapFront(fd uintptr) (Problem, syscall.Errno) {
	address, errno := f.mapRegion(&f.front, fd, 0, FrontSize, nil)
	if errno != 0 {
		return SystemError, errno
	}
	front := api.Pointer[Front](address)
	f.Header, f.losses = &front.Header, nil
	if f.original.Losses.Kind == LossChunk {
		f.losses = &front.Losses
	}
	return NoProblem, 0
}
