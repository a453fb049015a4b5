//go:build linux

package shim

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// searchAsGlibc finds the loader that glibc would have given a library: in the library's search path,
// then in the dynamic linker's cache, and then in the system's directories.
func (t *thread) searchAsGlibc(library uintptr) uintptr {
	const maxSystemDirectories = 4
	directories := t.searchPath(library)
	own := len(directories)
	for own > max(len(directories)-maxSystemDirectories, 0) && isSystemDirectory(directories[own-1].path()) {
		own--
	}
	loader := t.firstLoaderIn(directories[:own])
	if loader == 0 {
		loader = t.tryLoader(uintptr(unsafe.Pointer(&Config.Loader)))
	}
	if loader == 0 {
		loader = t.firstLoaderIn(directories[own:])
	}
	return loader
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
	list := bare.Allocate(api.Word(info, 0)) // it may be longer than the buffer
	if list == 0 {
		return nil
	}
	*api.Pointer[[2]uintptr](list) = *api.Pointer[[2]uintptr](info)
	if int32(callC(Libc.Dlinfo, library, rtldDISerinfo, list, 0, 0)) != 0 {
		return nil
	}
	return unsafe.Slice(api.Pointer[directory](list+16), *api.Pointer[uint32](list + 8))
}

// isSystemDirectory reports whether glibc searches a directory only after its cache. Its own list does not say.
func isSystemDirectory(path string) bool {
	const usr, multiarch = "/usr", "-linux-gnu"
	if len(path) > len(usr) && path[:len(usr)] == usr {
		path = path[len(usr):]
	}
	return path == "/lib" || path == "/lib64" || len(path) > len(multiarch) && path[:5] == "/lib/" && path[len(path)-len(multiarch):] == multiarch
}

func (t *thread) firstLoaderIn(directories []directory) (loader uintptr) {
	for i := 0; i < len(directories) && loader == 0; i++ {
		loader = t.tryDirectory("", directories[i].path())
	}
	return loader
}
