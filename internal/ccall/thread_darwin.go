package ccall

import "unsafe"

var askThreadID = Global.Symbol("pthread_threadid_np")

// SystemThreadID asks the system for the number of the current thread.
func SystemThreadID() uint32 {
	var id uint64
	Call(askThreadID, 0, uintptr(unsafe.Pointer(&id)))
	return uint32(id)
}
