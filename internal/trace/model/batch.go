package model

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Launch is a launch, be it enqueued by itself or as a part of a command buffer.
type Launch struct {
	Kernel                *Object
	Number                uint64 // see Call.Launch
	Offset, Global, Local WorkSize
	Arguments             []Argument
}

// Launches returns those that a call has enqueued. They last as long as the call does, and an [Executed] call has no numbers or arguments.
func (c *Call) Launches() []Launch {
	if c.Launch == 0 {
		return c.Batch
	}
	return []Launch{{c.Kernel, c.Launch, c.sizeNamed("global_work_offset"), c.Global, c.Local, c.Kernel.Arguments}}
}

func (c *Call) sizeNamed(name string) (size WorkSize) {
	if i := c.Func.Index(name); i != api.None {
		data, _ := c.Raw.Captured(record.Item(i))
		copy(record.Bytes(&size), data)
	}
	return size
}

// batch is what a command buffer holds.
type batch struct {
	launches []Launch
	commands int // that give the device work, launches included
}

// recordCommand adds a command to a command buffer.
func (p *Process) recordCommand(c *Call) {
	buffer := c.First(api.CommandBuffer)
	if buffer == nil || !buffer.counted {
		return
	}
	b := p.model.batches.Of(buffer)
	if b.commands++; !c.Func.RecordsLaunch() || c.Kernel == nil || p.model.arguments+len(c.Kernel.Arguments) >= maxArguments {
		return
	}
	p.model.arguments += len(c.Kernel.Arguments) + 1
	b.launches = append(b.launches, Launch{c.Kernel, 0, c.sizeNamed("global_work_offset"), c.sizeNamed("global_work_size"), c.sizeNamed("local_work_size"), slices.Clone(c.Kernel.Arguments)})
}

func (p *Process) dropBatch(buffer *Object) {
	b := p.model.batches.Of(buffer)
	for _, l := range b.launches {
		p.model.arguments -= len(l.Arguments) + 1
	}
	*b = batch{}
}

func (p *Process) enqueueBatch(c *Call) {
	if buffer := c.First(api.CommandBuffer); buffer != nil {
		b := p.model.batches.Of(buffer)
		for i := range b.launches {
			b.launches[i].Number = p.nextLaunch(b.launches[i].Kernel)
		}
		c.Batch, c.BatchCommands = b.launches, b.commands
	}
}
