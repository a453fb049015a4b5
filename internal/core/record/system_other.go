//go:build !linux

package record

import (
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// Only Linux has the shim, so this code may use Go's runtime.

func errnoOf(err error) syscall.Errno {
	if errno, ok := errors.AsType[syscall.Errno](err); ok || err == nil {
		return errno
	}
	return syscall.EIO
}

func prefault(_, _ uintptr) {}

var shortNap, longNap = time.Millisecond, 50 * time.Millisecond

// sleepWhile waits until a word is no longer value, or the time is up. It polls, because these systems have no futex that processes can share.
func (f *File) sleepWhile(word unsafe.Pointer, value uintptr, timeout *time.Duration) {
	const looks = 10
	for i := 0; i < looks && atomic.LoadUint32((*uint32)(word)) == uint32(value); i++ {
		time.Sleep(*timeout / looks)
	}
}

func wake(unsafe.Pointer) {}

func wallClock() int64 { return time.Now().UnixNano() }

// ProcessID returns the process's ID.
func ProcessID() uint64 { return uint64(os.Getpid()) }

// workspace is empty, because Go's stacks grow.
type workspace struct{}

func (*workspace) kernelTrustsCounter() bool { return false }

// identifyRun returns 0 for no run, since the environments of other processes cannot be read.
func (*workspace) identifyRun([]byte) uint32 { return 0 }

func (*workspace) hostName() []byte {
	name, _ := os.Hostname()
	return []byte(name)
}

func (*workspace) commandLine() []byte { return []byte(strings.Join(os.Args, "\x00") + "\x00") }

func (*workspace) readEnvironment(r *ranking) {
	for _, variable := range os.Environ() {
		r.consider([]byte(variable))
	}
}

// Only cleat trace makes live files, and it runs only on Linux.

func (*File) mayUseLiveFile(Mode) bool { return false }
func (*path) exists() bool             { return false }
func (*path) makeEmptyFile() bool      { return false }
func (*path) resize(uint64)            {}
func (*path) remove()                  {}
func (*path) addWorkingDirectory()     {}

// There is no guard. Windows refuses to cut a file that is mapped, and on macOS that kills the program.

func installGuard()                    {}
func (*region) addGuard(*uintptr) bool { return true }
func (*region) removeGuard()           {}
func (*region) attach(uintptr) bool    { return true }
func (*region) detach()                {}
