//go:build linux

package shim

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// route says where a stub leads.
type route struct {
	target   atomic.Uintptr // set last, so that whoever sees it sees the rest
	id       api.ID
	provider *dispatch.Platform // the platform whose function the target is, if that is known
}

var (
	routes    [NumStubs]route
	nextSpare = uintptr(firstSpareStub)
)

// leadsToLayer reports whether a stub's target is a layer, below which the call will enter the shim again.
func leadsToLayer(stub, target uintptr) bool {
	return Config.Attach == Loader && target != byHandle && stub < api.NumSlots
}

func stubAddress(index uintptr) uintptr { return Stubs + index*StubSize }

func isStub(address uintptr) bool { return address-Stubs < NumStubs*StubSize }

// wrap returns a stub that takes a call through the shim to the target. If no stub is left, it returns the target.
func wrap(id api.ID, target uintptr, p *dispatch.Platform) uintptr {
	if target == 0 || isStub(target) {
		return target
	}
	changing.Lock()
	i := uintptr(firstSpareStub)
	for i < nextSpare && (routes[i].target.Load() != target || routes[i].id != id || routes[i].provider != p) {
		i++
	}
	if i == nextSpare && i < NumStubs {
		routes[i].id, routes[i].provider = id, p
		routes[i].target.Store(target)
		nextSpare++
	}
	changing.Unlock()
	if i == NumStubs {
		noteUnwrapped(id, record.NoStub)
		return target
	}
	return stubAddress(i)
}

// wrapExtension wraps a function that was fetched by name. One that is not in the table, or whose
// signature on this platform is uncertain, is left alone, because nothing tells what its arguments are.
func (t *thread) wrapExtension(name, function uintptr, p *dispatch.Platform) uintptr {
	if function == 0 {
		return 0
	}
	id, ok := findFunction(name)
	if !ok {
		checker.Fetched(bare.String(bare.CString(name, 256)))
	}
	if !ok || api.Funcs[id].Traits&api.Private != 0 {
		return function
	}
	// The loader's own function for a slot passes through the layers, where it is recorded.
	if Config.Attach == Layer && id < api.NumSlots && t.mapping.find(below[api.GetPlatformIDs]) && t.mapping.holds(function) {
		return function
	}
	entry, certain := p.Signature(&t.ask, id)
	if !certain {
		noteUnwrapped(id, record.UncertainSignature)
		return function
	}
	return wrap(entry, function, p)
}

// unwrapped marks the functions that have been handed out without a stub. It changes under the lock changing.
var unwrapped [api.NumFuncs]bool

func noteUnwrapped(id api.ID, cause record.Cause) {
	name := api.Funcs[id].Name
	checker.Fetched(name)
	changing.Lock()
	if trace != nil && !unwrapped[id] {
		trace.NoteUnrecorded(unsafe.Slice(unsafe.StringData(name), len(name)), cause)
	}
	unwrapped[id] = true
	changing.Unlock()
}

// stubForAll returns a stub that finds the platform at each call, if all platforms that have the function agree
// on its signature. Otherwise it returns the function of the first of them. It returns 0 if none has it.
func (t *thread) stubForAll(name uintptr, id api.ID) uintptr {
	var first *dispatch.Platform
	var agreed api.ID
	for _, p := range offered[:numOffered] {
		if p.Entries[id] == 0 {
			continue
		}
		entry, certain := p.Signature(&t.ask, id)
		if first == nil {
			first, agreed = p, entry
		}
		if !certain || entry != agreed {
			return t.wrapExtension(name, first.Entries[id], first)
		}
	}
	if first == nil {
		return 0
	}
	return stubAddress(uintptr(agreed))
}

func findFunction(name uintptr) (api.ID, bool) { return api.Find(bare.String(bare.CString(name, 256))) }
