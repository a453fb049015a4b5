// Package check decides which platform a call belongs to, and whether it may go there.
//
// It is freestanding: see package freestanding.
package check

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Checker holds what the rules need to know about a process.
type Checker struct {
	// SoleOwnerTable is the table of the one platform that has made all the Objects, if there is one. It is first, because assembly reads it.
	SoleOwnerTable atomic.Uintptr
	Platforms      dispatch.Registry
	Objects        Objects
	// Strict adds the rules that cost more: Alive and Mapped. It is set before the first call.
	Strict bool

	lives lives
}

// Fault is a reason to refuse a call.
type Fault uint8

// The faults. Traces hold their numbers.
const (
	NoFault      Fault = iota
	NullPlatform       // not yet a refusal: the caller may supply one and check again
	NullHandle
	EmptyList
	UnknownHandle
	ForeignHandle
	MissingEntry
	ForeignFunction
	Released
	ReleasedArgument
	BadHostRange
)

// Verdict explains a refusal.
type Verdict struct {
	Fault   Fault
	Object  api.Object
	Param   int8
	Status  api.Status
	Element uintptr            // within an array, a kernel's arguments or a host range
	Handle  uintptr            // or the start of that range
	Size    uintptr            // of that range
	Owner   *dispatch.Platform // of a foreign handle or function
}

func (v *Verdict) refuse(fault Fault, f *api.Func, param int, handle uintptr) bool {
	p := &f.Params[param]
	v.Fault, v.Object, v.Param, v.Status, v.Handle = fault, p.Object, int8(param), p.Invalid, handle
	return false
}

// retype follows refuse where a parameter may hold several kinds of object.
func (v *Verdict) retype(kind api.Object) {
	switch v.Object = kind; kind {
	case api.Sampler:
		v.Status = api.CL_INVALID_SAMPLER
	case api.Queue:
		v.Status = api.CL_INVALID_DEVICE_QUEUE
	}
}

// Words returns what a trace keeps of a refusal.
func (v *Verdict) Words() [5]uintptr {
	return [...]uintptr{uintptr(v.Fault), uintptr(v.Param), v.Handle, v.Element, v.Size}
}

// Route is where a call goes, and the handle that decided it.
type Route struct {
	Platform *dispatch.Platform
	Handle   uintptr
	Object   api.Object
	Certain  bool // see dispatch.Registry.Owner
}

