//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// A driver needs a lot of stack as it starts: PoCL 3.1 takes 80 KiB. The shim starts drivers
// earlier than some loaders do, and perhaps on a thread whose small stack would have been enough for the program.

const (
	smallStack = 256 << 10
	spareStack = 8 << 20
)

// callOnStack calls work(t, argument) with the stack pointer at top. The assembly sets it.
var callOnStack func(work func(*thread, uintptr), t *thread, argument, top uintptr)

// withRoom does work that happens only once, on a stack of the shim's if little is left of the thread's.
// It is no general remedy, since a garbage collector may assume that a thread stays on its stack.
func (t *thread) withRoom(work func(*thread, uintptr), argument uintptr) {
	here, spare := uintptr(unsafe.Pointer(&argument)), uintptr(0)
	if m := &t.mapping; m.find(here) && here-m.start < smallStack && string(m.name()) != "[stack]" { // which grows
		spare = bare.Allocate(spareStack)
	}
	if spare == 0 {
		work(t, argument)
		return
	}
	callOnStack(work, t, argument, spare+spareStack)
	bare.Free(spare, spareStack)
}
