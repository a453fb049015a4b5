package dispatch

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
)

// MaxPlatforms is how many platforms one process can open.
const MaxPlatforms = 255

// Registry holds every platform that the process has opened.
// One thread at a time may add to it, while any number read.
type Registry struct {
	entries [MaxPlatforms + 1]entry // the first whose table is 0 ends the list
	count   atomic.Uint32
	mixed   atomic.Bool
}

type entry struct {
	table    atomic.Uintptr
	platform *Platform
	sole     atomic.Uintptr // the table again, or the constant shared if another platform's objects point at it too
}

const shared = 1

// Add registers a platform, unless the registry is full.
func (r *Registry) Add(p *Platform) bool {
	n := r.count.Load()
	if n == MaxPlatforms {
		return false
	}
	p.Number = n + 1
	sole := p.Table
	for i := range n {
		other := &r.entries[i]
		if other.platform.Table == p.Table {
			other.sole.Store(shared)
			sole = shared
		}
		if other.platform.Driver != p.Driver {
			r.mixed.Store(true)
		}
	}
	r.entries[n].platform = p
	r.count.Store(n + 1)
	r.entries[n].sole.Store(sole)
	r.entries[n].table.Store(p.Table)
	return true
}

// Len returns the number of platforms.
func (r *Registry) Len() uint32 { return r.count.Load() }

// Numbered returns the platform with a Number from 1 to Len.
func (r *Registry) Numbered(number uint32) *Platform { return r.entries[number-1].platform }

// Mixed reports whether more than one driver is open, so that a call could mix them.
func (r *Registry) Mixed() bool { return r.mixed.Load() }

// Platform returns the platform with this handle, or nil. It does not follow the handle.
func (r *Registry) Platform(handle uintptr) *Platform {
	for i := range r.Len() {
		if p := r.entries[i].platform; p.Handle == handle {
			return p
		}
	}
	return nil
}

// firstPage is never mapped, so a handle below this address is only a small number.
const firstPage = 4096

// TableOf returns the table that a dispatchable object points at, or 0 for what cannot be an object.
func TableOf(handle uintptr) uintptr {
	if handle < firstPage || handle%8 != 0 {
		return 0
	}
	return api.Word(handle, 0)
}

// Owner returns the first platform whose dispatch table an object points at, or nil.
// If other platforms share that table, certain is false, and [Registry.Exact] can tell them apart.
func (r *Registry) Owner(handle uintptr) (p *Platform, certain bool) {
	table := r.entries[0].table.Load()
	if table != opaqueTable {
		table = TableOf(handle)
	}
	for i := uint8(0); ; i++ {
		e := &r.entries[i]
		switch e.table.Load() {
		case 0:
			return nil, false
		case table:
			return e.platform, e.sole.Load() != shared
		}
	}
}

// Sole returns the platform whose objects point at a dispatch table, or nil if there is none or several.
// Unlike Owner, it is small enough to be inlined.
func (r *Registry) Sole(table uintptr) *Platform {
	for i := uint8(0); ; i++ {
		if sole := r.entries[i].sole.Load(); sole == 0 {
			return nil
		} else if sole == table && table != shared {
			return r.entries[i].platform
		}
	}
}

// Differ reports whether the platforms that share p's dispatch table have different functions for an entry point.
func (r *Registry) Differ(p *Platform, id api.ID) bool {
	for i := range r.Len() {
		if other := r.entries[i].platform; other.Table == p.Table && other.Entries[id] != p.Entries[id] {
			return true
		}
	}
	return false
}

// Exact tells apart the platforms that share p's table. An ICD 2 object carries its platform's
// data; any other has to be traced through the driver, from object to context to device to platform.
func (r *Registry) Exact(ask *Asker, p *Platform, kind api.Object, handle uintptr) *Platform {
	if p.ICD2 {
		for i := range r.Len() {
			if other := r.entries[i].platform; other.Table == p.Table && other.Data == api.Word(handle, 1) {
				return other
			}
		}
	}
	for kind != api.Platform && handle != 0 {
		step := &parents[kind]
		handle, kind = ask.Word(p.Entries[step.getInfo], handle, step.query), step.parent
	}
	if exact := r.Platform(handle); exact != nil {
		return exact
	}
	return p
}

// parents says how to ask each kind of object for the next one on the way to its platform.
var parents = [...]struct {
	getInfo api.ID
	query   uintptr
	parent  api.Object
}{
	api.Device:  {api.GetDeviceInfo, api.CL_DEVICE_PLATFORM, api.Platform},
	api.Context: {api.GetContextInfo, api.CL_CONTEXT_DEVICES, api.Device},
	api.Queue:   {api.GetCommandQueueInfo, api.CL_QUEUE_DEVICE, api.Device},
	api.Mem:     {api.GetMemObjectInfo, api.CL_MEM_CONTEXT, api.Context},
	api.Program: {api.GetProgramInfo, api.CL_PROGRAM_CONTEXT, api.Context},
	api.Kernel:  {api.GetKernelInfo, api.CL_KERNEL_CONTEXT, api.Context},
	api.Event:   {api.GetEventInfo, api.CL_EVENT_CONTEXT, api.Context},
	api.Sampler: {api.GetSamplerInfo, api.CL_SAMPLER_CONTEXT, api.Context},
}
