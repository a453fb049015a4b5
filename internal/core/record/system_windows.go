package record

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func openTrace(path []byte) (uintptr, syscall.Errno) {
	name, err := windows.UTF16PtrFromString(string(path))
	if err != nil {
		return 0, errnoOf(err)
	}
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE // the collector replaces it
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, sharing, nil, windows.OPEN_ALWAYS, windows.FILE_ATTRIBUTE_NORMAL, 0)
	return uintptr(handle), errnoOf(err)
}

func closeFile(fd uintptr) { _ = windows.CloseHandle(windows.Handle(fd)) }

func examine(fd uintptr) (facts, syscall.Errno) {
	if kind, err := windows.GetFileType(windows.Handle(fd)); kind != windows.FILE_TYPE_DISK {
		return facts{}, errnoOf(err)
	}
	var s windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(fd), &s)
	return facts{uint64(s.VolumeSerialNumber), uint64(s.FileIndexHigh)<<32 | uint64(s.FileIndexLow), true, s.FileSizeHigh|s.FileSizeLow == 0, s.NumberOfLinks == 0}, errnoOf(err)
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

const unlocked, shared, exclusive = 0, windows.LOCKFILE_FAIL_IMMEDIATELY, shared | windows.LOCKFILE_EXCLUSIVE_LOCK

// setLock takes a byte far beyond the data, because a lock here also bars reading and writing.
func (f *File) setLock(which lock, mode uint32) syscall.Errno {
	place := at(1<<62 + uint64(which))
	if mode == unlocked {
		return errnoOf(windows.UnlockFileEx(windows.Handle(f.FD), 0, 1, 0, place))
	}
	errno := errnoOf(windows.LockFileEx(windows.Handle(f.FD), mode, 0, 1, 0, place))
	if errno == windows.ERROR_LOCK_VIOLATION {
		return syscall.EAGAIN
	}
	return errno
}

// othersHold can only find out by trying. Whoever asks about the writers has the setupLock, and so may let go of its own share meanwhile.
func (f *File) othersHold(which lock) bool {
	conflicting := uint32(shared)
	if which == writerLock {
		if conflicting = exclusive; f.setLock(which, unlocked) == 0 {
			defer func() { _ = f.setLock(which, shared) }()
		}
	}
	return f.setLock(which, conflicting) != 0 || f.setLock(which, unlocked) != 0
}
