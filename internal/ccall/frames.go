package ccall

// Returns is the return addresses of a goroutine's innermost frames, and then zeros.
type Returns [14]uintptr

// ReadReturns follows the frame pointers, because runtime.Callers would cost more than the rest of a record.
//
//go:noescape
func ReadReturns(to *Returns)
