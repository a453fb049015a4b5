//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/staging"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/core/unwind"
)

// thread is the shim's state for one thread of the program.
type thread struct {
	counter bool // it records, and the trace keeps time by the processor's counter, which the assembly then reads
	// busy is set while the shim's own code runs. A call that arrives then comes from a signal handler,
	// or from a driver that the shim is asking, and must not touch the lane or take a lock.
	busy       bool
	generation uint32      // that of the process in which it was made
	current    *generation // that of this process
	depth      int         // how many calls are open
	lane       record.Lane
	pipeline.Thread
	open  [maxDepth]openCall
	sites [1 << siteBits]site
	// The newest site lies in these, and the next often does too.
	siteMapping mapping
	siteModule  module
	walker      unwind.Walker
	spareFrames []frame

	errno      *int32
	nextIdle   *thread
	loaderSite uintptr // an address in the loader whose question is being answered

	// The rest is room for work. It is here because the program's stack may be small.
	ask         dispatch.Asker
	askOpenly   dispatch.Asker // for questions during which the program's callbacks may rightly run
	line        bare.Line
	mapping     mapping
	foundObject [16]uintptr // a struct dl_find_object
	handles     [dispatch.MaxPlatforms]uintptr
	frames      [3*record.MaxFrames + 2]uint64 // of a stack
	path        [unix.PathMax]byte
	buffer      [64 << 10]byte
}

const noKey = ^uint32(0)

var (
	// threadKey is the pthread key under which each thread finds its state.
	threadKey = noKey
	// idle lists the states of threads that have ended. New threads take them over, lanes and all.
	idle *thread
)

// newThread gives the calling thread its state. It returns nil if there is no memory or no pthread key for that.
func newThread() (t *thread) {
	signals := blockSignals()
	if current := setUpProcess(); current != nil && threadKey != noKey {
		changing.Lock()
		if t = idle; t != nil {
			idle = t.nextIdle
		} else {
			t = bare.New[thread]()
		}
		changing.Unlock()
		if t != nil {
			t.current, t.generation = current, current.Load()
			t.adopt()
		}
	}
	signals.restore()
	return t
}

// isCurrent is false in a forked child, whose parent still writes to the lane.
func (t *thread) isCurrent() bool { return t.current.Load() == t.generation }

// adopt makes the state the calling thread's.
func (t *thread) adopt() {
	tid, _, _ := syscall.RawSyscall6(unix.SYS_GETTID, 0, 0, 0, 0, 0, 0)
	t.lane.Thread = uint32(tid)
	t.errno = api.Pointer[int32](callC(Libc.ErrnoLocation, 0, 0, 0, 0, 0))
	t.ask.Call, t.ask.Buffer = askC, t.buffer[:]
	t.askOpenly.Call, t.askOpenly.Buffer = askOpenly, t.buffer[:]
	t.Ask, t.Timing = &t.ask, timing.Thread{Ask: &t.askOpenly, Lane: &t.lane}
	t.Staging = staging.Thread{Ask: &t.askOpenly}
	if trace != nil {
		t.lane.File = trace
		t.Lane, t.counter = &t.lane, t.lane.File.UsesCounter()
		if tracker.Active() {
			t.Tracker = &tracker
		}
		if trace.Captures() {
			t.Capturer, t.Capture = &capturer, capture.Thread{Ask: &t.askOpenly, Lane: &t.lane}
		}
	}
	callC(Libc.SetSpecific, uintptr(threadKey), uintptr(unsafe.Pointer(t)), 0, 0, 0)
}

// threadOf returns the state that holds a thread's part of the pipeline.
func threadOf(part *pipeline.Thread) *thread {
	return api.Pointer[thread](uintptr(unsafe.Pointer(part)) - unsafe.Offsetof(thread{}.Thread))
}

// now returns the time in the trace's ticks, or 0 if the thread does not record.
func (t *thread) now() uint64 {
	if t.Lane == nil {
		return 0
	}
	return t.lane.Now()
}

// askOpenly is askC for a function that may run callbacks, such as a wait. Their calls are recorded like any others.
func askOpenly(target uintptr, args *api.Args) uintptr {
	t := api.Pointer[thread](callC(Libc.GetSpecific, uintptr(threadKey), 0, 0, 0, 0))
	t.busy = false
	result := askC(target, args)
	t.busy = true
	return result
}

// retire runs when a thread ends, and hands its state on to a later one.
func (t *thread) retire() {
	if t.busy || !t.isCurrent() { // its lane may hold half a record, or is the parent's
		return
	}
	signals := blockSignals()
	t.abandonDownTo(0)
	changing.Lock()
	t.nextIdle, idle = idle, t
	changing.Unlock()
	signals.restore()
}
