//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// changing guards all that threads share. Nobody holds it while calling a loader or a driver.
var changing bare.Lock

// literal returns the address of a constant that ends with NUL.
func literal(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }

func getenv(name string) []byte {
	return bare.CString(callC(Libc.Getenv, literal(name), 0, 0, 0, 0), unix.PathMax)
}

func monotonic(uintptr) uint64 {
	var now unix.Timespec
	callC(Libc.ClockGettime, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	return uint64(now.Sec*1e9 + now.Nsec)
}

// savedErrno hides the shim's own calls to C from the program. Its system calls leave errno alone anyway.
type savedErrno struct {
	location *int32
	value    int32
}

func saveErrno() savedErrno {
	location := api.Pointer[int32](callC(Libc.ErrnoLocation, 0, 0, 0, 0, 0))
	return savedErrno{location, *location}
}

func (t *thread) saveErrno() savedErrno { return savedErrno{t.errno, *t.errno} }

func (e savedErrno) restore() { *e.location = e.value }

// signalMask is a thread's set of blocked signals.
type signalMask uint64

// blockSignals keeps handlers from running while the thread has no state, whose busy flag would tell them to keep off.
// Signals for faults stay open, because the kernel kills a thread that has blocked its own fault.
func blockSignals() signalMask {
	const faults = 1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGSYS-1)
	return (^signalMask(faults)).block()
}

// block adds the signals to the thread's mask, and returns the mask as it was.
func (m signalMask) block() (before signalMask) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_BLOCK, uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&before)), 8, 0, 0)
	return before
}

func (m signalMask) restore() {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&m)), 0, 8, 0, 0)
}

// complain writes a line to the standard error.
func complain(parts ...string) {
	var line bare.Line
	say(line.Add("cleat: ").Add(parts...))
}

// say writes a line to the standard error. If that fails, the signal that the kernel sends for it does not reach the program.
func say(line *bare.Line) {
	text, signals := line.Ended(), signalMask(1<<(unix.SIGPIPE-1)|1<<(unix.SIGXFSZ-1)).block()
	switch _, _, errno := syscall.RawSyscall6(unix.SYS_WRITE, 2, uintptr(unsafe.Pointer(&text[0])), uintptr(len(text)), 0, 0, 0); errno {
	case unix.EPIPE:
		discardPending(unix.SIGPIPE)
	case unix.EFBIG:
		discardPending(unix.SIGXFSZ)
	}
	signals.restore()
}

func discardPending(signal syscall.Signal) {
	set, noWait := signalMask(1)<<uint(signal-1), unix.Timespec{}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&set)), 0, uintptr(unsafe.Pointer(&noWait)), 8, 0, 0)
}

// join puts the parts of a C string together in the thread's path, and returns its address.
func (t *thread) join(parts ...string) uintptr {
	length := 0
	for _, part := range parts {
		length += copy(t.path[length:len(t.path)-1], part)
	}
	t.path[length] = 0
	return uintptr(unsafe.Pointer(&t.path))
}

const (
	rtldLazy, rtldNoLoad = 1, 4
	rtldNext             = ^uintptr(0)
)

func dlopen(path, flags uintptr) uintptr { return callC(Libc.Dlopen, path, rtldLazy|flags, 0, 0, 0) }

func dlclose(library uintptr) { callC(Libc.Dlclose, library, 0, 0, 0, 0) }

func (t *thread) dlsym(library uintptr, name string) uintptr {
	return callC(Libc.Dlsym, library, t.join(name), 0, 0, 0)
}

// clearDlerror keeps the program from finding the shim's failures.
func clearDlerror() { callC(Libc.Dlerror, 0, 0, 0, 0, 0) }
