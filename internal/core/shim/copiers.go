//go:build linux

package shim

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/staging"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// The threads that copy for --fast-transfers. They are made on demand, take no signals, and end after a second without work.

var (
	engine  staging.Engine
	watcher staging.Watcher
	// sleepers counts the threads that nobody has yet decided to wake, and calls the decisions that none has yet taken up.
	sleepers, calls atomic.Int32
)

// configureStaging reports whether it is wanted.
func configureStaging() bool {
	wanted := getenv(staging.Variable + "\x00")
	if !timing.Flag(wanted) {
		return false
	}
	engine.Wake, engine.Now = wakeCopier, monotonicNow
	watcher.Engine, watcher.Always = &engine, bare.String(wanted) == staging.Always
	pipe.Watcher, tracker.Spans = &watcher, &engine.Spans
	var cores [16]uint64
	_, _, _ = syscall.RawSyscall6(unix.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(cores), uintptr(unsafe.Pointer(&cores)), 0, 0, 0)
	for _, word := range cores {
		for ; word != 0; word &= word - 1 {
			watcher.Cores++
		}
	}
	return true
}

func monotonicNow() uint64 { return monotonic(0) }

func forgetStaging() {
	if watcher.Engine != nil {
		watcher.Forget()
		sleepers.Store(0)
		calls.Store(0)
	}
}

func takeOne(count *atomic.Int32) bool {
	for n := count.Load(); n > 0; n = count.Load() {
		if count.CompareAndSwap(n, n-1) {
			return true
		}
	}
	return false
}

const futexWait, futexWake = 128, 129 // within the process

func wakeCopier() bool {
	if takeOne(&sleepers) {
		calls.Add(1)
		_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&calls)), futexWake, 1, 0, 0, 0)
		return true
	}
	if Libc.CreateThread == 0 || Libc.DetachThread == 0 {
		return false
	}
	var created uintptr
	signals := blockSignals()
	failure := int32(callC(Libc.CreateThread, uintptr(unsafe.Pointer(&created)), 0, stubAddress(copierStub), 0, 0))
	if signals.restore(); failure == 0 {
		callC(Libc.DetachThread, created, 0, 0, 0, 0)
	}
	return failure == 0
}

func runCopier() {
	for {
		engine.Work()
		sleepers.Add(1)
		for !takeOne(&calls) {
			patience := unix.Timespec{Sec: 1}
			_, _, errno := syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&calls)), futexWait, 0, uintptr(unsafe.Pointer(&patience)), 0, 0)
			if errno == unix.ETIMEDOUT && takeOne(&sleepers) {
				return
			}
		}
	}
}
