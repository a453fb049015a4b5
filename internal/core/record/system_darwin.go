package record

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
)

func openTrace(path []byte) (uintptr, syscall.Errno) {
	fd, err := unix.Open(string(path), unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC|unix.O_NOCTTY, 0o600)
	return uintptr(fd), errnoOf(err)
}

func closeFile(fd uintptr) { _ = unix.Close(int(fd)) }

func examine(fd uintptr) (facts, syscall.Errno) {
	var s unix.Stat_t
	err := unix.Fstat(int(fd), &s)
	return factsOf(&s), errnoOf(err)
}

func empty(fd uintptr) syscall.Errno {
	_ = unix.Fchmod(int(fd), 0o600) // traces hold kernel sources
	return errnoOf(unix.Ftruncate(int(fd), 0))
}

func readAt(fd uintptr, buffer []byte, offset uint64) []byte {
	n, _ := unix.Pread(int(fd), buffer, int64(offset))
	return buffer[:max(n, 0)]
}

func writeAt(fd uintptr, data []byte, offset uint64) syscall.Errno {
	n, err := unix.Pwrite(int(fd), data, int64(offset))
	if err == nil && n < len(data) {
		return unix.ENOSPC
	}
	return errnoOf(err)
}

func mapPages(fd uintptr, offset uint64, size uintptr) (uintptr, syscall.Errno) {
	address, err := unix.MmapPtr(int(fd), int64(offset), nil, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return uintptr(address), errnoOf(err)
}

func unmapPages(address, size uintptr) {
	_ = unix.MunmapPtr(unsafe.Pointer(api.Pointer[byte](address)), size)
}

// These are F_OFD_SETLK and F_OFD_GETLK.
const setLockCommand, getLockCommand = 90, 92

func controlLock(fd, command uintptr, request *unix.Flock_t) syscall.Errno {
	return errnoOf(unix.FcntlFlock(fd, int(command), request))
}
