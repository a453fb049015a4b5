package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Provides reports whether a function that was fetched for a provider may be given a platform's objects.
func Provides(provider *dispatch.Platform, f *api.Func, p *dispatch.Platform, v *Verdict) bool {
	if provider == nil || provider.Driver == p.Driver {
		return true
	}
	v.Owner = provider
	return v.refuse(ForeignFunction, f, int(f.Route), 0)
}

// Owns reports whether every handle in a call belongs to the platform's driver.
func (c *Checker) Owns(f *api.Func, args *api.Args, p *dispatch.Platform, v *Verdict) bool {
	for set := f.Peers; set != 0; set = set.Rest() {
		if i := set.First(); !c.ownsHandle(f, i, args[i], p, v) {
			return false
		}
	}
	for set := f.Lists; set != 0; set = set.Rest() {
		if i := set.First(); args[i] != 0 && !c.ownsAll(f, i, args, p, v) {
			return false
		}
	}
	return true
}

// SameTable reports whether all the handles that a call passes by value point at one dispatch table.
// Together with NoLists it is a shortcut to Owns. They are two functions so that each is small enough to be inlined.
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

// Native is the shortcut to Owns for a kernel argument of eight bytes, at the address value.
// It returns true if those bytes are known not to be a handle of another driver than the kernel's.
func (c *Checker) Native(kernel, value uintptr) bool {
	if value == 0 || !c.Platforms.Mixed() || c.SoleOwnerTable.Load() == api.Word(kernel, 0) {
		return true
	}
	kind, number := c.Objects.Find(api.Word(value, 0))
	return kind == api.NoObject || c.Platforms.Numbered(number).Table == api.Word(kernel, 0)
}

func (c *Checker) ownsAll(f *api.Func, i int, args *api.Args, p *dispatch.Platform, v *Verdict) bool {
	param, list := &f.Params[i], args[i]
	switch param.Shape {
	case api.Argument, api.One:
		return !c.Platforms.Mixed() || c.ownsKnown(f, i, embeddedWord(param, list, args), p, v)
	case api.Properties:
		for j, n := uintptr(0), api.PropertyWords(list); j < n; j += 2 {
			value := api.Word(list, j+1)
			if api.Word(list, j) == api.CL_CONTEXT_PLATFORM && value != 0 && !c.ownsHandle(f, i, value, p, v) {
				return false
			}
		}
	default:
		for j := range param.Len(args) {
			if !c.ownsHandle(f, i, api.Word(list, j), p, v) {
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

func (c *Checker) ownsHandle(f *api.Func, i int, handle uintptr, p *dispatch.Platform, v *Verdict) bool {
	if handle == 0 {
		return f.Params[i].Optional || v.refuse(NullHandle, f, i, 0)
	}
	owner, _ := c.owner(f.Params[i].Object, handle)
	switch {
	case owner == nil:
		return v.refuse(UnknownHandle, f, i, handle)
	case owner.Driver != p.Driver:
		v.Owner = owner
		return v.refuse(ForeignHandle, f, i, handle)
	}
	return true
}

// ownsKnown checks a word that may be a handle or a plain number. So it is looked up among the known objects, and never followed.
func (c *Checker) ownsKnown(f *api.Func, i int, word uintptr, p *dispatch.Platform, v *Verdict) bool {
	kind, number := c.Objects.Find(word)
	if kind == api.NoObject || c.Platforms.Numbered(number).Driver == p.Driver {
		return true
	}
	v.refuse(ForeignHandle, f, i, word)
	v.retype(kind)
	v.Owner = c.Platforms.Numbered(number)
	return false
}
