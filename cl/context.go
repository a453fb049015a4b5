package cl

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// Context owns queues, programs and memory on one or more devices of a platform.
type Context struct {
	object
	*contextState
	// These are under mu.
	children map[*object]uint64 // numbered in the order of creation; nil once the context is closed
	made     uint64             // how many children there have ever been
}

// contextState is what a context shares with its scopes.
type contextState struct {
	allocated atomic.Uint64
	devices   []*Device
	platform  *dispatch.Platform
	lost      atomic.Pointer[fault] // nil while the device seems to work
	pinned    pinnedRanges
	guard     failureGuard
	late      lateReleases
	// flushRunsCommands is set for Oclgrind. Its clFlush runs the commands on the calling thread,
	// even if that means waiting for a user event, and no other thread may use the queue meanwhile.
	flushRunsCommands bool

	mu     sync.Mutex
	queues []*Queue
	// gates are the events that the program may have yet to complete: open user events, and adopted events, each with its scope.
	// While there is one, this package must not wait for a queue of its own accord, because that might never end.
	gates map[*Event]*Context
	// afterLastGate holds the releases that are put off where flushRunsCommands is set.
	afterLastGate []func() error
}

// ContextOption changes how a context is made.
type ContextOption struct{ devices []*Device }

// AlsoOn adds more devices of the same platform to a context.
func AlsoOn(devices ...*Device) ContextOption { return ContextOption{devices} }

// NewContext makes a context on a device.
func NewContext(device *Device, options ...ContextOption) (*Context, error) {
	devices := []*Device{device}
	for _, option := range options {
		devices = append(devices, option.devices...)
	}
	return newContext(devices, func(c *Context, handles []loader.DeviceID) (loader.Context, error) {
		list := properties[loader.ContextProperties](loader.CL_CONTEXT_PLATFORM, c.platform.Handle)
		return loader.CreateContext(list, uint32(len(handles)), &handles[0], nil, nil)
	})
}

func newContext(devices []*Device, create func(*Context, []loader.DeviceID) (loader.Context, error)) (*Context, error) {
	c := &Context{children: map[*object]uint64{}, contextState: &contextState{gates: map[*Event]*Context{}}}
	releaseDevices := func() {
		for _, d := range c.devices {
			d.release()
		}
	}
	for _, d := range devices {
		if err := base(d).acquire(); err != nil {
			releaseDevices()
			return nil, err
		}
		if slices.Contains(c.deviceHandles(), d.Handle()) {
			d.release()
		} else {
			c.devices = append(c.devices, d)
		}
	}
	c.platform = c.devices[0].platform.table
	c.guard.needed = c.platform.Name.String() == "Portable Computing Language" || c.platform.Suffix.String() == "POCL"
	c.flushRunsCommands = c.platform.Name.String() == "Oclgrind"
	handle, err := create(c, c.deviceHandles())
	if err != nil {
		releaseDevices()
		return nil, c.explain(err)
	}
	c.handle, c.kind, c.context = uintptr(handle), api.Context, c
	c.free = func() error {
		defer releaseDevices()
		invoke.DropRings(uintptr(handle))
		return loader.ReleaseContext(handle)
	}
	return c, nil
}

func (c *Context) deviceHandles() (handles []loader.DeviceID) {
	for _, d := range c.devices {
		handles = append(handles, d.Handle())
	}
	return handles
}

// has reports whether the platform provides a function. Calling a missing one to find out would show as an error in a trace.
func (c *Context) has(id api.ID) bool { return c.platform.Entries[id] != 0 }

// Handle returns the cl_context.
func (c *Context) Handle() loader.Context { return loader.Context(c.handle) }

// Devices returns the context's devices.
func (c *Context) Devices() []*Device { return slices.Clone(c.devices) }

// Allocated returns the bytes in the buffers, images and shared memory that were made in the context or its scopes, and are not yet released.
// Adopted objects do not count.
func (c *Context) Allocated() uint64 {
	if c == nil || c.handle == 0 {
		return 0
	}
	return c.allocated.Load()
}

// Lost reports whether the device has failed, or may have: see [ErrDeviceLost]. It goes by the errors so far, and asks the driver nothing.
func (c *Context) Lost() bool { return c != nil && c.handle != 0 && c.lost.Load() != nil }

// own gives a new handle to owner, which is a Queue, a Buffer or the like, and makes that a child of the context.
// If the context has been closed meanwhile, it releases the handle.
func own[T any](c *Context, owner *T, kind api.Object, handle uintptr) (*T, error) {
	o := base(owner)
	o.handle, o.kind, o.context, o.scope = handle, kind, c.context, c
	c.allocated.Add(o.bytes)
	c.mu.Lock()
	open := c.children != nil
	if open {
		c.made++
		c.children[o] = c.made
	}
	c.mu.Unlock()
	if !open {
		return nil, errors.Join(c.errClosed(), o.close())
	}
	return owner, nil
}

func (c *Context) forget(o *object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.children, o)
	c.allocated.Add(-o.bytes)
}

func (c *Context) openQueues() []*Queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.queues)
}

func (c *Context) gated() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.gates) > 0
}
