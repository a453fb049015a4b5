package ccall

// Returns holds the return addresses of a goroutine's innermost frames. Unused elements are 0.
type Returns [14]uintptr

// ReadReturns fills in the caller's return addresses. It follows the frame pointers,
// because runtime.Callers would cost more than all the rest of recording a call.
//
//go:noescape
func ReadReturns(to *Returns)

// CurrentGoroutine returns the address of the runtime's record of the calling goroutine. A new goroutine may reuse that of a dead one.
func CurrentGoroutine() uintptr
