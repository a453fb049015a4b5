//go:build linux

package shim

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Shortcut takes a call from a stub when the shim is the loader. It is for C alone. If the call is plain, as pipeline.Routing
// defines it, and goes to the same platform as an earlier plain call of the function, it jumps to the driver. Otherwise it goes to Entry.
func Shortcut()

// shortcut says what Shortcut has to compare for one stub. It is written once, for the first platform that gets a plain call.
type shortcut struct {
	table    atomic.Uintptr // the dispatch table at which the first argument must point; set last
	target   uintptr
	claimed  atomic.Bool
	peer     bool  // the second argument must point at that table too
	argument bool  // the third must not be 8, the size of a handle, unless the table is the checker's SoleOwnerTable
	list     uint8 // if not 0, the index on the stack of a list of handles, which must be NULL
}

var shortcuts [NumStubs]shortcut

// openShortcut follows a plain call that may skip the pipeline. A shortcut never closes, which is why the plan is fixed at the start.
func openShortcut(stub uintptr, id api.ID, p *dispatch.Platform) {
	s, f := &shortcuts[stub], &api.Funcs[id]
	if s.claimed.Load() || s.claimed.Swap(true) {
		return
	}
	s.target, s.peer = p.Entries[id], f.Peers != 0
	switch {
	case f.Peers&^(1<<1) != 0:
		return
	case id == api.SetKernelArg:
		s.argument = checker.Platforms.Mixed()
	case f.Lists == 0:
	case f.Lists.Rest() == 0 && f.Lists.First() >= registerArgs:
		s.list = uint8(f.Lists.First() - registerArgs + 1)
	default:
		return
	}
	s.table.Store(p.Table)
}
