package record

import (
	"syscall"

	"golang.org/x/sys/windows"
)

const diskFull = windows.ERROR_DISK_FULL

func openTrace(path []byte, how opening) (uintptr, syscall.Errno) {
	disposition := [...]uint32{existing: windows.OPEN_EXISTING, create: windows.OPEN_ALWAYS, createNew: windows.CREATE_NEW}[how]
	name, err := windows.UTF16PtrFromString(string(path))
	if err != nil {
		return 0, errnoOf(err)
	}
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE // the collector replaces it
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, sharing, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	return uintptr(handle), errnoOf(err)
}

func closeFile(fd uintptr) { _ = windows.CloseHandle(windows.Handle(fd)) }

func examine(fd uintptr) (facts, syscall.Errno) {
	if kind, err := windows.GetFileType(windows.Handle(fd)); kind != windows.FILE_TYPE_DISK {
		return facts{}, errnoOf(err)
	}
	var s windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(fd), &s)
	return facts{device: uint64(s.VolumeSerialNumber), inode: uint64(s.FileIndexHigh)<<32 | uint64(s.FileIndexLow),
		size: uint64(s.FileSizeHigh)<<32 | uint64(s.FileSizeLow), regular: true, removed: s.NumberOfLinks == 0}, errnoOf(err)
}

func empty(fd uintptr) syscall.Errno { return errnoOf(windows.Ftruncate(windows.Handle(fd), 0)) }

func at(offset uint64) *windows.Overlapped {
	return &windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32)}
}

func readAt(fd uintptr, buffer []byte, offset uint64) []byte {
	var n uint32
	_ = windows.ReadFile(windows.Handle(fd), buffer, &n, at(offset))
	return buffer[:n]
}

func writeAt(fd uintptr, data []byte, offset uint64) syscall.Errno {
	return errnoOf(windows.WriteFile(windows.Handle(fd), data, new(uint32), at(offset)))
}

func mapPages(fd uintptr, offset uint64, size uintptr) (uintptr, syscall.Errno) {
	section, err := windows.CreateFileMapping(windows.Handle(fd), nil, windows.PAGE_READWRITE, 0, 0, nil)
	if err != nil {
		return 0, errnoOf(err)
	}
	defer closeFile(uintptr(section)) // the view keeps it
	address, err := windows.MapViewOfFile(section, windows.FILE_MAP_WRITE, uint32(offset>>32), uint32(offset), size)
	return address, errnoOf(err)
}

func unmapPages(address, _ uintptr) { _ = windows.UnmapViewOfFile(address) }

type lockMode = uint32

const unlocked, shared, exclusive = 0, windows.LOCKFILE_FAIL_IMMEDIATELY, shared | windows.LOCKFILE_EXCLUSIVE_LOCK

// setLock takes a byte far beyond the data, because a lock here also bars reading and writing.
func setLock(fd uintptr, which lock, mode lockMode) syscall.Errno {
	place := at(1<<62 + uint64(which))
	if mode == unlocked {
		return errnoOf(windows.UnlockFileEx(windows.Handle(fd), 0, 1, 0, place))
	}
	errno := errnoOf(windows.LockFileEx(windows.Handle(fd), mode, 0, 1, 0, place))
	if errno == windows.ERROR_LOCK_VIOLATION {
		return syscall.EAGAIN
	}
	return errno
}

// othersHold tries to take the lock, since Windows cannot be asked about one. This opening's own share of
// the writerLock would be in the way. It is safe to let go of that for a moment, because the caller has the setupLock.
func othersHold(fd uintptr, which lock) bool {
	conflicting := lockMode(shared)
	if which == writerLock {
		conflicting = exclusive
		if setLock(fd, which, unlocked) == 0 {
			defer func() { _ = setLock(fd, which, shared) }()
		}
	}
	return setLock(fd, which, conflicting) != 0 || setLock(fd, which, unlocked) != 0
}
