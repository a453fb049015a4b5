package cl

import (
	"sync"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/loader"
)

// code is what a program was built from. Its kernels share it, to look up the types of their parameters.
type code struct {
	mu            sync.Mutex
	source, flags string
	prober        element.Prober
}

// fetch asks the driver for the source, if Build has not given it.
func (c *code) fetch(k *Kernel) {
	if c.source != "" {
		return
	}
	if program, err := queryValue[uintptr](k.query(loader.CL_KERNEL_PROGRAM).optional()); err == nil {
		o := &object{handle: program, kind: api.Program, context: k.context}
		c.source, _ = o.query(loader.CL_PROGRAM_SOURCE).optional().text()
		c.flags, _ = o.query(loader.CL_PROGRAM_BUILD_OPTIONS).optional().text()
	}
}

// read returns a type's layout if the source shows it plainly, and otherwise nil.
func (c *code) read(k *Kernel, name string) *element.Type {
	if t := element.BuiltIn(name); t != nil {
		return t
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fetch(k)
	return explain.LayoutOf(name, c.source, c.flags)
}

// probe asks a device for a type's layout, which takes a build. It returns nil if that fails.
func (c *code) probe(k *Kernel, d *Device, name string) *element.Type {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prober.Source = c.source
	c.prober.Run = func(source string, size uint64) []byte { return k.context.runProbe(d, source, c.flags, size) }
	return c.prober.Type(name)
}

// runProbe calls the driver directly, so that no trace shows it and no lock of the context is needed.
func (c *Context) runProbe(d *Device, source, flags string, size uint64) []byte {
	room := &struct {
		source, flags, name *byte
		device, buffer, one uintptr
		out                 []byte
	}{cString(source), cString(flags), cString(element.ProbeKernel), d.handle, 0, 1, make([]byte, size)}
	defer ccall.Keep(unsafe.Pointer(room))
	call := func(id api.ID, args ...uintptr) uintptr { return ccall.Call(c.platform.Entries[id], args...) }
	fails := func(id api.ID, args ...uintptr) bool { return api.Status(call(id, args...)) != api.CL_SUCCESS }
	var releases []func()
	defer func() {
		for i := range releases {
			releases[len(releases)-1-i]()
		}
	}()
	create := func(id api.ID, args ...uintptr) uintptr {
		handle := call(id, append(args, 0)...)
		if handle != 0 {
			releases = append(releases, func() { call(lifecycles[api.Funcs[id].Creates].release, handle) })
		}
		return handle
	}

	program := create(api.CreateProgramWithSource, c.handle, 1, addressOf(&room.source), 0)
	if program == 0 || fails(api.BuildProgram, program, 1, addressOf(&room.device), addressOf(room.flags), 0, 0) {
		return nil
	}
	kernel, queue := create(api.CreateKernel, program, addressOf(room.name)), create(api.CreateCommandQueue, c.handle, d.handle, 0)
	if room.buffer = create(api.CreateBuffer, c.handle, 0, uintptr(size), 0); kernel == 0 || queue == 0 || room.buffer == 0 ||
		fails(api.SetKernelArg, kernel, 0, 8, addressOf(&room.buffer)) ||
		fails(api.EnqueueNDRangeKernel, queue, kernel, 1, 0, addressOf(&room.one), 0, 0, 0, 0) ||
		fails(api.EnqueueReadBuffer, queue, room.buffer, api.CL_TRUE, 0, uintptr(size), addressOf(&room.out[0]), 0, 0, 0) {
		return nil
	}
	return room.out
}

// addressOf takes a pointer that ccall.Keep holds on the heap.
func addressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }
