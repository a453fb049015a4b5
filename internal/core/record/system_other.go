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

// Only Linux has the shim, so here the runtime may help.

func errnoOf(err error) syscall.Errno {
	if errno, ok := errors.AsType[syscall.Errno](err); ok || err == nil {
		return errno
	}
	return syscall.EIO
}

func prefault(_, _ uintptr) {}

var shortNap, longNap = time.Millisecond, 50 * time.Millisecond

// sleepWhile waits until a word is no longer value, or the time is up. It polls, for want of a futex that processes share.
func (f *File) sleepWhile(word unsafe.Pointer, value uintptr, timeout *time.Duration) {
	const looks = 10
	for i := 0; i < looks && atomic.LoadUint32((*uint32)(word)) == uint32(value); i++ {
		time.Sleep(*timeout / looks)
	}
}

func wake(unsafe.Pointer) {}

func wallClock() int64 { return time.Now().UnixNano() }

func kernelTrustsCounter() bool { return false }

// identifyRun knows of no run, since the variables of other processes are closed.
func identifyRun([]byte) uint32 { return 0 }

// ProcessID returns the process's ID.
func ProcessID() uint64 { return uint64(os.Getpid()) }

func hostName(room *[maxHostName]byte) []byte {
	name, _ := os.Hostname()
	return room[:copy(room[:], name)]
}

func commandLine(room []byte) []byte { return room[:copy(room, strings.Join(os.Args, "\x00")+"\x00")] }

func (r *ranking) readEnvironment() {
	for _, variable := range os.Environ() {
		r.consider([]byte(variable))
	}
}
