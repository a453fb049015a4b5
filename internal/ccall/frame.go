// Package ccall calls C from Go, and Go from C, without cgo.
package ccall

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Frame is one call of a C function whose arguments and result are integers or pointers.
// The Frame may be on a goroutine's stack, but the memory that its arguments point to may not: see [Keep].
type Frame struct {
	Target uintptr
	Args   api.Args
	Result uintptr
}

// Pointer returns the result of a function that returns an address in C's memory.
func (f *Frame) Pointer() unsafe.Pointer { return unsafe.Pointer(api.Pointer[byte](f.Result)) }

// Call calls a C function with any arguments. It allocates, so frequent calls use a Frame instead.
//
//go:uintptrescapes
func Call(target uintptr, args ...uintptr) uintptr {
	f := Frame{Target: target}
	copy(f.Args[:], args)
	_ = f.Value(api.None)
	return f.Result
}

// CallArgs is [Call] with the signature that dispatch.Asker needs.
func CallArgs(target uintptr, args *api.Args) uintptr { return Call(target, args[:]...) }

var (
	never bool
	sink  unsafe.Pointer //nolint:unused // the compiler must believe that it is read
)

// Keep must follow each call that was given p as a uintptr. It keeps the object alive until then, and makes
// the compiler allocate it on the heap. The stack will not do, because a callback into Go can move it.
func Keep(p unsafe.Pointer) {
	if never {
		sink = p
	}
}
