package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Route is where a call goes, and the handle that decided it.
type Route struct {
	Platform *dispatch.Platform
	Handle   uintptr
	Object   api.Object
	Certain  bool // false if other platforms share Platform's dispatch table
}

// Route finds the platform that owns a call. If there is none, the verdict says why.
func (c *Checker) Route(f *api.Func, args *api.Args, v *Verdict) (r Route) {
	param := int(f.Route)
	r.Handle = args[param]
	if f.Params[param].Shape == api.Properties {
		r.Handle = api.PropertyValue(args[param], api.CL_CONTEXT_PLATFORM)
		if devices := f.Lists.Rest(); r.Handle == 0 && devices != 0 { // clCreateContext, whose devices tell as well
			param = devices.First()
		}
	}
	p := &f.Params[param]
	if p.Shape == api.Array {
		if args[param] == 0 || p.Len(args) == 0 {
			v.refuse(EmptyList, f, param, 0)
			v.Status = api.CL_INVALID_VALUE
			return r
		}
		r.Handle = api.Word(args[param], 0)
	}
	r.Object = p.Object
	switch {
	case r.Handle == 0 && p.Object == api.Platform:
		v.refuse(NullPlatform, f, param, 0)
	case r.Handle == 0:
		v.refuse(NullHandle, f, param, 0)
	default:
		if r.Platform, r.Certain = c.owner(p.Object, r.Handle); r.Platform == nil {
			v.refuse(UnknownHandle, f, param, r.Handle)
		}
	}
	return r
}

// GuessTarget returns the driver's function for a call, or 0. Unlike Route it waits for no other thread, so it is safe
// in a signal handler. A call whose handles have no dispatch table goes to the first of some platforms that has the function.
func (c *Checker) GuessTarget(id api.ID, args *api.Args, platforms []*dispatch.Platform) uintptr {
	f := &api.Funcs[id]
	if f.Route == api.None {
		return 0
	}
	if f.Params[f.Route].Object.Dispatchable() {
		var verdict Verdict
		if p := c.Route(f, args, &verdict).Platform; p != nil {
			return p.Entries[id]
		}
		return 0
	}
	for _, p := range platforms {
		if p.Entries[id] != 0 {
			return p.Entries[id]
		}
	}
	return 0
}

// owner follows a handle to its dispatch table. An object that has no table is looked up.
func (c *Checker) owner(kind api.Object, handle uintptr) (p *dispatch.Platform, certain bool) {
	switch {
	case kind == api.Platform:
		return c.Platforms.Platform(handle), true
	case kind.Dispatchable():
		return c.Platforms.Owner(handle)
	}
	if found, number := c.Objects.Find(handle); found == kind {
		return c.Platforms.Numbered(number), true
	}
	return nil, false
}
