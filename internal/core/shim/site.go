//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// site is a return address that the trace has a note for.
type site struct {
	address uintptr
	// depth is not 0 for an address within a loader. The program's own is then that many words up the stack.
	depth uintptr
}

const siteBits = 8

// knownSites maps each address to one more than its depth.
var knownSites bare.Table

func (t *thread) siteSlot(address uintptr) *site {
	return &t.sites[address*0x9E3779B97F4A7C15>>(64-siteBits)]
}

// findSite returns the place in the program that a call comes from.
func (t *thread) findSite(cached *site, address, stack uintptr) uintptr {
	if cached.address != address {
		*cached = site{address, t.learnSite(address, stack)}
	}
	if cached.depth != 0 {
		address = api.Word(stack, cached.depth-1)
		t.learnSite(address, 0)
	}
	return address
}

// learnSite describes an address if it is new, and returns its depth.
func (t *thread) learnSite(address, stack uintptr) uintptr {
	if known := knownSites.Get(address); known != 0 {
		return uintptr(known - 1)
	}
	m, depth := &t.mapping, uintptr(0)
	if m.holds(address) || m.find(address) {
		if stack != 0 && behindLoader() && isLoader(m.name()) {
			depth = t.measureLoaderFrames(address, stack)
		}
		t.writeSite(address)
	}
	knownSites.Set(address, uint64(depth)+1)
	return depth
}

// behindLoader reports whether calls come from a loader, and not from the program.
func behindLoader() bool { return Config.Attach == Layer || Config.Attach == Driver }

func isLoader(path []byte) bool {
	const name = "libOpenCL"
	start := len(path)
	for start > 0 && path[start-1] != '/' {
		start--
	}
	return len(path)-start > len(name) && string(path[start:start+len(name)]) == name
}

// measureLoaderFrames unwinds once, which is slow. Later calls find the loader's frames the same size.
func (t *thread) measureLoaderFrames(address, stack uintptr) uintptr {
	const maxFrameWords = 512
	errno := t.saveErrno()
	frames := t.handles[:int32(callC(Libc.Backtrace, uintptr(unsafe.Pointer(&t.handles)), 24, 0, 0, 0))]
	errno.restore()
	for len(frames) > 0 && frames[0] != address {
		frames = frames[1:]
	}
	for len(frames) > 0 && t.mapping.holds(frames[0]) {
		frames = frames[1:]
	}
	for i := uintptr(0); len(frames) > 0 && i < maxFrameWords; i++ {
		if api.Word(stack, i) == frames[0] {
			return i + 1
		}
	}
	return 0
}

func (t *thread) writeSite(address uintptr) {
	m := &t.mapping
	var n record.Note
	var file unix.Stat_t
	_, _, _ = syscall.RawSyscall6(unix.SYS_NEWFSTATAT, 0, uintptr(unsafe.Pointer(&m.path)), uintptr(unsafe.Pointer(&file)), 0, 0, 0)
	n.Number(record.HandleField, uint64(address))
	n.Number(record.OffsetField, uint64(address-m.start+m.offset))
	n.Number(record.StampField, record.Stamp(file.Mtim.Nano(), file.Size))
	n.Text(record.PathField, m.name())
	t.lane.File.Write(record.SiteNote, &n)
}
