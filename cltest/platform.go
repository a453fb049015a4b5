package cltest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// platform is lent to one Device at a time, since a process cannot close platforms, and can open only 255.
type platform struct {
	table dispatch.Table // first, so that an object's first word leads to its platform
	// These are the first words of the two objects that last.
	self, device uintptr

	version string
	number  api.Version
	user    atomic.Pointer[Device]
}

func (p *platform) handle() uintptr       { return uintptr(unsafe.Pointer(&p.self)) }
func (p *platform) deviceHandle() uintptr { return uintptr(unsafe.Pointer(&p.device)) }

var platforms struct {
	sync.Mutex
	all []*platform
	// retired keeps the memory behind old handles, so that a late call gets an error and does not crash.
	retired [][]*uintptr
}

// exports has a C function for each of the entries. All platforms share them, because a process can make only 2,000.
var exports = sync.OnceValue(func() (table dispatch.Table) {
	for id := range entries {
		table[id] = ccall.Export(func(args *api.Args) uintptr { return serve(id, args) })
	}
	return table
})

func (d *Device) takePlatform() error {
	if !slices.Contains([]string{"1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "3.0"}, d.version) {
		return fmt.Errorf("there is no OpenCL %q: give a version from 1.0 to 3.0", d.version)
	}
	platforms.Lock()
	defer platforms.Unlock()
	for _, d.platform = range platforms.all {
		if d.platform.version == d.version && d.platform.user.CompareAndSwap(nil, d) {
			return nil
		}
	}
	p := &platform{table: exports(), version: d.version, number: dispatch.ParseVersion([]byte("OpenCL " + d.version))}
	p.self, p.device = uintptr(unsafe.Pointer(p)), uintptr(unsafe.Pointer(p))
	d.platform, platforms.all = p, append(platforms.all, p)
	p.user.Store(d) // if it cannot be registered, it is never lent again

	known, fault := new(dispatch.Platform), ""
	known.Library.Set([]byte("cltest"))
	invoke.Ask(func(ask *dispatch.Asker) { fault, _ = known.Build(ask, &dispatch.Driver{ID: p.self}, p.handle()) })
	if fault == "" {
		fault = invoke.Register(known)
	}
	if fault != "" {
		return errors.New("the device's platform " + fault)
	}
	invoke.ExplainLaunches(known, func(kernel uintptr) string { return p.user.Load().whyNotLaunched(kernel) })
	return nil
}

// call is a call of an entry point. It holds the device's lock, except while it waits.
type call struct {
	*Device
	*api.Func
	id   api.ID
	args *api.Args
	// later has the callbacks that run once the lock is free.
	later []func()
}

// serve answers a call. An entry that finds a mistake panics with the status.
func serve(id api.ID, args *api.Args) (result uintptr) {
	f := &api.Funcs[id]
	f.Normalize(args)
	route := args[f.Route]
	if p := &f.Params[f.Route]; p.Shape == api.Properties && id == api.CreateContext {
		route = api.Word(f.Arg(args, "devices"), 0)
	} else if p.Shape == api.Properties {
		route = api.PropertyValue(route, api.CL_CONTEXT_PLATFORM)
	} else if p.Shape == api.Array {
		route = api.Word(route, 0)
	}
	c := &call{Device: api.Pointer[platform](api.Word(route, 0)).user.Load(), Func: f, id: id, args: args}
	if c.Device == nil { // its test is over
		return f.Fail(args, f.Params[f.Route].Invalid)
	}
	c.mu.Lock()
	defer func() {
		c.mu.Unlock()
		switch trouble := recover().(type) {
		case nil:
		case api.Status:
			result = f.Fail(args, trouble)
		default:
			panic(trouble)
		}
		for _, run := range c.later {
			run()
		}
	}()
	c.admit()
	result = entries[id](c)
	if f.Errcode != api.None {
		put(args[f.Errcode], api.CL_SUCCESS)
	}
	return result
}

// admit applies the test's faults, and checks the handles.
func (c *call) admit() {
	c.calls[c.id]++
	if status, fails := c.faults[futureCall{c.id, c.calls[c.id]}]; fails && status != api.CL_SUCCESS {
		panic(status)
	}
	var context *object
	for i := range c.Params {
		p := &c.Params[i]
		if p.Shape != api.Value || p.Object == api.NoObject || c.args[i] == 0 && (p.Optional || p.Object == api.Device && i > 0 && c.Creates == api.NoObject) {
			continue
		}
		if p.Object == api.Platform || p.Object == api.Device {
			need(c.args[i] == c.platform.handle() && p.Object == api.Platform || c.args[i] == c.platform.deviceHandle() && p.Object == api.Device, p.Invalid)
			continue
		}
		o := c.objects[c.args[i]]
		need(o != nil && o.kind == p.Object, p.Invalid)
		need(context == nil || o.context == context, api.CL_INVALID_CONTEXT)
		context = o.context
	}
	need(!c.isLost() || c.Traits&api.Enqueues == 0 && c.Creates == api.NoObject && c.id != api.Finish && c.id != api.Flush && c.id != api.BuildProgram, api.NvidiaFault)
}

// need ends the call with a status, unless a condition holds.
func need(condition bool, status api.Status) {
	if !condition {
		panic(status)
	}
}

// arg returns the argument with the first of some names that the function has, or 0.
func (c *call) arg(names ...string) uintptr {
	for _, name := range names {
		if i := c.Index(name); i != api.None {
			return c.args[i]
		}
	}
	return 0
}

// subject returns the object in the first argument.
func (c *call) subject() *object { return c.objects[c.args[0]] }

// put writes a result that the caller may not have asked for.
func put[T any](address uintptr, value T) {
	if address != 0 {
		*api.Pointer[T](address) = value
	}
}

func sliceAt[T any](address, length uintptr) []T {
	if address == 0 {
		return nil
	}
	return unsafe.Slice(api.Pointer[T](address), length)
}

// entries has the functions that the device provides.
var entries = map[api.ID]func(*call) uintptr{}

func provide(entry func(*call) uintptr, ids ...api.ID) {
	for _, id := range ids {
		entries[id] = entry
	}
}
