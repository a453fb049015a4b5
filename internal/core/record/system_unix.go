//go:build unix

package record

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func factsOf(s *unix.Stat_t) facts {
	device := uint64(s.Dev) //nolint:unconvert,nolintlint // it is narrower on macOS
	return facts{device, s.Ino, s.Mode&unix.S_IFMT == unix.S_IFREG, s.Size == 0, s.Nlink == 0}
}

const unlocked, shared, exclusive = unix.F_UNLCK, unix.F_RDLCK, unix.F_WRLCK

func (f *File) setLock(which lock, mode int16) syscall.Errno {
	return controlLock(f.FD, setLockCommand, &unix.Flock_t{Type: mode, Start: int64(which), Len: 1})
}

func (f *File) othersHold(which lock) bool {
	request := unix.Flock_t{Type: exclusive, Start: int64(which), Len: 1}
	return controlLock(f.FD, getLockCommand, &request) == 0 && request.Type != unlocked
}
