//go:build linux

// Package inherit starts a program in the state in which this process was started, as if cleat were not in between.
//
// Before main runs, Go's runtime replaces the actions of ignored signals, unblocks signals, raises the limit on
// open files, and opens /dev/null in place of a closed standard descriptor. os/exec undoes only some of that.
// So this package reads the state before the runtime starts, and has its own fork and exec.
// Everything else, such as the umask, the other limits and the other descriptors, Go leaves alone.
package inherit

import (
	"syscall"
	"unsafe"
)

// signalSet is the kernel's: bit N-1 stands for signal N.
type signalSet uint64

const (
	lastSignal    = 64
	signalSetSize = unsafe.Sizeof(signalSet(0))
)

// action is the kernel's struct sigaction.
type action struct {
	handler, flags, restorer uintptr
	mask                     signalSet
}

const ignoreHandler = 1 // SIG_IGN

// initial is the part of the process's first state that Go's runtime changes.
var initial struct {
	early            bool // the hook has captured it, before the runtime started
	ignored, blocked signalSet
	openFiles        syscall.Rlimit
	closed           [3]bool // the standard input, output and error
}

// capture fills in initial. The assembly in hook_linux.s calls it before the runtime has started,
// so it must not allocate or use any package that needs initialising.
//
//go:norace
//go:nocheckptr
func capture() {
	for signal := range uintptr(lastSignal) {
		var current action
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal+1, 0, uintptr(unsafe.Pointer(&current)), signalSetSize, 0, 0)
		if current.handler == ignoreHandler {
			initial.ignored |= 1 << signal
		}
	}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, 0, 0, uintptr(unsafe.Pointer(&initial.blocked)), signalSetSize, 0, 0)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRLIMIT64, 0, syscall.RLIMIT_NOFILE, 0, uintptr(unsafe.Pointer(&initial.openFiles)), 0, 0)
	for descriptor := range initial.closed {
		_, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(descriptor), syscall.F_GETFD, 0)
		initial.closed[descriptor] = errno == syscall.EBADF
	}
	initial.early = true
}

// Should a Go release stop calling the hook, programs must still start. They then get the state that the runtime
// has left, in which SIGHUP and SIGINT are still ignored if they were, as under nohup.
func init() {
	if !initial.early {
		capture()
		initial.early = false
	}
}

// Ignored reports whether this process was started with a signal ignored.
func Ignored(signal syscall.Signal) bool { return initial.ignored&(1<<(signal-1)) != 0 }
