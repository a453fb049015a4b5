package ccall

import (
	"math"
	"sync"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// String is a NUL-terminated copy of a Go string. It is valid until Free.
type String struct{ bytes []byte }

var stringPool = sync.Pool{New: func() any { return new(String) }}

// NewString copies s. As in C, the text ends at its first NUL.
func NewString(s string) *String {
	c := stringPool.Get().(*String)
	c.bytes = append(append(c.bytes[:0], s...), 0)
	return c
}

// Address returns the copy's address.
func (s *String) Address() uintptr { return uintptr(unsafe.Pointer(&s.bytes[0])) }

// Free returns the copy to a pool.
func (s *String) Free() { stringPool.Put(s) }

// GoString copies the C string at address, which may be NULL.
func GoString(address uintptr) string { return string(bare.CString(address, math.MaxInt)) }
