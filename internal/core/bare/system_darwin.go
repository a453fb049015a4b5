package bare

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
)

// Allocate returns the address of fresh memory, or 0.
func Allocate(size uintptr) uintptr {
	address, err := unix.MmapPtr(-1, 0, nil, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return 0
	}
	return uintptr(address)
}

// Free gives back what Allocate has returned.
func Free(address, size uintptr) {
	_ = unix.MunmapPtr(unsafe.Pointer(api.Pointer[byte](address)), size)
}

// accessible sees only whether a word is mapped, and not how it is protected.
func accessible(word uintptr, _ bool) bool {
	page := word &^ uintptr(unix.Getpagesize()-1)
	return page != 0 && unix.Msync(unsafe.Slice(api.Pointer[byte](page), 1), unix.MS_ASYNC) != unix.ENOMEM
}
