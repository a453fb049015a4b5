package model

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// createResult adds the object that a call returns.
func (p *Process) createResult(c *Call) {
	handle := c.ResultHandle()
	if handle == 0 {
		return
	}
	parent := c.subject()
	switch c.Func.Creates {
	case api.Mem:
		// An image that is made from another memory object keeps that alive, and through it the context.
		for _, u := range c.Uses {
			if u.Param.Shape == api.One {
				parent = u.Object
			}
		}
	case api.Kernel:
		if c.ID == api.CloneKernel && parent != nil {
			parent = parent.Parent
		}
	}
	if parent == nil && c.Func.Route == 0 && c.Func.Params[0].Object == api.Context {
		parent = p.unseenContext(c)
	}
	o := p.create(c, handle, c.Func.Creates, parent)
	for _, u := range c.Uses {
		if u.Kind == api.Device && (o.Device == nil || o.Kind == api.Queue) {
			o.Device = u.Device
		}
		// The new object may also hold what it was given in a list, such as a context's devices.
		if u.Param.Shape != api.Value && !u.Ended() {
			u.lent = true
		}
	}
	switch o.Kind {
	case api.Context:
		describeContext(c, o)
	case api.Queue:
		p.describeQueue(c, o)
	case api.Program:
		if o.Program = (&Program{Content: c.contentOfProgram()}); c.Is(api.Builds) {
			o.Program = new(c.Built())
		}
	case api.Kernel:
		p.describeKernel(c, o)
	case api.Mem:
		c.image = o
		describeMemory(c, o)
	}
}

// unseenContext returns the context in a call's first argument, when its creation is not in the trace.
func (p *Process) unseenContext(c *Call) *Object {
	context := p.objectOfKind(c.Raw.Args[0], api.Context)
	if context == nil {
		context = p.addUnseen(c.Raw.Args[0], api.Context)
	}
	if platform := c.Platform(); context.Device == nil && platform != nil && len(platform.Devices) == 1 {
		context.Device = platform.Devices[0]
	}
	context.Context = context
	return context
}

func describeContext(c *Call, context *Object) {
	context.Context = context
	if context.Platform == nil {
		context.Platform = c.Provider()
	}
	if c.ID == api.CreateContextFromType {
		context.Device = context.Platform.deviceOfType(c.Number("device_type"))
	} else if context.Device == nil { // a sub-device whose creation is not in the trace
		first, _ := c.Raw.Word(record.Item(c.Func.Index("devices")))
		context.Device = c.Process.DeviceOf(first)
	}
}

func describeMemory(c *Call, o *Object) {
	o.Size, o.Flags = c.Number("size"), c.Number("flags")
	if c.ID == api.CreateSubBuffer {
		o.Size = c.Arg("buffer_create_info").Field("size").Uint()
	}
	if c.ID != api.HostMemAllocINTEL {
		o.BytesInUse = c.Allocation()
	}
	describeLayout(c, o)
	if o.Context != nil {
		o.Context.BytesInUse += o.BytesInUse
	}
}

// applyOutput takes the handles that a driver has written through a parameter.
func (p *Process) applyOutput(c *Call, i int) {
	param := &c.Func.Params[i]
	// If the program did not ask how many were written, the trace has its whole array, whose end may be uninitialised.
	mayBeUnwritten := param.Other != api.None && c.Raw.Args[param.Other] == 0
	for _, handle := range c.Words(i) {
		if !param.New {
			if o := p.objectOrRoot(handle); o != nil && o.Root {
				o.Made = c.Origin()
			}
			continue
		}
		old := p.Object(handle)
		if handle == 0 || mayBeUnwritten && old != nil && !old.Ended() && !old.Unseen {
			continue
		}
		o := p.create(c, handle, param.Object, c.subject())
		o.Uncounted = o.Uncounted || mayBeUnwritten
		if o.Kind == api.Device && o.Device == nil {
			o.Device = p.DeviceOf(c.Raw.Args[0])
		}
	}
}

// create adds an object with one reference. Its parent may be nil.
func (p *Process) create(c *Call, handle uint64, kind api.Object, parent *Object) *Object {
	o := p.newObject(handle, kind)
	o.References = 1
	o.inherit(c, parent)
	if c.Is(api.Describe) {
		if described := p.Object(handle); described != nil && described.Kind == kind {
			o.Name, o.PixelSize = described.Name, described.PixelSize
		}
	}
	p.add(o, c.Start)
	// Only an object that counts against the limit may keep another alive, or memory would have no bound.
	if parent != nil && !parent.Root && !parent.Ended() && o.counted {
		o.Parent = parent
		parent.children++
	}
	c.Made = append(c.Made, o)
	return o
}

func (o *Object) inherit(c *Call, parent *Object) {
	o.Made = c.Origin()
	c.Process.trace.number(o, c)
	if parent != nil {
		o.Platform, o.Device, o.Context, o.Program = parent.Platform, parent.Device, parent.Context, parent.Program
	}
	if parent == nil || parent.Unseen {
		o.Platform = c.Platform()
	}
}

// allocate adds the shared or unified memory that a call returns.
func (p *Process) allocate(c *Call) {
	address := c.ResultHandle()
	if address == 0 {
		return
	}
	context := c.subject()
	if context == nil {
		context = p.unseenContext(c)
	}
	o := p.newObject(address, api.NoObject)
	o.References = 1
	o.inherit(c, context)
	describeMemory(c, o)
	c.Made = append(c.Made, o)
	p.forgetFreedUnder(o)
	if old := p.allocations[address]; old != nil { // the call that freed it has yet to return
		o.References += old.References
		p.endAllocation(old)
	}
	if p.model.allocations < MaxObjects {
		p.model.allocations++
		p.allocations[address] = o
		p.addresses.add(o)
	}
}
