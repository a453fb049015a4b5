package cl

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Context owns queues, programs and memory on a device.
type Context struct {
	object
	devices []*Device

	mu       sync.Mutex
	children map[*object]uint64 // in the order of their making; nil once closed
	made     uint64
}

// ContextOption changes how a context is made.
type ContextOption func(*Context)

// NewContext makes a context on a device.
func NewContext(device *Device, options ...ContextOption) (*Context, error) {
	if device == nil || device.handle == 0 {
		return nil, errors.New("cl: NewContext needs a device: check the error of FindDevice")
	}
	c := &Context{devices: []*Device{device}, children: map[*object]uint64{}}
	for _, option := range options {
		option(c)
	}
	properties := []loader.ContextProperties{loader.CL_CONTEXT_PLATFORM, loader.ContextProperties(device.platform.Handle()), 0}
	handle, err := loader.CreateContext(&properties[0], 1, &device.handle, nil, nil)
	if err != nil {
		return nil, err
	}
	c.handle, c.kind, c.context = uintptr(handle), api.Context, c
	return c, nil
}

// Handle returns the cl_context.
func (c *Context) Handle() loader.Context { return loader.Context(c.handle) }

// adopt makes a new handle one of the context's objects.
func (c *Context) adopt(o *object, kind api.Object, handle uintptr) error {
	o.handle, o.kind, o.context = handle, kind, c
	c.mu.Lock()
	open := c.children != nil
	if open {
		c.made++
		c.children[o] = c.made
	}
	c.mu.Unlock()
	if !open {
		return errors.Join(c.errClosed(), o.close())
	}
	return nil
}

func (c *Context) forget(o *object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.children, o)
}

// Close releases the context and everything that was made from it. A second Close does nothing.
func (c *Context) Close() error {
	c.mu.Lock()
	children := c.children
	c.children = nil
	c.mu.Unlock()

	var errs []error
	for _, o := range slices.SortedFunc(maps.Keys(children), func(a, b *object) int { return cmp.Compare(children[b], children[a]) }) {
		errs = append(errs, o.close())
	}
	return errors.Join(append(errs, c.close())...)
}
