//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// thread is a thread's lane, and memory that C may write to.
type thread struct {
	recording bool
	counter   bool // the trace keeps time by it
	watches   bool // it records, and the Watcher is active
	lean      bool // as the loader, it neither records nor is strict
	depth     int
	lane      record.Lane
	sites     [1 << siteBits]site

	errno      *int32
	nextIdle   *thread
	caller     uintptr // an address in the loader whose question is being answered
	ask        dispatch.Asker
	watch      timing.Thread
	properties check.Properties
	line       bare.Line
	mapping    mapping
	handles    [dispatch.MaxPlatforms]uintptr
	path       [unix.PathMax]byte
	buffer     [64 << 10]byte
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
	changing.Lock()
	if threadKey == ^uint32(0) {
		callC(Libc.KeyCreate, uintptr(unsafe.Pointer(&threadKey)), stubAddress(threadExitStub), 0, 0, 0)
		callC(Libc.AtFork, 0, 0, stubAddress(forkStub), 0, 0)
		configure()
	}
	t := idle
	if t != nil {
		idle = t.nextIdle
	} else if t = bare.New[thread](); t != nil && threadKey != ^uint32(0) {
		t.lane.File = openTrace()
	} else {
		t = &last
	}
	changing.Unlock()

	tid, _, _ := syscall.RawSyscall6(unix.SYS_GETTID, 0, 0, 0, 0, 0, 0)
	t.recording, t.lane.Thread = t.lane.File != nil, uint32(tid)
	t.errno = api.Pointer[int32](callC(Libc.ErrnoLocation, 0, 0, 0, 0, 0))
	t.counter = t.recording && t.lane.File.UsesCounter()
	t.ask.Call, t.ask.Buffer = askC, unsafe.Slice(api.Pointer[byte](uintptr(unsafe.Pointer(&t.buffer))), len(t.buffer))
	t.watch = timing.Thread{Ask: api.Pointer[dispatch.Asker](uintptr(unsafe.Pointer(&t.ask))), Lane: api.Pointer[record.Lane](uintptr(unsafe.Pointer(&t.lane)))}
	t.watches = t.recording && watcher.Active()
	t.lean = !t.recording && !rules.Strict
	callC(Libc.SetSpecific, uintptr(threadKey), uintptr(unsafe.Pointer(t)), 0, 0, 0)
	return t
}

// retire hands the lane on to a later thread, unless this one has ended within a call.
func (t *thread) retire() {
	if t.depth == 0 && t != &last {
		changing.Lock()
		t.nextIdle, idle = idle, t
		changing.Unlock()
	}
}

// forked abandons, in a child, the lanes that its parent still writes to.
func forked(t *thread) {
	if t != nil {
		t.recording, t.watches = false, false
		callC(Libc.SetSpecific, uintptr(threadKey), 0, 0, 0, 0)
	}
	idle = nil
	changing.Unlock()
	forgetTrace()
	configure() // the watcher's events are the parent's
}
