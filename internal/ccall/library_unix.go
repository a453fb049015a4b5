//go:build unix

package ccall

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Global is the scope in which the program itself finds symbols, such as libc's.
const Global = Library(purego.RTLD_DEFAULT)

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

// Preloaded returns the address of a function in a library that the program was started with, or 0.
func Preloaded(name string) uintptr { return Global.Symbol(name) }
