package bare

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These go straight to the kernel, which needs neither Go's runtime nor libc, and leaves errno alone.

// Allocate returns the address of fresh memory, or 0.
func Allocate(size uintptr) uintptr {
	address, _, errno := syscall.RawSyscall6(unix.SYS_MMAP, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, ^uintptr(0), 0)
	if errno != 0 {
		return 0
	}
	return address
}

// Free gives back what Allocate has returned.
func Free(address, size uintptr) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_MUNMAP, address, size, 0, 0, 0, 0)
}

// Sleep sleeps for less than a second.
func Sleep(nanos int64) {
	nap := unix.Timespec{Nsec: nanos}
	_, _, _ = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0, 0, 0, 0)
}

// unwatched is a futex on which nobody waits.
var unwatched uint32

// accessible has the kernel touch an aligned word, since a system call fails with EFAULT where the process would crash.
// To write, futex adds 0 to the word. To read, sigprocmask takes it as a mask, and then rejects its invalid first argument.
func accessible(word uintptr, write bool) bool {
	const wakeOpPrivate, addZero = 5 | 128, 1 << 28
	var errno syscall.Errno
	if write {
		_, _, errno = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&unwatched)), wakeOpPrivate, 0, 0, word, addZero)
	} else {
		_, _, errno = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, ^uintptr(0), word, 0, 8, 0, 0)
	}
	return word >= PageSize && errno != unix.EFAULT
}

// copyByKernel cannot crash, even if another thread unmaps the memory meanwhile. It fails for a device's memory, and in some sandboxes.
func copyByKernel(buffer []byte, address uintptr) bool {
	to, from := unix.Iovec{Base: &buffer[0], Len: uint64(len(buffer))}, unix.RemoteIovec{Base: address, Len: len(buffer)}
	thread, _, _ := syscall.RawSyscall6(unix.SYS_GETTID, 0, 0, 0, 0, 0, 0)
	n, _, errno := syscall.RawSyscall6(unix.SYS_PROCESS_VM_READV, thread, uintptr(unsafe.Pointer(&to)), 1, uintptr(unsafe.Pointer(&from)), 1, 0)
	return errno == 0 && n == uintptr(len(buffer))
}
