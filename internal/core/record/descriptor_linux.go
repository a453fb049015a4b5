package record

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A program counts on the low descriptors: it closes 0 to 2, names numbers in dup2, and expects open to return the
// lowest that is free. The kernel gives cleat the lowest too, so each of cleat's descriptors is moved up at once.

// highDescriptor bounds the numbers that cleat takes, because the kernel keeps a table up to the highest, and fork copies it.
// In a process with threads, each growth of that table takes 10 ms or more. So there is room for all of cleat's below the bound.
const highDescriptor, room = 4096, 64

// openAside opens a file on a descriptor that is out of the program's way. The path ends with NUL.
// The last descriptor that the program has free is only borrowed, for a file that is read and closed at once.
func openAside(path *byte, flags uintptr) (uintptr, syscall.Errno) {
	plugged := plugStandardDescriptors()
	fd, errno := openFile(path, flags)
	if errno == 0 && !OwnsProcess {
		fd, errno = moveUp(fd, flags == unix.O_RDONLY)
	}
	for standard := range uintptr(3) {
		if plugged&(1<<standard) != 0 {
			closeFile(standard)
		}
	}
	return fd, errno
}

func openFile(path *byte, flags uintptr) (uintptr, syscall.Errno) {
	cwd := unix.AT_FDCWD
	fd, _, errno := syscall.RawSyscall6(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(path)), flags|unix.O_CLOEXEC|unix.O_NOCTTY, 0o600, 0, 0)
	return fd, errno
}

// plugStandardDescriptors fills those of 0 to 2 that are closed, and returns a bit for each. Otherwise another thread's
// write to its closed standard error could reach the trace. A plug fails reads and writes just as a closed descriptor does.
func plugStandardDescriptors() (plugged uint) {
	for standard := range uintptr(3) {
		if _, errno := fcntl(standard, unix.F_GETFD, 0); errno != unix.EBADF {
			continue
		}
		if fd, errno := openFile(unsafe.StringData("/\x00"), unix.O_PATH); errno == 0 && fd < 3 {
			plugged |= 1 << fd
		} else if errno == 0 {
			closeFile(fd)
		}
	}
	return plugged
}

// moveUp gives a descriptor one of the highest numbers that are free.
func moveUp(low uintptr, mayStay bool) (uintptr, syscall.Errno) {
	top := uintptr(min(softLimit(unix.RLIMIT_NOFILE), highDescriptor-room))
	for gap := uintptr(1); low+gap < top; gap *= 2 {
		if fd, errno := fcntl(low, unix.F_DUPFD_CLOEXEC, top-gap); errno == 0 {
			closeFile(low)
			return fd, 0
		}
	}
	if mayStay || low+1 >= highDescriptor-room {
		return low, 0
	}
	closeFile(low)
	return noDescriptor, unix.EMFILE
}

func fcntl(fd, command, argument uintptr) (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall6(unix.SYS_FCNTL, fd, command, argument, 0, 0, 0)
	return result, errno
}

func softLimit(resource uintptr) uint64 {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, resource, 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return limit.Cur
}
