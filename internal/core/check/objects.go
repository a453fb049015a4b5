package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Objects remembers the kind and platform of each object that the program holds a reference to.
type Objects struct{ table bare.Table }

// A value in the table holds, from its lowest bit: the kind (8), the platform's Number (24) and the references (32).
const (
	platformShift = 8
	oneReference  = 1 << 32
)

// Find returns an object's kind and the Number of its platform, or api.NoObject.
func (o *Objects) Find(handle uintptr) (api.Object, uint32) {
	facts := o.table.Get(handle)
	return api.Object(facts), uint32(facts) >> platformShift
}

// Add notes a new object with one reference.
func (o *Objects) Add(handle uintptr, kind api.Object, platform uint32) {
	o.table.Set(handle, uint64(kind)|uint64(platform)<<platformShift|oneReference)
}

// Count changes the references to a known object, and forgets it when none is left.
func (o *Objects) Count(handle uintptr, change int64) {
	o.table.Change(handle, change*oneReference, oneReference-1)
}

// needsTracking reports whether Objects must hold a kind of object. With one driver nothing can be mixed,
// so only objects without a dispatch table are needed, to route their calls.
func (c *Checker) needsTracking(kind api.Object) bool {
	return kind.Tracked() && (!kind.Dispatchable() || c.Platforms.Mixed())
}

// Before counts a call that is about to be sent. A release counts at once,
// because another thread may be given the same address before the call returns.
func (c *Checker) Before(f *api.Func, args *api.Args) {
	if f.Traits&api.Releases != 0 && c.needsTracking(f.Params[0].Object) {
		c.Objects.Count(args[0], -1)
	}
	if f.Traits&api.Releases != 0 && c.Strict {
		c.lifetimes.release(args[0])
	}
	if f == &api.Funcs[api.LinkProgram] && f.Arg(args, "pfn_notify") != 0 { // which may get the new program before the caller does
		c.lifetimes.mayHaveMissedObjects = true
	}
}

// After counts the references and the objects that a successful call has added.
func (c *Checker) After(id api.ID, args *api.Args, result uintptr, p *dispatch.Platform) {
	f := &api.Funcs[id]
	if c.Strict {
		c.lifetimes.note(id, args, result)
	}
	if f.Traits&api.Retains != 0 && c.needsTracking(f.Params[0].Object) {
		c.Objects.Count(args[0], 1)
	}
	if c.needsTracking(f.Creates) {
		c.add(result, f.Creates, p)
	}
	for set := f.Outputs; set != 0; set = set.Rest() {
		param, list := &f.Params[set.First()], args[set.First()]
		if list != 0 && param.New && c.needsTracking(param.Object) {
			for i := range param.Written(args) {
				c.add(api.Word(list, i), param.Object, p)
			}
		}
	}
}

func (c *Checker) add(handle uintptr, kind api.Object, p *dispatch.Platform) {
	const several = 1
	if c.SoleOwnerTable.Load() != p.Table && !c.SoleOwnerTable.CompareAndSwap(0, p.Table) {
		c.SoleOwnerTable.Store(several)
	}
	c.Objects.Add(handle, kind, p.Number)
}
