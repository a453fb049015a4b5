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

// A call site is the place in the program that makes a call. The trace has a note for each, and an entry refers to it by a key.
// The key is the return address. When libraries take turns at one address, the bits above the address tell them apart.

// site is what is known about a return address.
type site struct {
	address uintptr
	key     uintptr
	// loaderWords is not 0 for an address within a loader. The program's own is then that many words up the stack.
	loaderWords uintptr
	module      module
	asIs        bool // the address is the key, and always will be
}

const (
	siteBits        = 8  // each thread caches 1<<siteBits sites
	generationShift = 48 // addresses end below this bit
)

// knownSites maps the key of each site in the trace to its module's identity, with loaderWords+1 in the low bits.
var knownSites bare.Table

const loaderWordsMask = 1<<10 - 1

func (t *thread) siteSlot(address uintptr) *site {
	return &t.sites[address*0x9E3779B97F4A7C15>>(64-siteBits)]
}

// findSite returns the key of the place in the program that a call comes from.
func (t *thread) findSite(cached *site, address, stack uintptr) uintptr {
	if cached.address != address || !cached.module.stillLoaded(t) {
		t.learnSite(cached, address, stack)
	}
	if cached.loaderWords == 0 || stack == 0 {
		return cached.key
	}
	address = api.Word(stack, cached.loaderWords-1)
	return t.findSite(t.siteSlot(address), address, 0)
}

// learnSite fills in a site, and describes it in the trace unless that has been done.
func (t *thread) learnSite(s *site, address, stack uintptr) {
	m := &t.siteMapping
	if !m.holds(address) || !t.siteModule.stillLoaded(t) {
		m.find(address)
		t.siteModule = t.identify(m)
	}
	*s = site{address: address, module: t.siteModule}
	if !m.holds(address) {
		return
	}
	identity := s.module.stamp &^ loaderWordsMask
	for key := address; key < 1<<record.PlatformShift && s.key == 0; key += 1 << generationShift {
		switch known := knownSites.Get(key); {
		case known == 0:
			t.writeSite(key, address)
			if stack != 0 && Libc.Backtrace != 0 && behindLoader() && isLoader(m.name()) {
				s.loaderWords = t.measureLoaderFrames(address, stack)
			}
			s.key = key
			knownSites.Set(key, identity|uint64(s.loaderWords+1))
		case known&^loaderWordsMask == identity:
			s.key, s.loaderWords = key, uintptr(known&loaderWordsMask-1)
		}
	}
	s.asIs = s.key == address && s.loaderWords == 0 && s.module.isPermanent()
}

// behindLoader reports whether calls come from a loader, and not from the program.
func behindLoader() bool { return Config.Attach == Layer || Config.Attach == Driver }

func isLoader(path []byte) bool {
	_, name := splitPath(path)
	return bare.HasPrefix(bare.String(name), "libOpenCL")
}

// measureLoaderFrames returns how many words of the stack the loader's frames take, or 0.
// Unwinding is slow, so it is done once for each address: later calls find frames of the same size.
func (t *thread) measureLoaderFrames(address, stack uintptr) uintptr {
	const maxFrameWords = 512
	errno := t.saveErrno()
	frames := t.handles[:int32(callC(Libc.Backtrace, uintptr(unsafe.Pointer(&t.handles)), 24, 0, 0, 0))]
	errno.restore()
	for len(frames) > 0 && frames[0] != address {
		frames = frames[1:]
	}
	for len(frames) > 0 && t.siteMapping.holds(frames[0]) {
		frames = frames[1:]
	}
	for i := uintptr(0); len(frames) > 0 && i < maxFrameWords; i++ {
		if api.Word(stack, i) == frames[0] {
			return i + 1
		}
	}
	return 0
}

func (t *thread) writeSite(key, address uintptr) {
	m := &t.siteMapping
	var file unix.Stat_t
	_, _, _ = syscall.RawSyscall6(unix.SYS_NEWFSTATAT, 0, uintptr(unsafe.Pointer(&m.path)), uintptr(unsafe.Pointer(&file)), 0, 0, 0)
	n := t.lane.File.BeginNote()
	n.Number(record.HandleField, uint64(key))
	n.Number(record.OffsetField, uint64(address-m.start+m.offset))
	n.Number(record.StampField, record.Stamp(file.Mtim.Nano(), file.Size))
	n.Text(record.PathField, m.name())
	t.lane.File.EndNote(record.SiteNote)
}
