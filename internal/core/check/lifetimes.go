package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// lifetimes follows every object from its creation to its end, and remembers an ended one until its address is used again.
// An object has ended when the program has released it, no other object holds it, and it has not been lent.
type lifetimes struct {
	lock    bare.Lock
	objects bare.Table // maps a handle to its life
	parents bare.Table // maps a handle to the object that it holds, as a queue holds its context
	// arguments maps a kernel to how many of its arguments may be objects, and an argumentKey to the object.
	arguments bare.Table
	// mayHaveMissedObjects turns the check off: an unseen object may have taken the address of a released one.
	mayHaveMissedObjects bool
}

// life holds an object's kind in its lowest byte. The bits above count the reasons for the object to exist.
type life uint64

const (
	lent      life = 1 << 8  // the driver may hand it to the program again, at a time that cleat cannot see
	reference life = 1 << 9  // one reference of the program's
	holder    life = 1 << 36 // one object that has it as its parent
)

func (l life) kind() api.Object { return api.Object(l) }
func (l life) ended() bool      { return l != 0 && l < lent }
func (l life) referenced() bool { return l%holder >= reference }

// MaxArguments is how many of a kernel's arguments are followed. Devices allow far fewer.
const MaxArguments = 4096

func argumentKey(kernel, index uintptr) uintptr { return kernel ^ (index+1)<<48 }

func (l *lifetimes) of(handle uintptr) life {
	if handle == 0 {
		return 0
	}
	return life(l.objects.Get(handle))
}

// Lends reports whether a call arranges a callback that is given its first argument, perhaps after the program has released that.
func Lends(id api.ID, args *api.Args) bool {
	switch id {
	case api.BuildProgram, api.CompileProgram:
		return api.Funcs[id].Arg(args, "pfn_notify") != 0
	case api.EnqueueSVMFree, api.EnqueueSVMFreeARM:
		return api.Funcs[id].Arg(args, "pfn_free_func") != 0
	}
	return id == api.SetEventCallback
}

// MayCreate reports whether a function that is not in the table may make objects. One of those could
// take the address of a released object unseen, so from then on no use of a handle proves anything.
func MayCreate(name string) bool {
	return bare.HasPrefix(name, "clCreate") || bare.HasPrefix(name, "clImport") || bare.HasPrefix(name, "clEnqueue")
}

// Fetched notes that the program has been given a function that is not in the table.
func (c *Checker) Fetched(name string) {
	if MayCreate(name) {
		c.lifetimes.mayHaveMissedObjects = true
	}
}

// Missed notes that a call was sent without Before and After.
func (c *Checker) Missed(f *api.Func) {
	if f.Creates != api.NoObject || f.Traits&(api.Retains|api.SetsArgument|api.Builds|api.Enqueues|api.Describe) != 0 {
		c.lifetimes.mayHaveMissedObjects = true
	}
}

// Alive reports whether a call uses no object that has ended. It follows no such handle, so it precedes Route.
func (c *Checker) Alive(ask *dispatch.Asker, f *api.Func, args *api.Args, v *Verdict) bool {
	l := &c.lifetimes
	if l.mayHaveMissedObjects {
		return true
	}
	if f.Traits&api.Releases != 0 && l.of(args[0]) != 0 && !l.of(args[0]).referenced() {
		return v.refuse(Released, f, 0, args[0])
	}
	for i := range f.Params {
		if p := &f.Params[i]; p.Object > api.Platform && args[i] != 0 && f.Outputs&(1<<i) == 0 && !l.allAlive(f, i, args, v) {
			return c.Acquit(ask, f, args, v)
		}
	}
	if f.Traits&api.Launches != 0 {
		for i := range uintptr(l.arguments.Get(args[1])) {
			if handle := uintptr(l.arguments.Get(argumentKey(args[1], i))); l.of(handle).ended() {
				if c.takesNumber(ask, args[1], i) {
					l.arguments.Set(argumentKey(args[1], i), 0)
					continue
				}
				v.refuse(ReleasedArgument, f, 1, handle)
				v.Object, v.Element, v.Status = l.of(handle).kind(), i, api.CL_INVALID_KERNEL_ARGS
				return false
			}
		}
	}
	return true
}

func (l *lifetimes) allAlive(f *api.Func, i int, args *api.Args, v *Verdict) bool {
	switch p := &f.Params[i]; p.Shape {
	case api.Value:
		return !l.of(args[i]).ended() || v.refuse(Released, f, i, args[i])
	case api.Array:
		for v.Element = 0; v.Element < p.Len(args); v.Element++ {
			if handle := api.Word(args[i], v.Element); l.of(handle).ended() {
				return v.refuse(Released, f, i, handle)
			}
		}
		v.Element = 0
	case api.Argument, api.One:
		if handle := l.embedded(p, args[i], args); l.of(handle).ended() {
			v.refuse(Released, f, i, handle)
			v.retype(l.of(handle).kind())
			return false
		}
	}
	return true
}

