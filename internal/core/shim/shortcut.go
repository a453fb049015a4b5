//go:build linux

package shim

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Shortcut takes a call from a stub of the loader. It jumps to the driver if the call is like one that
// the rules have let through, and plainly of the same platform, and otherwise to Entry. It is for C alone.
func Shortcut()

// shortcut is written once, for the first platform that gets such a call.
type shortcut struct {
	table    atomic.Uintptr // at which the first argument must point; set last
	target   uintptr
	claimed  atomic.Bool
	peer     bool  // the second must too
	argument bool  // unless the platform is the rules' Keeper, the third must not be 8
	list     uint8 // if not 0, this word of the stack must be NULL
}

var shortcuts [NumStubs]shortcut

// openShortcut follows a Direct call that has been let through.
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
		s.argument = rules.Platforms.Mixed()
	case f.Lists == 0:
	case f.Lists.Rest() == 0 && f.Lists.First() >= registerArgs:
		s.list = uint8(f.Lists.First() - registerArgs + 1)
	default:
		return
	}
	s.table.Store(p.Table)
}
