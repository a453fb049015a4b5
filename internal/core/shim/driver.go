//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

var (
	// opening is held by the thread that opens the drivers.
	opening    bare.Lock
	offered    [dispatch.MaxPlatforms]*dispatch.Platform
	numOffered int
)

// answerAsDriver serves the handshake. What follows it goes through the real drivers' tables.
func (t *thread) answerAsDriver(id api.ID, args *api.Args) uintptr {
	switch id {
	case api.GetExtensionFunctionAddress:
		return t.lookUp(args[0])
	case api.IcdGetPlatformIDsKHR:
		return uintptr(dispatch.List(t.openDrivers(), args))
	}
	p := checker.Platforms.Platform(args[0])
	if p == nil {
		return api.Funcs[id].Fail(args, api.CL_INVALID_PLATFORM)
	}
	if id == api.GetPlatformInfo {
		return askC(p.Entries[id], args)
	}
	own := t.ask.Function(p.Entries[api.GetExtensionFunctionAddress], 0, api.Funcs[id].Name)
	if own == 0 {
		return api.Funcs[id].Fail(args, api.CL_INVALID_PLATFORM)
	}
	result := askC(own, args)
	if id == api.IcdGetFunctionAddressForPlatformKHR {
		return t.wrapExtension(args[1], result, p)
	}
	p.Data = api.Word(p.Handle, 1)
	return result
}

func (t *thread) lookUp(name uintptr) uintptr {
	switch id, _ := findFunction(name); id {
	case api.IcdGetPlatformIDsKHR, api.GetPlatformInfo, api.IcdGetFunctionAddressForPlatformKHR, api.IcdSetPlatformDispatchDataKHR:
		return stubAddress(uintptr(id))
	}
	return t.functionBySuffix(name)
}

func (t *thread) functionBySuffix(name uintptr) uintptr {
	text := bare.CString(name, 256)
	for _, p := range t.openDrivers() {
		if suffix := p.Suffix.Bytes(); len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == string(suffix) {
			if function := callC(p.Entries[api.GetExtensionFunctionAddress], name, 0, 0, 0, 0); function != 0 {
				return t.wrapExtension(name, function, p)
			}
		}
	}
	return 0
}

// openDrivers returns the platforms to offer. The first call loads the drivers.
func (t *thread) openDrivers() []*dispatch.Platform {
	if opening.Lock(); !platformsFound.Swap(true) {
		t.withRoom(loadDrivers, 0)
	}
	opening.Unlock()
	return offered[:numOffered]
}

func loadDrivers(t *thread, _ uintptr) {
	names := bare.CString(uintptr(unsafe.Pointer(&Config.Drivers)), unsafe.Sizeof(Config.Drivers))
	// Only ocl-icd exports this function, and it ignores OCL_ICD_FILENAMES.
	if Config.Attach == Driver && Config.Extra != 0 && t.dlsym(openLibraryAt(t.loaderSite), "clCreateSubDevicesEXT") != 0 {
		names = names[Config.Extra:]
	}
	for name, rest := cut(names, '\n'); len(name) > 0; name, rest = cut(rest, '\n') {
		t.openDriver(name)
	}
	clearDlerror()
	// Platforms may share a table, so none is hooked until each has copied the driver's own functions.
	for i := uint32(0); Config.Attach == Driver && i < checker.Platforms.Len(); i++ {
		t.hook(checker.Platforms.Numbered(i + 1))
	}
	offer()
}

// openDriver loads a driver, and registers its platforms.
func (t *thread) openDriver(name []byte) {
	library := dlopen(t.join(bare.String(name)), 0)
	if library == 0 {
		t.noteLoadFailure(name)
	}
	if library == 0 || t.dlsym(library, dispatch.ShimMarker) != 0 {
		return
	}
	d := dispatch.Driver{ID: library, Lookup: t.dlsym(library, "clGetExtensionFunctionAddress"), GetPlatformInfo: t.dlsym(library, "clGetPlatformInfo"), List: t.dlsym(library, "clIcdGetPlatformIDsKHR")}
	if d.List == 0 && t.mapping.find(d.Lookup) && isLoader(t.mapping.name()) {
		return // asking a loader anything would start it
	}
	list := d.Lister(&t.ask)
	count, status := t.ask.Platforms(list, &t.handles)
	if status != api.CL_SUCCESS || count == 0 {
		t.recordDriver(name, nil, nil)
	}
	for i := uintptr(0); status == api.CL_SUCCESS && i < min(count, dispatch.MaxPlatforms); i++ {
		if p := bare.New[dispatch.Platform](); p != nil {
			if t.mapping.find(list) {
				p.Library.Set(t.mapping.name())
			}
			if fault, _ := p.Build(&t.ask, &d, t.handles[i]); fault == "" {
				register(p)
			}
		}
	}
}

// hook makes a driver's own dispatch table lead through the shim.
func (t *thread) hook(p *dispatch.Platform) {
	m, unprotected := &t.mapping, false
	m.end = 0
	for id := range api.ID(api.NumSlots) {
		slot := p.Table + 8*uintptr(id)
		if !p.Covers(id) && (!p.ICD2 || p.Entries[id] == 0) {
			continue
		}
		if !m.holds(slot) {
			if unprotected {
				m.protect(0)
			}
			unprotected = m.find(slot) && m.protection&unix.PROT_WRITE == 0 && m.protect(unix.PROT_WRITE)
		}
		// An ICD 2 table may be a mere marker, or have functions for older loaders. Only the latter equal those fetched by name.
		if m.holds(slot) && (unprotected || m.protection&unix.PROT_WRITE != 0) && (!p.ICD2 || api.Word(slot, 0) == p.Entries[id]) {
			*api.Pointer[uintptr](slot) = wrap(id, api.Word(slot, 0), p)
		}
	}
	if unprotected {
		m.protect(0)
	}
}

// protect gives a mapping its own protection and some more.
func (m *mapping) protect(more uintptr) bool {
	_, _, errno := syscall.RawSyscall6(unix.SYS_MPROTECT, m.start, m.end-m.start, m.protection|more, 0, 0, 0)
	return errno == 0
}
