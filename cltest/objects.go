package cltest

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// object is any OpenCL object with a lifetime.
type object struct {
	handle      uintptr
	kind        api.Object
	references  uint32 // that the program holds
	holders     int    // objects and commands that keep it alive
	context     *object
	parent      *object // that it holds
	flags       uint64  // of memory; or the properties of a queue
	madeBy      *api.Func
	callers     []uintptr
	destructors []func()

	// One of these is set, unless it is a context or a sampler.
	queue   *queue
	memory  *memory
	program *program
	kernel  *kernel
	event   *event
}

func init() {
	provide(createContext, api.CreateContext, api.CreateContextFromType)
	provide(func(c *call) uintptr { return c.create(api.Sampler, c.subject(), &object{}) }, api.CreateSampler, api.CreateSamplerWithProperties)
	provide(setDestructor, api.SetMemObjectDestructorCallback, api.SetContextDestructorCallback)
	provide(func(*call) uintptr { return 0 }, api.RetainDevice, api.ReleaseDevice, api.Flush)
	provide(retain, api.RetainContext, api.RetainCommandQueue, api.RetainMemObject, api.RetainSampler, api.RetainProgram, api.RetainKernel, api.RetainEvent)
	provide(release, api.ReleaseContext, api.ReleaseCommandQueue, api.ReleaseMemObject, api.ReleaseSampler, api.ReleaseProgram, api.ReleaseKernel, api.ReleaseEvent)
}

// create gives an object its handle, and one reference.
func (c *call) create(kind api.Object, parent, o *object) uintptr {
	word := new(c.platform.self)
	o.handle, o.kind, o.references, o.parent, o.context, o.madeBy = uintptr(unsafe.Pointer(word)), kind, 1, parent, o, c.Func
	if parent != nil {
		o.context, parent.holders = parent.context, parent.holders+1
	}
	o.callers = make([]uintptr, 48)
	o.callers = o.callers[:runtime.Callers(0, o.callers)]
	c.handles, c.objects[o.handle] = append(c.handles, word), o
	return o.handle
}

func createContext(c *call) uintptr {
	for _, device := range sliceAt[uintptr](c.arg("devices"), c.arg("num_devices")) {
		need(device == c.platform.deviceHandle(), api.CL_INVALID_DEVICE)
	}
	need(c.id == api.CreateContext || c.arg("device_type")&deviceTypes != 0, api.CL_DEVICE_NOT_FOUND)
	need(c.arg("pfn_notify") != 0 || c.arg("user_data") == 0, api.CL_INVALID_VALUE)
	return c.create(api.Context, nil, &object{})
}

func setDestructor(c *call) uintptr {
	o, function, data := c.subject(), c.arg("pfn_notify"), c.arg("user_data")
	need(function != 0, api.CL_INVALID_VALUE)
	o.destructors = slices.Insert(o.destructors, 0, func() { ccall.Call(function, o.handle, data) })
	return 0
}

func retain(c *call) uintptr {
	c.subject().references++
	return 0
}

func release(c *call) uintptr {
	o := c.subject()
	need(o.references > 0, c.Params[0].Invalid)
	o.references--
	c.later = c.collect(o)
	return 0
}

// collect deletes an object if nothing keeps it alive, and then its parents. It returns their callbacks.
func (d *Device) collect(o *object) (callbacks []func()) {
	for ; o != nil && o.references == 0 && o.holders == 0; o = o.parent {
		delete(d.objects, o.handle)
		if callbacks = append(callbacks, o.destructors...); o.memory != nil {
			d.allocated -= o.memory.allocated
		}
		if o.parent != nil {
			o.parent.holders--
		}
	}
	return callbacks
}

// leaks counts the objects that the program still holds, by where they were made.
func (d *Device) leaks() (lines []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	counts := map[[2]string]int{}
	for _, o := range d.objects {
		if o.references > 0 {
			counts[[2]string{o.kind.String(), fmt.Sprintf("%s at %s", o.madeBy.Name, invoke.PlaceInProgram(o.callers))}]++
		}
	}
	for key, n := range counts {
		lines = append(lines, fmt.Sprintf("%s, from %s", text.Count(n, key[0]), key[1]))
	}
	slices.Sort(lines)
	return lines
}

// end reports leaks, and lets another test have the platform.
func (d *Device) end() {
	d.t.Helper()
	const patience = time.Second // for a Close that goes on in the background
	for start := time.Now(); d.leaks() != nil && time.Since(start) < patience; {
		time.Sleep(5 * time.Millisecond)
	}
	if leaks := d.leaks(); leaks != nil {
		d.t.Errorf("cltest: objects were leaked; close them, or their context:\n%s", strings.Join(leaks, "\n"))
	}
	d.Lose()
	d.mu.Lock()
	handles := d.handles
	d.mu.Unlock()
	platforms.Lock()
	defer platforms.Unlock()
	platforms.retired = append(platforms.retired, handles)
	d.platform.user.Store(nil)
}
