package record

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
)

const diskFull = unix.ENOSPC

func openTrace(path []byte, how opening) (uintptr, syscall.Errno) {
	flags := unix.O_RDWR | unix.O_CLOEXEC | unix.O_NOCTTY
	if how != existing {
		flags |= unix.O_CREAT
	}
	if how == createNew {
		flags |= unix.O_EXCL
	}
	low, err := unix.Open(string(path), flags, 0o600)
	if err != nil {
		return 0, errnoOf(err)
	}
	// A program counts on the low descriptors. The usual limit is 256.
	defer closeFile(uintptr(low))
	fd, err := unix.FcntlInt(uintptr(low), unix.F_DUPFD_CLOEXEC, 200)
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
