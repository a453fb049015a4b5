//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

var exitHooked, mainHooked bool

// finishAtExit arranges for the last commands to be collected. Handlers run newest first, so this one precedes those of
// the driver's start. The main thread's destructors precede even those that its compiler registers later.
func (t *thread) finishAtExit(f *api.Func) {
	if f.Creates != api.Queue || watcher.Every == 0 {
		return
	}
	if !mainHooked && uint64(t.lane.Thread) == record.ProcessID() {
		mainHooked = true
		callC(Libc.AtThreadExit, stubAddress(exitStub), 0, uintptr(unsafe.Pointer(&Config)), 0, 0)
	}
	if !exitHooked {
		exitHooked = true
		callC(Libc.AtExit, stubAddress(exitStub), 0, 0, 0, 0)
	}
}
