//go:build linux

package shim

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// route says where a stub leads.
type route struct {
	target   atomic.Uintptr // set last, so that whoever sees it sees the rest
	id       api.ID
	toLayer  bool               // the target is a layer, below which the call will enter the shim again
	provider *dispatch.Platform // the platform whose function the target is, if that is known
}

var (
	routes    [NumStubs]route
	nextSpare = uintptr(firstSpareStub)
)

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
		return target
	}
	return stubAddress(i)
}

// wrapExtension wraps a function that was fetched by name. One that is not in the table
// is left alone, because nothing tells how many arguments it has.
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
	return wrap(id, function, p)
}

func findFunction(name uintptr) (api.ID, bool) { return api.Find(bare.String(bare.CString(name, 256))) }
