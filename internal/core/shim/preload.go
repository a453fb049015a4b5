//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// forwardToLoader points the exported functions at the loader that the caller would have used.
// It takes no lock, because dlopen runs other code. Threads that race come to the same result.
func (t *thread) forwardToLoader(site uintptr) {
	loader := t.findLoader(site)
	if loader == 0 {
		complain("this program has no libOpenCL.so.1 to forward its calls to: install a loader (Debian: ocl-icd-libopencl1)")
	}
	for id := range below {
		if loader != 0 {
			if function := t.dlsym(loader, api.Funcs[id].Name); !isStub(function) {
				below[id] = function
			}
		}
	}
	clearDlerror()
	t.noteLoader(below[api.GetPlatformIDs])
	for id, target := range below {
		if target == 0 {
			target = stubAddress(firstMissingStub + uintptr(id))
		}
		routes[id].id = api.ID(id)
		routes[id].target.Store(target)
	}
}

// findLoader follows the dynamic linker's order. It has to, because the library has taken the loader's name.
func (t *thread) findLoader(site uintptr) uintptr {
	if t.isRealLoader(rtldNext) {
		return rtldNext
	}
	caller := openLibraryAt(site)
	if t.isRealLoader(caller) {
		return caller
	}
	var loader uintptr
	if Libc.RegisterAtFork != 0 {
		loader = t.searchAsGlibc(caller)
	} else {
		loader = t.searchAsMusl(caller)
	}
	dlclose(caller) // or the program could never unload it
	return loader
}

// isRealLoader reports whether a library or its dependencies offer OpenCL, other than by a shim.
func (t *thread) isRealLoader(library uintptr) bool {
	function := t.dlsym(library, "clGetPlatformIDs")
	if function == 0 || isStub(function) {
		return false
	}
	marker := t.dlsym(library, dispatch.ShimMarker)
	return marker == 0 || describeAddress(marker).base != describeAddress(function).base
}

// addressInfo is the C library's Dl_info.
type addressInfo struct{ path, base, _, _ uintptr }

func describeAddress(address uintptr) addressInfo {
	var info addressInfo
	callC(Libc.Dladdr, address, uintptr(unsafe.Pointer(&info)), 0, 0, 0)
	return info
}

// openLibraryAt returns a new reference to the library that holds an address, or else to the program.
func openLibraryAt(address uintptr) uintptr {
	name := describeAddress(address).path
	if library := dlopen(name, rtldNoLoad); library != 0 {
		return library
	}
	return dlopen(0, 0)
}

// tryDirectory opens the loader in a directory, whose path is given in two parts. It returns 0 if there is none.
func (t *thread) tryDirectory(origin, rest string) uintptr {
	if loader := t.tryLoader(t.join(origin, rest, "/libOpenCL.so.1")); loader != 0 {
		return loader
	}
	return t.tryLoader(t.join(origin, rest, "/libOpenCL.so"))
}

func (t *thread) tryLoader(path uintptr) uintptr {
	if *api.Pointer[byte](path) == 0 {
		return 0
	}
	if library := dlopen(path, 0); library != 0 && t.isRealLoader(library) {
		return library
	}
	return 0
}