// embedded returns the object that a kernel argument or an image's descriptor seems to hold, or 0.
func (l *lifetimes) embedded(p *api.Param, address uintptr, args *api.Args) uintptr {
	if word := embeddedWord(p, address, args); l.of(word).kind().Tracked() {
		return word
	}
	return 0
}

func (l *lifetimes) release(handle uintptr) {
	l.lock.Lock()
	if l.of(handle).referenced() {
		l.drop(handle, reference)
	}
	l.lock.Unlock()
}

// drop takes away one reason for an object to exist. With the last, it stops holding its parent.
func (l *lifetimes) drop(handle uintptr, reason life) {
	for ; l.of(handle) >= reason; reason = holder {
		l.objects.Change(handle, -int64(reason), 0)
		if !l.of(handle).ended() {
			return
		}
		handle = l.disown(handle)
	}
}

func (l *lifetimes) disown(handle uintptr) (parent uintptr) {
	parent = uintptr(l.parents.Get(handle))
	l.parents.Set(handle, 0)
	return parent
}

// create starts an object's life. It keeps the counts of an earlier object at the address, whose holders will still let go of it.
func (l *lifetimes) create(handle uintptr, kind api.Object, parent uintptr) {
	l.drop(l.disown(handle), holder)
	l.objects.Set(handle, uint64(l.of(handle)&^(reference-1)+reference|life(kind)))
	if parent != handle && l.of(parent) >= lent {
		l.objects.Change(parent, int64(holder), 0)
		l.parents.Set(handle, uint64(parent))
	}
	for i := range uintptr(l.arguments.Get(handle)) {
		l.arguments.Set(argumentKey(handle, i), 0)
	}
	l.arguments.Set(handle, 0)
}

func (l *lifetimes) lend(handle uintptr) {
	if known := l.of(handle); known != 0 {
		l.objects.Set(handle, uint64(known|lent))
	}
}

// note updates the lifetimes after a call that has succeeded.
func (l *lifetimes) note(id api.ID, args *api.Args, result uintptr) {
	f := &api.Funcs[id]
	if f.Traits&api.SetsArgument != 0 {
		l.setArgument(id, args)
		return
	}
	if f.Traits&api.Launches != 0 && args[f.Event] == 0 { // it makes nothing, and is frequent enough to spare the lock
		return
	}
	parent := args[max(f.Route, 0)]
	l.lock.Lock()
	switch {
	case f.Traits&api.Retains != 0:
		l.objects.Change(args[0], int64(reference), 0)
	case Lends(id, args):
		l.lend(args[0])
	case f.Creates != api.NoObject:
		l.create(result, f.Creates, parent)
		l.lendListed(f, args)
	}
	for set := f.Outputs; set != 0; set = set.Rest() {
		if p, list := &f.Params[set.First()], args[set.First()]; list != 0 && p.New {
			for i := range p.Written(args) {
				l.create(api.Word(list, i), p.Object, parent)
			}
		}
	}
	l.lock.Unlock()
}

// lendListed marks as lent what a new object may hold besides its parent, such as a context's devices or an image's buffer.
func (l *lifetimes) lendListed(f *api.Func, args *api.Args) {
	for set := f.Lists; set != 0; set = set.Rest() {
		switch p, list := &f.Params[set.First()], args[set.First()]; {
		case list == 0:
		case p.Shape == api.One:
			l.lend(l.embedded(p, list, args))
		case p.Shape == api.Array:
			for i := range p.Len(args) {
				l.lend(api.Word(list, i))
			}
		}
	}
}

func (l *lifetimes) setArgument(id api.ID, args *api.Args) {
	kernel, index, object := args[0], args[1], uintptr(0)
	if id == api.SetKernelArg && args[3] != 0 {
		object = l.embedded(&api.Funcs[id].Params[3], args[3], args)
	}
	if index >= MaxArguments || l.arguments.Get(argumentKey(kernel, index)) == uint64(object) {
		return
	}
	l.lock.Lock()
	if l.arguments.Set(argumentKey(kernel, index), uint64(object)); object != 0 {
		l.arguments.Set(kernel, max(l.arguments.Get(kernel), uint64(index)+1))
	}
	l.lock.Unlock()
}
