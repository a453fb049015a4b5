package probe

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/record"
)

// thread is a thread's lane, and memory that C may write to.
type thread struct {
	recording bool
	counter   bool // the trace keeps time by it
	depth     int
	lane      record.Lane
	sites     [1 << siteBits]site

	nextIdle *thread
	caller   uintptr // an address in the loader whose question is being answered
	ask      dispatch.Asker
	mapping  mapping
	handles  [dispatch.MaxPlatforms]uintptr
	path     [unix.PathMax]byte
	buffer   [64 << 10]byte
}

var (
	// threadKey finds no value until it has been made.
	threadKey = ^uint32(0)
	// idle lists the lanes of threads that have ended.
	idle *thread
	// last serves, unrecorded, when there is no memory for a thread.
	last thread
)

func newThread() *thread {
	changing.lock()
	if threadKey == ^uint32(0) {
		callC(Libc.KeyCreate, uintptr(unsafe.Pointer(&threadKey)), stubAddress(threadExitStub), 0, 0, 0)
		callC(Libc.AtFork, 0, 0, stubAddress(forkStub), 0, 0)
	}
	t := idle
	if t != nil {
		idle = t.nextIdle
	} else if t = allocate[thread](); t != nil && threadKey != ^uint32(0) {
		t.lane.File = openTrace()
	} else {
		t = &last
	}
	changing.unlock()

	tid, _, _ := syscall.RawSyscall6(unix.SYS_GETTID, 0, 0, 0, 0, 0, 0)
	t.recording, t.lane.Thread = t.lane.File != nil, uint32(tid)
	t.counter = t.recording && t.lane.File.UsesCounter()
	t.ask.Call, t.ask.Buffer = askC, unsafe.Slice(api.Pointer[byte](uintptr(unsafe.Pointer(&t.buffer))), len(t.buffer))
	callC(Libc.SetSpecific, uintptr(threadKey), uintptr(unsafe.Pointer(t)), 0, 0, 0)
	return t
}

// retire hands the lane on to a later thread, unless this one has ended within a call.
func (t *thread) retire() {
	if t.depth == 0 && t != &last {
		changing.lock()
		t.nextIdle, idle = idle, t
		changing.unlock()
	}
}

// forked abandons, in a child, the lanes that its parent still writes to.
func forked(t *thread) {
	if t != nil {
		t.recording = false
		callC(Libc.SetSpecific, uintptr(threadKey), 0, 0, 0, 0)
	}
	idle = nil
	changing.unlock()
	forgetTrace()
}
