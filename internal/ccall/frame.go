// Package ccall calls C from Go, and Go from C, without cgo.
package ccall

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Frame is one call of a C function whose arguments and result are integers or pointers.
// It may live on the stack. What its arguments point to may not: see [Keep].
type Frame struct {
	Target uintptr
	Args   api.Args
	Result uintptr
}

// Pointer returns the result of a function that returns an address in C's memory.
func (f *Frame) Pointer() unsafe.Pointer { return unsafe.Pointer(api.Pointer[byte](f.Result)) }

// Call calls a C function with any arguments. It suits code that is not hot.
//
//go:uintptrescapes
func Call(target uintptr, args ...uintptr) uintptr {
	f := Frame{Target: target}
	copy(f.Args[:], args)
	_ = f.Value(api.None)
	return f.Result
}

// CallArgs is [Call] in the form in which freestanding code takes it.
func CallArgs(target uintptr, args *api.Args) uintptr { return Call(target, args[:]...) }

var (
	never bool
	sink  unsafe.Pointer //nolint:unused // the compiler must believe that it is read
)

// Keep follows a call that was given p as a number. It keeps the object alive until then, and
// makes the compiler put it on the heap, because a callback can move the goroutine's stack.
func Keep(p unsafe.Pointer) {
	if never {
		sink = p
	}
}
