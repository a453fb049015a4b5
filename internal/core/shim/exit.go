//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

var exitHooked, mainThreadHooked bool

// hookExit arranges for the last times to be collected while the driver still works. Exit handlers run newest first, so ours
// precedes those that the driver registered as it started. A driver's compiler registers more of them later, so the
// main thread also gets a thread-local destructor, which runs before any exit handler.
func (t *thread) hookExit() {
	if !mainThreadHooked && Libc.AtThreadExit != 0 && uint64(t.lane.Thread) == record.ProcessID() {
		mainThreadHooked = true
		callC(Libc.AtThreadExit, stubAddress(exitStub), 0, uintptr(unsafe.Pointer(&Config)), 0, 0)
	}
	if !exitHooked {
		exitHooked = true
		callC(Libc.AtExit, stubAddress(exitStub), 0, 0, 0, 0)
	}
}

// collectTimes records the times of commands for which the shim has seen no wait.
func collectTimes(t *thread, collect func(*timing.Tracker, *timing.Thread)) {
	if !tracker.Pending() {
		return
	}
	if t = t.forHook(); t != nil && t.Tracker != nil {
		t.busy = true
		collect(&tracker, &t.Timing)
		t.busy = false
	}
}

// finalize is the library's destructor. It runs after the program's own exit handlers and destructors, which may still make calls.
func finalize(t *thread, stack uintptr) {
	if t != nil && t.isCurrent() && !t.busy {
		t.busy = true
		t.abandonLeftCalls(stack)
		t.busy = false
	}
	closeLayers()
}

// forHook returns a state that a hook may use, or nil. The receiver is the calling thread's state, and may be nil.
func (t *thread) forHook() *thread {
	switch {
	case t == nil || !t.isCurrent():
		return newThread()
	case t.busy:
		return nil
	}
	return t
}
