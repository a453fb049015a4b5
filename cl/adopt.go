package cl

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// AdoptContext wraps a context that C or package loader has made. As with every Adopt function,
// the result has a reference of its own, so the caller still releases the one that it holds.
func AdoptContext(handle loader.Context) (*Context, error) {
	openDriversFor(uintptr(handle))
	handles, err := querySlice[loader.DeviceID](ask(api.Context, uintptr(handle), loader.CL_CONTEXT_DEVICES))
	if err != nil {
		return nil, err
	}
	var devices []*Device
	for _, id := range handles {
		d, err := AdoptDevice(id)
		if err != nil {
			return nil, err
		}
		devices = append(devices, d)
	}
	if devices == nil {
		return nil, fmt.Errorf("cl: the context has no devices: %w", loader.CL_INVALID_CONTEXT)
	}
	return newContext(devices, func(*Context, []loader.DeviceID) (loader.Context, error) { return handle, loader.RetainContext(handle) })
}

// AdoptDevice wraps a device. It takes no reference, so a sub-device must outlive the result.
func AdoptDevice(handle loader.DeviceID) (*Device, error) {
	openDriversFor(uintptr(handle))
	owner, err := queryValue[uintptr](ask(api.Device, uintptr(handle), loader.CL_DEVICE_PLATFORM))
	platform := Platform{invoke.Platform(owner)}
	if platform.table == nil {
		return nil, errors.Join(err, fmt.Errorf("cl: the device's platform is not open: %w", loader.CL_INVALID_PLATFORM))
	}
	return newDevice(platform, handle)
}

// openDriversFor opens the machine's drivers, unless a handle can be routed without them.
func openDriversFor(handle uintptr) {
	if !invoke.HasOwner(handle) {
		loader.Drivers()
	}
}

// adopt checks that a handle is the context's, and retains it for wrap, which takes over that reference.
func adopt[T any](c *Context, kind api.Object, handle uintptr, wrap func() (*T, error)) (*T, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	owner, err := queryValue[uintptr](ask(kind, handle, lifecycles[kind].contextQuery))
	if err == nil && owner != c.handle {
		err = fmt.Errorf("cl: the %s belongs to another context than this one on %q: adopt that first: %w", kind, c.devices[0], loader.CL_INVALID_CONTEXT)
	}
	if err == nil {
		err = callOn(lifecycles[kind].retain, handle)
	}
	if err != nil {
		return nil, err
	}
	return wrap()
}

// AdoptQueue wraps a queue of this context.
func (c *Context) AdoptQueue(handle loader.CommandQueue) (*Queue, error) {
	return adopt(c, api.Queue, uintptr(handle), func() (*Queue, error) {
		q := &Queue{device: c.devices[0]}
		device, _ := queryValue[uintptr](ask(api.Queue, uintptr(handle), loader.CL_QUEUE_DEVICE))
		q.properties, _ = queryValue[loader.CommandQueueProperties](ask(api.Queue, uintptr(handle), loader.CL_QUEUE_PROPERTIES))
		for _, d := range c.devices {
			if d.handle == device {
				q.device = d
			}
		}
		return c.ownQueue(q, handle)
	})
}

// AdoptBuffer wraps a buffer of a context.
func AdoptBuffer[T any](c *Context, handle loader.Mem) (*Buffer[T], error) {
	return adopt(c, api.Mem, uintptr(handle), func() (*Buffer[T], error) {
		kind, _ := queryValue[loader.MemObjectType](ask(api.Mem, uintptr(handle), loader.CL_MEM_TYPE))
		size, _ := queryValue[int](ask(api.Mem, uintptr(handle), loader.CL_MEM_SIZE))
		unit, err := elementsOf[T](c, 1)
		if err == nil && (kind != loader.CL_MEM_OBJECT_BUFFER || size%unit != 0) {
			err = fmt.Errorf("cl: the memory object, of %d bytes, is no buffer of %s: %w", size, reflect.TypeFor[T](), loader.CL_INVALID_MEM_OBJECT)
		}
		if err != nil {
			return nil, errors.Join(err, loader.ReleaseMemObject(handle))
		}
		return own(c, bufferOf[T](size/unit), api.Mem, uintptr(handle))
	})
}

// AdoptImage wraps an image of a context.
func AdoptImage[T any](c *Context, handle loader.Mem) (*Image[T], error) {
	return adopt(c, api.Mem, uintptr(handle), func() (*Image[T], error) {
		o, shape := &object{handle: uintptr(handle), kind: api.Mem}, Shape{size: [3]int{1, 1, 1}}
		shape.kind, _ = queryValue[loader.MemObjectType](o.query(loader.CL_MEM_TYPE))
		if imageKinds[shape.kind].sides == nil {
			return nil, errors.Join(fmt.Errorf("cl: the memory object is no image: %w", loader.CL_INVALID_MEM_OBJECT), loader.ReleaseMemObject(handle))
		}
		for i, side := range imageKinds[shape.kind].sides {
			shape.size[i], _ = queryValue[int](o.query(side))
		}
		format, _ := queryValue[Format](o.query(loader.CL_IMAGE_FORMAT))
		return ownImage[T](c, handle, format, shape, false)
	})
}

// AdoptSampler wraps a sampler of this context.
func (c *Context) AdoptSampler(handle loader.Sampler) (*Sampler, error) {
	return adopt(c, api.Sampler, uintptr(handle), func() (*Sampler, error) { return own(c, new(Sampler), api.Sampler, uintptr(handle)) })
}

// AdoptProgram wraps a program of this context.
func (c *Context) AdoptProgram(handle loader.Program) (*Program, error) {
	return adopt(c, api.Program, uintptr(handle), func() (*Program, error) { return own(c, new(Program), api.Program, uintptr(handle)) })
}

// AdoptKernel wraps a kernel of this context. Nothing else may set its arguments during a launch.
func (c *Context) AdoptKernel(handle loader.Kernel) (*Kernel, error) {
	// Arguments may have been set already, and then the driver cannot tell how much local memory the kernel itself takes.
	return adopt(c, api.Kernel, uintptr(handle), func() (*Kernel, error) { return c.ownKernel(handle, new(code), nil) })
}

// AdoptEvent wraps an event of this context. Its queue must have been flushed.
// The result keeps a reference until it is closed, or until a wait finds that the event is over.
func (c *Context) AdoptEvent(handle loader.Event) (*Event, error) {
	return adopt(c, api.Event, uintptr(handle), func() (*Event, error) {
		e := &Event{raw: handle}
		if err := c.addGate(e); err != nil {
			return nil, err
		}
		return e, nil
	})
}
