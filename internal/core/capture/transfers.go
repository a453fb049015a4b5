package capture

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// afterEnqueue captures a command's host memory. That comes after the driver has accepted the call, so the sizes can be trusted.
func (cp *Capturer) afterEnqueue(c *Call, f *api.Func, result uintptr) {
	args := c.Given
	switch {
	case c.ID == api.EnqueueSVMMemcpy:
		const destination, source, size = 2, 3, 4
		if fromHost, toHost := cp.allocationAt(args[source]) == 0, cp.allocationAt(args[destination]) == 0; fromHost {
			cp.write(c, span(args[source], args[size]))
		} else if toHost {
			cp.read(c, span(args[destination], args[size]))
		}
	case c.ID == api.EnqueueSVMFree:
		for i := range args[1] {
			cp.free(api.Word(args[2], i))
		}
	case c.ID == api.EnqueueFillImage:
		const colorBytes = 16
		c.remark(record.Input, 0, span(args[2], colorBytes), false)
	case c.ID == api.EnqueueMapBuffer || c.ID == api.EnqueueMapImage || c.ID == api.EnqueueSVMMap:
		cp.mapped(c, f, result)
	case f.Host == api.None:
	case f.Moves.Direction == api.Write:
		cp.write(c, c.withLayers(check.HostBox(c.Thread.Ask, f, args, c.Platform, 0)))
	case f.Moves.Direction == api.Read:
		cp.read(c, c.withLayers(check.HostBox(c.Thread.Ask, f, args, c.Platform, 0)))
	}
}

// withLayers corrects the box of a transfer for an array of one-dimensional images, whose rows lie a slice pitch apart.
func (c *Call) withLayers(host api.Box) api.Box {
	f := &api.Funcs[c.ID]
	if f.Moves.Image == api.None {
		return host
	}
	if kind, _ := c.Thread.Ask.Int(c.entry(api.GetMemObjectInfo), c.Given[f.Moves.Image], api.CL_MEM_TYPE); kind != api.CL_MEM_OBJECT_IMAGE1D_ARRAY {
		return host
	}
	pitch := f.Arg(c.Given, "slice_pitch") + f.Arg(c.Given, "input_slice_pitch")
	if out := f.Arg(c.Given, "image_slice_pitch"); out != 0 {
		pitch = api.Word(out, 0)
	}
	return api.NewBox(host.Width, host.Rows, 1, max(uint64(pitch), host.RowPitch), 0).At(host.Offset, 0, 0)
}

func (c *Call) blocks() bool { return c.Given[api.Funcs[c.ID].Blocking] != 0 }

func (cp *Capturer) write(c *Call, host api.Box) {
	ticket := uint64(0)
	if !c.blocks() {
		ticket = cp.tickets.Add(1)
		cp.await(c, record.Consumed, ticket, host)
	}
	c.remark(record.Input, ticket, host, false)
}

// read returns the transfer's ticket, or 0 if it has ended.
func (cp *Capturer) read(c *Call, host api.Box) (ticket uint64) {
	if c.blocks() {
		c.remark(record.Output, 0, host, false)
		return 0
	}
	ticket = cp.tickets.Add(1)
	c.remark(record.Awaited, ticket, host, false)
	cp.await(c, record.Output, ticket, host)
	return ticket
}

func (cp *Capturer) mapped(c *Call, f *api.Func, result uintptr) {
	args := c.Given
	var m entry
	switch c.ID {
	case api.EnqueueMapBuffer:
		m.host = span(result, f.Arg(args, "size"))
	case api.EnqueueSVMMap:
		m.host = span(f.Arg(args, "svm_ptr"), f.Arg(args, "size"))
	default:
		region, slicePitch := f.Arg(args, "region"), uintptr(0)
		if out := f.Arg(args, "image_slice_pitch"); out != 0 {
			slicePitch = api.Word(out, 0)
		}
		width := api.Word(region, 0) * c.Thread.Ask.Word(c.entry(api.GetImageInfo), args[1], api.CL_IMAGE_ELEMENT_SIZE)
		m.host = api.NewBox(uint64(width), uint64(api.Word(region, 1)), uint64(api.Word(region, 2)), uint64(api.Word(f.Arg(args, "image_row_pitch"), 0)), uint64(slicePitch))
		m.host = c.withLayers(m.host.At(uint64(result), 0, 0))
	}
	flags := f.Arg(args, "map_flags") | f.Arg(args, "flags")
	m.writable = flags != api.CL_MAP_READ
	if flags&api.CL_MAP_READ != 0 || flags == 0 {
		m.subject = cp.read(c, m.host)
	} else if !c.blocks() { // only its end matters
		m.subject = cp.tickets.Add(1)
		cp.await(c, 0, m.subject, m.host)
	}
	cp.add(&cp.mappings, &m)
}

// unmap captures what the host has left in a mapping, while that is still there.
func (cp *Capturer) unmap(c *Call) {
	f := &api.Funcs[c.ID]
	m, found := cp.take(&cp.mappings, f.Arg(c.Given, "mapped_ptr")|f.Arg(c.Given, "svm_ptr"))
	// If the program cannot know that the map has ended, it has not touched the memory.
	if found && !cp.cancel(m.subject) && m.writable {
		c.remark(record.Input, 0, m.host, false)
	}
}
