package ccall

import (
	"runtime"
	_ "unsafe" // for go:linkname

	"github.com/cleat-cl/cleat/internal/api"
)

// Thread is the runtime's record of an operating system thread. A new thread may reuse that of a dead one.
type Thread uintptr

//go:linkname getm runtime.getm
func getm() uintptr

// CurrentThread returns the thread to which the calling goroutine is locked.
func CurrentThread() Thread { return Thread(getm()) }

// idWord is the index of the word in which the runtime's record of a thread holds its ID. Reading it saves a system call
// per traced call. It is found by searching at start-up, so if a Go release moves it, the only loss is speed.
var idWord = findIDWord()

func findIDWord() int {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for i := range 16 {
		if api.Word(getm(), uintptr(i)) == uintptr(SystemThreadID()) {
			return i
		}
	}
	return api.None
}

// ID returns the kernel's number for the current thread.
func (t Thread) ID() uint32 {
	if idWord == api.None {
		return SystemThreadID()
	}
	return uint32(api.Word(uintptr(t), uintptr(idWord)))
}