// Route finds the platform that owns a call. If there is none, the verdict says why.
func (g *Checker) Route(f *api.Func, args *api.Args, v *Verdict) (r Route) {
	param := int(f.Route)
	r.Handle = args[param]
	if f.Params[param].Shape == api.Properties {
		r.Handle = api.PropertyValue(args[param], api.CL_CONTEXT_PLATFORM)
		if devices := f.Lists.Rest(); r.Handle == 0 && devices != 0 {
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
		if r.Platform, r.Certain = g.owner(p.Object, r.Handle); r.Platform == nil {
			v.refuse(UnknownHandle, f, param, r.Handle)
		}
	}
	return r
}

func (g *Checker) owner(kind api.Object, handle uintptr) (p *dispatch.Platform, certain bool) {
	switch {
	case kind == api.Platform:
		return g.Platforms.Platform(handle), true
	case kind.Dispatchable():
		return g.Platforms.Owner(handle)
	}
	if found, number := g.Objects.Find(handle); found == kind {
		return g.Platforms.Numbered(number), true
	}
	return nil, false
}

// Admit reports whether a call may go to the platform: it has the entry point, and owns every handle.
func (g *Checker) Admit(id api.ID, args *api.Args, p *dispatch.Platform, v *Verdict) bool {
	if p.Entries[id] == 0 {
		v.Fault, v.Status = MissingEntry, api.CL_INVALID_OPERATION
		return false
	}
	return g.Owns(&api.Funcs[id], args, p, v)
}

// Provides reports whether a function that was fetched for a provider may be given a platform's objects.
func Provides(provider *dispatch.Platform, f *api.Func, p *dispatch.Platform, v *Verdict) bool {
	if provider == nil || provider.Driver == p.Driver {
		return true
	}
	v.Owner = provider
	return v.refuse(ForeignFunction, f, int(f.Route), 0)
}

// Owns reports whether every handle in a call belongs to the platform's driver.
func (g *Checker) Owns(f *api.Func, args *api.Args, p *dispatch.Platform, v *Verdict) bool {
	for set := f.Peers; set != 0; set = set.Rest() {
		if i := set.First(); !g.ownsHandle(f, i, args[i], p, v) {
			return false
		}
	}
	for set := f.Lists; set != 0; set = set.Rest() {
		if i := set.First(); args[i] != 0 && !g.ownsAll(f, i, args, p, v) {
			return false
		}
	}
	return true
}

// SameTable and NoLists together are a shortcut to Owns for most calls. They are apart so that each is inlined.
func SameTable(f *api.Func, args *api.Args, table uintptr) bool {
	set := f.Peers
	for set != 0 && dispatch.TableOf(args[set.First()]) == table {
		set &= set - 1
	}
	return set == 0
}

// NoLists reports whether a call has no pointer that may lead to a handle.
func NoLists(id api.ID, f *api.Func, args *api.Args) bool {
	set := f.Lists
	for set != 0 && args[set.First()] == 0 {
		set &= set - 1
	}
	return set == 0 || id == api.SetKernelArg && args[2] != 8
}

// Native is the shortcut for a kernel argument of eight bytes: it reports whether they are plainly no handle of another driver than the kernel's.
func (g *Checker) Native(kernel, value uintptr) bool {
	if value == 0 || !g.Platforms.Mixed() || g.SoleOwnerTable.Load() == api.Word(kernel, 0) {
		return true
	}
	kind, number := g.Objects.Find(api.Word(value, 0))
	return kind == api.NoObject || g.Platforms.Numbered(number).Table == api.Word(kernel, 0)
}

func (g *Checker) ownsAll(f *api.Func, i int, args *api.Args, p *dispatch.Platform, v *Verdict) bool {
	param, list := &f.Params[i], args[i]
	switch param.Shape {
	case api.Argument, api.One:
		return !g.Platforms.Mixed() || g.ownsKnown(f, i, embeddedWord(param, list, args), p, v)
	case api.Properties:
		for j, n := uintptr(0), api.PropertyWords(list); j < n; j += 2 {
			value := api.Word(list, j+1)
			if api.Word(list, j) == api.CL_CONTEXT_PLATFORM && value != 0 && !g.ownsHandle(f, i, value, p, v) {
				return false
			}
		}
	default:
		for j := range param.Len(args) {
			if !g.ownsHandle(f, i, api.Word(list, j), p, v) {
				v.Element = j
				return false
			}
		}
	}
	return true
}

// embeddedWord returns what would be the handle in a kernel argument, or 0. It also serves
// for an image's descriptor, which ends with a handle that most types of image leave unset.
func embeddedWord(p *api.Param, address uintptr, args *api.Args) uintptr {
	switch {
	case p.Shape == api.One:
		return api.Pointer[api.ImageDesc](address).Buffer
	case p.Len(args) == 8:
		return api.Word(address, 0)
	}
	return 0
}

func (g *Checker) ownsHandle(f *api.Func, i int, handle uintptr, p *dispatch.Platform, v *Verdict) bool {
	if handle == 0 {
		return f.Params[i].Optional || v.refuse(NullHandle, f, i, 0)
	}
	owner, _ := g.owner(f.Params[i].Object, handle)
	switch {
	case owner == nil:
		return v.refuse(UnknownHandle, f, i, handle)
	case owner.Driver != p.Driver:
		v.Owner = owner
		return v.refuse(ForeignHandle, f, i, handle)
	}
	return true
}

// ownsKnown checks a word that need not be a handle, and so is looked up but never followed.
func (g *Checker) ownsKnown(f *api.Func, i int, word uintptr, p *dispatch.Platform, v *Verdict) bool {
	kind, number := g.Objects.Find(word)
	if kind == api.NoObject || g.Platforms.Numbered(number).Driver == p.Driver {
		return true
	}
	v.refuse(ForeignHandle, f, i, word)
	v.retype(kind)
	v.Owner = g.Platforms.Numbered(number)
	return false
}

// needsTracking spares a process with one driver the cost of remembering what cannot be mixed.
func (g *Checker) needsTracking(kind api.Object) bool {
	return kind.Tracked() && (!kind.Dispatchable() || g.Platforms.Mixed())
}

// Tracks reports whether a call needs Before and After.
func (g *Checker) Tracks(f *api.Func) bool { return f.Traits&api.Tracks != 0 || g.Strict }

// Before notes an admitted call. A release counts at once,
// because another thread may be given the same address before the call returns.
func (g *Checker) Before(f *api.Func, args *api.Args) {
	if f.Traits&api.Releases != 0 && g.needsTracking(f.Params[0].Object) {
		g.Objects.Count(args[0], -1)
	}
	if f.Traits&api.Releases != 0 && g.Strict {
		g.lives.release(args[0])
	}
	if f == &api.Funcs[api.LinkProgram] && f.Arg(args, "pfn_notify") != 0 { // which may get the new program before the caller does
		g.lives.blind = true
	}
}

// After notes that such a call has succeeded.
func (g *Checker) After(id api.ID, args *api.Args, result uintptr, p *dispatch.Platform) {
	f := &api.Funcs[id]
	if g.Strict {
		g.lives.note(id, args, result)
	}
	if f.Traits&api.Retains != 0 && g.needsTracking(f.Params[0].Object) {
		g.Objects.Count(args[0], 1)
	}
	if g.needsTracking(f.Creates) {
		g.add(result, f.Creates, p)
	}
	for set := f.Outputs; set != 0; set = set.Rest() {
		param, list := &f.Params[set.First()], args[set.First()]
		if list != 0 && param.New && g.needsTracking(param.Object) {
			for i := range param.Written(args) {
				g.add(api.Word(list, i), param.Object, p)
			}
		}
	}
}

func (g *Checker) add(handle uintptr, kind api.Object, p *dispatch.Platform) {
	const several = 1
	if g.SoleOwnerTable.Load() != p.Table && !g.SoleOwnerTable.CompareAndSwap(0, p.Table) {
		g.SoleOwnerTable.Store(several)
	}
	g.Objects.Add(handle, kind, p.Number)
}
