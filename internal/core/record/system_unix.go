//go:build unix

package record

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func factsOf(s *unix.Stat_t) facts {
	device := uint64(s.Dev) //nolint:unconvert,nolintlint // it is narrower on macOS
	return facts{device: device, inode: s.Ino, size: uint64(s.Size), owner: s.Uid, regular: s.Mode&unix.S_IFMT == unix.S_IFREG, removed: s.Nlink == 0}
}

type lockMode = int16

const unlocked, shared, exclusive = unix.F_UNLCK, unix.F_RDLCK, unix.F_WRLCK

func setLock(fd uintptr, which lock, mode lockMode) syscall.Errno {
	return controlLock(fd, setLockCommand, &unix.Flock_t{Type: mode, Start: int64(which), Len: 1})
}

func othersHold(fd uintptr, which lock) bool {
	request := unix.Flock_t{Type: exclusive, Start: int64(which), Len: 1}
	return controlLock(fd, getLockCommand, &request) == 0 && request.Type != unlocked
}
