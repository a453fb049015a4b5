//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// A call that begins while another is open usually comes from a callback. But a callback may also have thrown an exception
// or called longjmp, and then the open call will never return. Only the stack tells these cases apart.

// maxDepth is how many calls can be open on a thread. Deeper ones are passed on unrecorded.
const maxDepth = 64

// openCall is a call that has not returned.
type openCall struct {
	stack uintptr // just above the word that holds its return address
	site  uintptr // that return address
	id    api.ID
}

// abandonLeftCalls closes the open calls whose frames are gone, seen from a new call at a place on the stack.
func (t *thread) abandonLeftCalls(stack uintptr) {
	for t.depth > 0 && t.open[t.depth-1].wasLeft(stack) {
		t.abandonDownTo(t.depth - 1)
	}
}

func (t *thread) abandonDownTo(depth int) {
	for ; t.depth > depth; t.depth-- {
		if t.Lane != nil {
			t.lane.Abandon(t.open[t.depth-1].id)
		}
	}
}

// wasLeft reports whether the stack has shrunk past the call's frame, or has been written over there since.
func (o *openCall) wasLeft(stack uintptr) bool {
	if stack >= o.stack && !onSignalStack() {
		return true
	}
	// The frame may have been on a coroutine's stack, which has been freed.
	return bare.Reach(o.stack-8, 8, false) != 8 || api.Word(o.stack-8, 0) != o.site
}

func onSignalStack() bool {
	const onStack = 1 // SS_ONSTACK
	var current struct{ base, flags, size uintptr }
	_, _, _ = syscall.RawSyscall6(unix.SYS_SIGALTSTACK, 0, uintptr(unsafe.Pointer(&current)), 0, 0, 0, 0)
	return current.flags&onStack != 0
}
