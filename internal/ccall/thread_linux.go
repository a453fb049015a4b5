package ccall

import "golang.org/x/sys/unix"

// SystemThreadID asks the system for the number of the current thread.
func SystemThreadID() uint32 { return uint32(unix.Gettid()) }
