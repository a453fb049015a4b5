package device

import (
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A CPU device works in the host's memory. If a page has been given back to the system before a launch, and is there afterwards,
// the kernel has touched it. That shows even a read whose value the kernel throws away.

// watchable returns memory whose pages can be watched, or nil.
func watchable(size uint64) []byte {
	if !canWatch() {
		return nil
	}
	return mapPages(size)
}

func mapPages(size uint64) []byte {
	pages, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	_ = unix.Madvise(pages, unix.MADV_NOHUGEPAGE) // a system without huge pages refuses that
	return pages
}

// canWatch is false in sandboxes that call every page present.
var canWatch = sync.OnceValue(func() bool {
	size := os.Getpagesize()
	pages := mapPages(uint64(3 * size))
	if pages == nil {
		return false
	}
	defer unmapWatchable(pages)
	pages[size] = 1
	return slices.Equal(presentPages(pages), []bool{false, true, false})
})

func unmapWatchable(pages []byte) { _ = unix.Munmap(pages) } // at worst it leaks

// dropPages makes pages read as zeros.
func dropPages(pages []byte) bool { return unix.Madvise(pages, unix.MADV_DONTNEED) == nil }

func presentPages(pages []byte) (present []bool) {
	flags := make([]byte, len(pages)/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), uintptr(unsafe.Pointer(&flags[0]))); errno != 0 {
		return nil
	}
	for _, flag := range flags {
		present = append(present, flag&1 != 0)
	}
	return present
}
