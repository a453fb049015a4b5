package bare

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Allocate returns the address of fresh memory, or 0.
func Allocate(size uintptr) uintptr {
	address, _ := windows.VirtualAlloc(0, size, windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return address
}

// Free gives back what Allocate has returned.
func Free(address, _ uintptr) { _ = windows.VirtualFree(address, 0, windows.MEM_RELEASE) }

func accessible(word uintptr, write bool) bool {
	allowed := uint32(windows.PAGE_READWRITE | windows.PAGE_WRITECOPY | windows.PAGE_EXECUTE_READWRITE | windows.PAGE_EXECUTE_WRITECOPY)
	if !write {
		allowed |= windows.PAGE_READONLY | windows.PAGE_EXECUTE_READ
	}
	var region windows.MemoryBasicInformation
	return windows.VirtualQuery(word, &region, unsafe.Sizeof(region)) == nil && region.State == windows.MEM_COMMIT && region.Protect&allowed != 0
}
