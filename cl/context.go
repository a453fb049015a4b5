package cl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/loader"
)

// Context owns queues, programs and memory on one or more devices of a platform.
type Context struct {
	object
	devices  []*Device
	platform *dispatch.Platform
	lost     atomic.Pointer[string] // the account of a fault
	pinned   pinnedRanges
	stagers  stagers

	mu       sync.Mutex
	children map[*object]uint64 // in the order of their making; nil once closed
	made     uint64
	queues   []*Queue
	// gates are events that the program has yet to complete. Waiting for a queue might wait for them, for ever.
	gates map[*Event]bool
	// deferred holds releases that were put off because of gates.
	deferred []func() error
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
	c := &Context{children: map[*object]uint64{}, gates: map[*Event]bool{}}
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
	handle, err := create(c, c.deviceHandles())
	if err != nil {
		releaseDevices()
		return nil, c.explain(err)
	}
	c.handle, c.kind, c.context = uintptr(handle), api.Context, c
	c.free = func() error {
		defer releaseDevices()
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

// Handle returns the cl_context.
func (c *Context) Handle() loader.Context { return loader.Context(c.handle) }

// Devices returns the context's devices.
func (c *Context) Devices() []*Device { return slices.Clone(c.devices) }

// own makes a new handle one of the context's objects, and returns its owner.
func own[T any](c *Context, owner *T, kind api.Object, handle uintptr) (*T, error) {
	o := base(owner)
	o.handle, o.kind, o.context = handle, kind, c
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

// unlessGated runs a release that waits for queues, or else puts it off until the context is closed.
func (c *Context) unlessGated(release func() error) error {
	c.mu.Lock()
	later := len(c.gates) > 0 && c.children != nil
	if later {
		c.deferred = append(c.deferred, release)
	}
	c.mu.Unlock()
	if later {
		return nil
	}
	return release()
}

// Close fails the user events that are still open, waits for all commands, and releases
// the context with everything that was made from it. A second Close does nothing.
func (c *Context) Close() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	children, deferred, gates := c.children, c.deferred, slices.Collect(maps.Keys(c.gates))
	c.children, c.deferred = nil, nil
	c.mu.Unlock()
	if children == nil {
		return nil
	}

	var errs []error
	for _, e := range gates {
		errs = append(errs, e.abandon(fmt.Errorf("cl: the user event's context is %w", ErrClosed)))
	}
	for _, q := range c.openQueues() {
		q.drain()
	}
	for _, release := range deferred {
		errs = append(errs, release())
	}
	for _, o := range slices.SortedFunc(maps.Keys(children), func(a, b *object) int { return cmp.Compare(children[b], children[a]) }) {
		errs = append(errs, o.close())
	}
	return c.explain(errors.Join(append(errs, c.close())...))
}
