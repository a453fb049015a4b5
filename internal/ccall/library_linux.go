package ccall

import (
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/cleat-cl/cleat/internal/api"
)

// Library is an open shared library. It is never closed: drivers leave threads running.
// Two names of one file give equal values.
type Library uintptr

// OpenLibrary opens a library by path, or by name on the dynamic linker's search path.
// It binds every symbol at once, so that a missing one is an error now and not an abort later.
func OpenLibrary(name string) (Library, error) {
	runtime.LockOSThread() // dlerror's text belongs to the thread
	defer runtime.UnlockOSThread()
	defer SaveSignals().Repair()
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return Library(handle), err
}

// Symbol returns the address of a symbol in the library or its dependencies, or 0.
func (l Library) Symbol(name string) uintptr {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	address, _ := purego.Dlsym(uintptr(l), name)
	return address
}

// Path returns the file that the dynamic linker chose.
func (l Library) Path() string {
	const rtldDILinkMap = 2
	var linkMap uintptr
	dlinfo := Library(purego.RTLD_DEFAULT).Symbol("dlinfo")
	if dlinfo == 0 || int32(Call(dlinfo, uintptr(l), rtldDILinkMap, uintptr(unsafe.Pointer(&linkMap)))) != 0 {
		return ""
	}
	return GoString(api.Word(linkMap, 1))
}
