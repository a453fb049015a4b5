package ccall

import "golang.org/x/sys/windows"

// SystemThreadID asks the system for the number of the current thread.
func SystemThreadID() uint32 { return windows.GetCurrentThreadId() }
