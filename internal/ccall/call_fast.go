//go:build linux && (amd64 || arm64) && !cleat_portable

package ccall

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Path names the way in which this build calls C.
const Path = "trampoline"

//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(trampoline uintptr, arg unsafe.Pointer) int32

// The assembly sets these to the addresses of its trampolines, which follow C's convention.
var callShort, callLong, callValue, callBatch uintptr

// shortArgs is how many arguments travel in registers on both architectures.
const shortArgs = 6

// Status calls a function of n arguments that returns cl_int.
func (f *Frame) Status(n int) api.Status {
	trampoline := callShort
	if n > shortArgs {
		trampoline = callLong
	}
	return api.Status(cgocall(trampoline, unsafe.Pointer(f)))
}

// Value calls a function and stores its result. Unless errcode is api.None, that argument
// is supplied here, and what the function writes to it is returned.
func (f *Frame) Value(errcode int) api.Status {
	// The trampoline finds its frame again by its distance from the top of the stack,
	// so it gets a copy that is sure to be there.
	local := *f
	local.Result = uintptr(errcode)
	status := cgocall(callValue, unsafe.Pointer(&local))
	f.Result = local.Result
	return api.Status(status)
}

type batch struct {
	next *Frame
	left int
}

// Batch calls functions that return cl_int in one switch from Go to C, until one fails.
// It returns how many succeeded. The frames escape to the heap.
func Batch(frames []Frame) (int, api.Status) {
	if len(frames) == 0 {
		return 0, api.CL_SUCCESS
	}
	status := cgocall(callBatch, unsafe.Pointer(&batch{&frames[0], len(frames)}))
	Keep(unsafe.Pointer(&frames[0]))
	return int(frames[0].Result), api.Status(status)
}
