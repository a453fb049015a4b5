package record

import "syscall"

// region is a range of whole pages that is mapped from the trace.
type region struct {
	address, size uintptr
	guard         int //nolint:unused,nolintlint // only on Linux: one more than its slot in the guard's table, or 0
}

// mapAlignment is a multiple of every page size, and what Windows demands.
const mapAlignment = 64 << 10

// mapRegion maps some bytes of the file, and returns the address of the first.
// If the file is cut under the region, the next access to it sets the word at alarm to 0, unless that is nil.
func (f *File) mapRegion(r *region, fd uintptr, offset uint64, size uintptr, alarm *uintptr) (uintptr, syscall.Errno) {
	skip := uintptr(offset % mapAlignment)
	address, errno := mapPages(fd, offset-uint64(skip), skip+size)
	if errno != 0 {
		return 0, errno
	}
	*r = region{address: address, size: skip + size}
	if f.guarded && !r.addGuard(alarm) {
		r.unmap()
		return 0, syscall.ENOMEM
	}
	return address + skip, 0
}

func (r *region) unmap() {
	r.removeGuard()
	unmapPages(r.address, r.size)
}

func (f *File) renewGuard() {
	if f.guarded {
		installGuard()
	}
}
