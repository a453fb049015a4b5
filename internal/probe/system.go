package probe

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/record"
)

// changing guards all that threads share. Nobody holds it while calling a loader or a driver.
var changing spinLock

type spinLock struct{ held atomic.Bool }

func (l *spinLock) lock() {
	for l.held.Swap(true) {
		yield()
	}
}

func (l *spinLock) unlock() { l.held.Store(false) }

// yield sleeps, because a holder of lower priority would not get the processor otherwise.
func yield() {
	nap := unix.Timespec{Nsec: 20_000}
	_, _, _ = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0, 0, 0, 0)
}

// allocate returns zeroed memory that is never freed, or nil.
func allocate[T any]() *T {
	var value *T
	return api.Pointer[T](record.Allocate(unsafe.Sizeof(*value)))
}

func askC(target uintptr, args *api.Args) uintptr {
	return callC(target, args[0], args[1], args[2], args[3], args[4])
}

// literal returns the address of a constant that ends with NUL.
func literal(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }

func getenv(name string) []byte {
	return record.CString(callC(Libc.Getenv, literal(name), 0, 0, 0, 0), unix.PathMax)
}

func monotonic(uintptr) uint64 {
	var now unix.Timespec
	callC(Libc.ClockGettime, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	return uint64(now.Sec*1e9 + now.Nsec)
}

// savedErrno hides the probe's own calls to C from the program. Its system calls leave errno alone anyway.
type savedErrno struct {
	location *int32
	value    int32
}

func saveErrno() savedErrno {
	location := api.Pointer[int32](callC(Libc.ErrnoLocation, 0, 0, 0, 0, 0))
	return savedErrno{location, *location}
}

func (e savedErrno) restore() { *e.location = e.value }

// complain writes a line to the standard error.
func complain(parts ...string) {
	var line [1024]byte
	n := copy(line[:], "cleat: ")
	for _, part := range parts {
		n += copy(line[n:len(line)-1], part)
	}
	for i, c := range line[:n] {
		if c < ' ' || c == 0x7f {
			line[i] = '?'
		}
	}
	line[n] = '\n'
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, 2, uintptr(unsafe.Pointer(&line)), uintptr(n+1), 0, 0, 0)
}

// join puts a C string into the thread's path, and returns its address.
func (t *thread) join(first, second string) uintptr {
	room := t.path[:len(t.path)-1]
	n := copy(room, first)
	t.path[n+copy(room[n:], second)] = 0
	return uintptr(unsafe.Pointer(&t.path))
}

const (
	rtldLazy, rtldNoLoad = 1, 4
	rtldNext             = ^uintptr(0)
)

func dlopen(path, flags uintptr) uintptr { return callC(Libc.Dlopen, path, rtldLazy|flags, 0, 0, 0) }

func (t *thread) dlsym(library uintptr, name string) uintptr {
	return callC(Libc.Dlsym, library, t.join(name, ""), 0, 0, 0)
}

// clearDlerror keeps the program from finding the probe's failures.
func clearDlerror() { callC(Libc.Dlerror, 0, 0, 0, 0, 0) }
