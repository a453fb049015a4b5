//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/record"
)

var exitHooked, mainThreadHooked bool

// hookExit arranges for collectLastTimes to run while the driver still works. Exit handlers run newest first, so ours
// precedes those that the driver registered as it started. A driver's compiler registers more of them later, so the
// main thread also gets a thread-local destructor, which runs before any exit handler.
func (t *thread) hookExit() {
	if !mainThreadHooked && uint64(t.lane.Thread) == record.ProcessID() {
		mainThreadHooked = true
		callC(Libc.AtThreadExit, stubAddress(exitStub), 0, uintptr(unsafe.Pointer(&Config)), 0, 0)
	}
	if !exitHooked {
		exitHooked = true
		callC(Libc.AtExit, stubAddress(exitStub), 0, 0, 0, 0)
	}
}

// collectLastTimes records the times of the commands that the program never waited for.
func collectLastTimes(t *thread) {
	if !tracker.Pending() {
		return
	}
	if t == nil {
		t = newThread()
	}
	if t.Tracker != nil {
		tracker.Finish(&t.Timing)
	}
}
