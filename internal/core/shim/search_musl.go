//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// searchAsMusl finds the loader that musl would have given a library. musl does not tell its search path, which is
// LD_LIBRARY_PATH, the run paths of the library and of the program, and the system's directories.
func (t *thread) searchAsMusl(library uintptr) uintptr {
	loader := t.firstLoaderInList(getenv("LD_LIBRARY_PATH\x00"), nil)
	if loader == 0 {
		loader = t.firstLoaderInRunPath(library)
	}
	if loader == 0 {
		loader = t.firstLoaderInRunPath(dlopen(0, 0))
	}
	if loader == 0 {
		loader = t.firstLoaderInList(t.muslSystemPath(), nil)
	}
	return loader
}

// linkMap is the public start of a struct link_map. In musl, a library's handle points at one.
type linkMap struct{ base, _, dynamic uintptr }

func (t *thread) firstLoaderInRunPath(library uintptr) uintptr {
	const stringsTag, oldPathTag, pathTag = 5, 15, 29 // DT_STRTAB, DT_RPATH, DT_RUNPATH
	link := api.Pointer[linkMap](library)
	var strings, path uintptr
	for entry := link.dynamic; api.Word(entry, 0) != 0; entry += 16 {
		switch api.Word(entry, 0) {
		case stringsTag:
			strings = link.base + api.Word(entry, 1)
		case oldPathTag, pathTag:
			path = api.Word(entry, 1)
		}
	}
	if path == 0 || !t.mapping.find(link.dynamic) {
		return 0
	}
	origin, _ := splitPath(t.mapping.name())
	return t.firstLoaderInList(bare.CString(strings+path, unix.PathMax), origin)
}

// muslSystemPath returns the content of musl's path file, or the directories that musl searches without one.
func (t *thread) muslSystemPath() []byte {
	buffer := t.buffer[:]
	file, _, errno := syscall.RawSyscall6(unix.SYS_OPENAT, 0, literal(muslPathFile), unix.O_RDONLY|unix.O_CLOEXEC, 0, 0, 0)
	if errno != 0 {
		return buffer[:copy(buffer, "/lib:/usr/local/lib:/usr/lib")]
	}
	length, _, errno := syscall.RawSyscall6(unix.SYS_READ, file, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, file, 0, 0, 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return buffer[:length]
}

// firstLoaderInList searches directories that are separated by colons or line feeds. $ORIGIN stands for origin.
func (t *thread) firstLoaderInList(list, origin []byte) (loader uintptr) {
	for line, lines := cut(list, '\n'); len(line)+len(lines) > 0; line, lines = cut(lines, '\n') {
		for entry, rest := cut(line, ':'); loader == 0 && len(entry)+len(rest) > 0; entry, rest = cut(rest, ':') {
			switch path := bare.String(entry); {
			case bare.HasPrefix(path, "$ORIGIN"):
				loader = t.tryDirectory(bare.String(origin), path[len("$ORIGIN"):])
			case bare.HasPrefix(path, "${ORIGIN}"):
				loader = t.tryDirectory(bare.String(origin), path[len("${ORIGIN}"):])
			case path != "":
				loader = t.tryDirectory("", path)
			}
		}
	}
	return loader
}
