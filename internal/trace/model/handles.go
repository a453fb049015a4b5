package model

import (
	"iter"
	"maps"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// handleTable maps each handle to the newest object that had it.
type handleTable struct {
	all    map[uint64]*Object
	recent [cacheSlots]*Object // a cache, since most calls use the same few objects
}

func (t *handleTable) slot(handle uint64) **Object { return &t.recent[cacheSlot(handle)] }

const cacheSlots = 64

// cacheSlot spreads addresses over the slots of a cache.
func cacheSlot(address uint64) uint64 { return address * 0x9E3779B97F4A7C15 / (1 << 64 / cacheSlots) }

func (t *handleTable) put(o *Object) { t.all[o.Handle], *t.slot(o.Handle) = o, o }

func (t *handleTable) remove(handle uint64) {
	delete(t.all, handle)
	*t.slot(handle) = nil
}

// Object returns the newest object with a handle, which may have ended, or nil.
func (p *Process) Object(handle uint64) *Object {
	if o := *p.objects.slot(handle); o != nil && o.Handle == handle {
		return o
	}
	return p.uncachedObject(handle)
}

func (p *Process) uncachedObject(handle uint64) *Object {
	o := p.objects.all[handle]
	if o != nil {
		*p.objects.slot(handle) = o
	}
	return o
}

// Objects yields the objects that can be found by their handles, in no order.
func (p *Process) Objects() iter.Seq[*Object] { return maps.Values(p.objects.all) }

// Allocations yields the shared and unified memory that has not been freed, in no order.
func (p *Process) Allocations() iter.Seq[*Object] { return maps.Values(p.allocations) }

// DeviceOf returns the root device of the object that a handle stands for, or nil.
func (p *Process) DeviceOf(handle uint64) *Device {
	if o := p.objectOrRoot(handle); o != nil {
		return o.Device
	}
	return nil
}

// objectOrRoot is Object, but also finds platforms and root devices, which come from notes and not from calls.
func (p *Process) objectOrRoot(handle uint64) *Object {
	if o := p.Object(handle); o != nil {
		return o
	}
	addRoot := func(kind api.Object, platform *Platform, device *Device) *Object {
		o := p.newObject(handle, kind)
		o.Root, o.Platform, o.Device = true, platform, device
		p.objects.put(o)
		return o
	}
	for _, platform := range p.Platforms {
		if platform.Handle == handle {
			return addRoot(api.Platform, platform, nil)
		}
		for _, device := range platform.Devices {
			if device.Handle == handle {
				return addRoot(api.Device, platform, device)
			}
		}
	}
	return nil
}

func (p *Process) newObject(handle uint64, kind api.Object) *Object {
	p.model.lastID++
	return &Object{ID: p.model.lastID, Handle: handle, Kind: kind, MadeAtCall: p.Calls}
}

// addUnseen adds an object that the trace mentions without having created it.
func (p *Process) addUnseen(handle uint64, kind api.Object) *Object {
	o := p.newObject(handle, kind)
	o.Unseen, o.Uncounted = true, true
	p.add(o, 0)
	return o
}

// objectOfKind returns the object that a handle stands for, if that has the kind or may have it.
func (p *Process) objectOfKind(handle uint64, kind api.Object) *Object {
	o := p.Object(handle)
	if o != nil && o.Kind == api.NoObject { // a description has not told its kind
		p.uncount(o)
		o.Kind = kind
		p.count(o)
	}
	if o == nil || o.Kind != kind {
		return nil
	}
	return o
}

// applyDescription learns what the calls do not tell: the name of a kernel, the pixel size of an image, or the device
// of an object whose creation was trimmed away. A description of a new object precedes the call that made it.
func (p *Process) applyDescription(description *tracefile.Call) {
	name, isKernel := description.Captured(record.NameItem)
	device, hasDevice := description.Word(tracefile.DeviceItem)
	pixelSize, isImage := description.Word(record.PixelSizeItem)
	handle := description.Args[0]
	o := p.Object(handle)
	switch _, isLeftOver := description.Word(record.LeftOverItem); {
	case isLeftOver && o != nil:
		o.IsLeftOver = true
	case isKernel:
		if o == nil || o.Kind != api.Kernel || o.Name != "" && o.Name != string(name) {
			o = p.addUnseen(handle, api.Kernel)
		}
		if o.Name == "" {
			o.Name = string(name)
		}
	case hasDevice:
		if root := p.DeviceOf(device); o == nil || o.Device != root {
			p.addUnseen(handle, api.NoObject).Device = root
		}
	case isImage:
		if o == nil || o.Kind != api.Mem || o.PixelSize != 0 && o.PixelSize != uint32(pixelSize) {
			o = p.addUnseen(handle, api.Mem)
		}
		o.PixelSize = uint32(pixelSize)
	}
}
