//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// thread is the shim's state for one thread of the program.
type thread struct {
	counter bool // it records, and the trace keeps time by the processor's counter, which the assembly then reads
	forked  bool // it belongs to the parent of this process
	depth   int  // how many of its calls are open
	lane    record.Lane
	pipeline.Thread
	sites [1 << siteBits]site
	// The newest site lies in these, and the next often does too.
	siteMapping mapping
	siteModule  module

	errno      *int32
	nextIdle   *thread
	loaderSite uintptr // an address in the loader whose question is being answered

	// The rest is room for work. It is here because the program's stack may be small.
	ask         dispatch.Asker
	line        bare.Line
	mapping     mapping
	foundObject [16]uintptr // a struct dl_find_object
	handles     [dispatch.MaxPlatforms]uintptr
	path        [unix.PathMax]byte
	buffer      [64 << 10]byte
}

const noKey = ^uint32(0)

var (
	// threadKey is the pthread key under which each thread finds its state.
	threadKey = noKey
	// idle lists the states of threads that have ended. New threads take them over, lanes and all.
	idle *thread
	// spare serves, unrecorded, when there is no memory for a thread.
	spare      thread
	configured bool
)

func newThread() *thread {
	changing.Lock()
	if threadKey == noKey {
		callC(Libc.KeyCreate, uintptr(unsafe.Pointer(&threadKey)), stubAddress(threadExitStub), 0, 0, 0)
		callC(Libc.AtFork, 0, 0, stubAddress(forkStub), 0, 0)
	}
	if !configured {
		configured = true
		configure()
	}
	t := idle
	if t != nil {
		idle = t.nextIdle
	} else if t = bare.New[thread](); t != nil && threadKey != noKey {
		t.lane.File = trace
	} else {
		t = &spare
	}
	changing.Unlock()
	t.adopt()
	return t
}

// adopt makes the state the calling thread's.
func (t *thread) adopt() {
	tid, _, _ := syscall.RawSyscall6(unix.SYS_GETTID, 0, 0, 0, 0, 0, 0)
	t.lane.Thread = uint32(tid)
	t.errno = api.Pointer[int32](callC(Libc.ErrnoLocation, 0, 0, 0, 0, 0))
	t.ask.Call, t.ask.Buffer = askC, t.buffer[:]
	t.Ask, t.Timing = &t.ask, timing.Thread{Ask: &t.ask, Lane: &t.lane}
	if t.lane.File != nil {
		t.Lane, t.counter = &t.lane, t.lane.File.UsesCounter()
		if tracker.Active() {
			t.Tracker = &tracker
		}
	}
	callC(Libc.SetSpecific, uintptr(threadKey), uintptr(unsafe.Pointer(t)), 0, 0, 0)
}

// threadOf returns the state that holds a thread's part of the pipeline.
func threadOf(part *pipeline.Thread) *thread {
	return api.Pointer[thread](uintptr(unsafe.Pointer(part)) - unsafe.Offsetof(spare.Thread))
}

// now returns the time in the trace's ticks, or 0 if the thread does not record.
func (t *thread) now() uint64 {
	if t.Lane == nil {
		return 0
	}
	return t.lane.Now()
}

// retire hands the state on to a later thread, unless this one has ended within a call.
func (t *thread) retire() {
	if t.depth == 0 && t != &spare {
		changing.Lock()
		t.nextIdle, idle = idle, t
		changing.Unlock()
	}
}

// forked runs in a child. It abandons the lanes and the events that are still the parent's.
func forked(t *thread) {
	if t != nil {
		t.forked, t.Lane, t.Tracker = true, nil, nil
		callC(Libc.SetSpecific, uintptr(threadKey), 0, 0, 0, 0)
	}
	idle, configured, tracker = nil, false, timing.Tracker{}
	changing.Unlock()
	forgetTrace()
}
