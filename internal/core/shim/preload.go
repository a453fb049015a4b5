//go:build linux

package shim

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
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
	caller := t.libraryAt(site)
	if t.isRealLoader(caller) {
		return caller
	}
	directories := t.searchPath(caller)
	defaults := len(directories)
	for defaults > max(len(directories)-4, 0) && isSystemDirectory(directories[defaults-1].path()) {
		defaults--
	}
	loader := t.firstIn(directories[:defaults])
	if loader == 0 {
		loader = t.tryLoader(uintptr(unsafe.Pointer(&Config.Loader)))
	}
	if loader == 0 {
		loader = t.firstIn(directories[defaults:])
	}
	return loader
}

// isRealLoader reports whether a library or its dependencies offer OpenCL, other than by a shim.
func (t *thread) isRealLoader(library uintptr) bool {
	function := t.dlsym(library, "clGetPlatformIDs")
	if function == 0 || isStub(function) {
		return false
	}
	marker := t.dlsym(library, dispatch.ShimMarker)
	return marker == 0 || t.libraryAt(marker) != t.libraryAt(function)
}

// libraryAt returns a handle for the library that holds an address, or else for the program.
func (t *thread) libraryAt(address uintptr) uintptr {
	const rtldDLLinkMap = 2
	info, linkMap, name := &t.handles[0], &t.handles[4], uintptr(0)
	if int32(callC(Libc.Dladdr1, address, uintptr(unsafe.Pointer(info)), uintptr(unsafe.Pointer(linkMap)), rtldDLLinkMap, 0)) != 0 {
		name = api.Word(*linkMap, 1)
	}
	if library := dlopen(name, rtldNoLoad); library != 0 {
		return library
	}
	return dlopen(0, 0)
}

// directory is glibc's Dl_serpath.
type directory struct{ name, _ uintptr }

func (d directory) path() string { return bare.String(bare.CString(d.name, unix.PathMax)) }

// searchPath lists where the dynamic linker looks for a library's dependencies, apart from its cache.
func (t *thread) searchPath(library uintptr) []directory {
	const rtldDISerinfo, rtldDISerinfoSize = 4, 5
	info := uintptr(unsafe.Pointer(&t.buffer))
	if int32(callC(Libc.Dlinfo, library, rtldDISerinfoSize, info, 0, 0)) != 0 {
		return nil
	}
	// Loading a library may reuse the thread's buffer.
	list := bare.Allocate(api.Word(info, 0))
	if list == 0 {
		return nil
	}
	*api.Pointer[[2]uintptr](list) = *api.Pointer[[2]uintptr](info)
	if int32(callC(Libc.Dlinfo, library, rtldDISerinfo, list, 0, 0)) != 0 {
		return nil
	}
	return unsafe.Slice(api.Pointer[directory](list+16), *api.Pointer[uint32](list + 8))
}

// isSystemDirectory reports whether the cache comes before a directory. glibc does not say.
func isSystemDirectory(path string) bool {
	const usr, multiarch = "/usr", "-linux-gnu"
	if len(path) > len(usr) && path[:len(usr)] == usr {
		path = path[len(usr):]
	}
	return path == "/lib" || path == "/lib64" || len(path) > len(multiarch) && path[:5] == "/lib/" && path[len(path)-len(multiarch):] == multiarch
}

func (t *thread) firstIn(directories []directory) (loader uintptr) {
	for i := 0; i < len(directories) && loader == 0; i++ {
		if loader = t.tryLoader(t.join(directories[i].path(), "/libOpenCL.so.1")); loader == 0 {
			loader = t.tryLoader(t.join(directories[i].path(), "/libOpenCL.so"))
		}
	}
	return loader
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
