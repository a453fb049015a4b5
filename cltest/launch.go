package cltest

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/api"
)

// Grid is the work-items of a launch. The dimensions that it does not use have the size 1. So has Local, if the launch leaves that open.
type Grid struct{ Global, Local, Offset [3]int }

type kernelFunction struct{ reflect.Value }

// Kernel gives the Go function that stands for the kernels with a name. It is called once for a whole launch, with the [Grid] and then the kernel's arguments:
//
//	The kernel declares          The function takes
//	a number, vector or struct   a type of that size
//	a pointer, or an image       a slice, which holds all of the memory; it is nil for NULL
//	sampler_t                    struct{}
//
// If the function panics, as for an index out of range, the test and the command fail.
func (d *Device) Kernel(name string, function any) {
	d.t.Helper()
	f := reflect.ValueOf(function)
	if f.Kind() != reflect.Func || f.IsNil() || f.Type().NumIn() == 0 || f.Type().In(0) != reflect.TypeFor[Grid]() || f.Type().NumOut() != 0 || f.Type().IsVariadic() {
		d.t.Fatalf("cltest: the kernel %q is given %T: pass a function that takes a cltest.Grid and the kernel's arguments, and returns nothing", name, function)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.functions[name] = kernelFunction{f}
}

// misfit says why the function cannot stand for a kernel, or returns "".
func (f kernelFunction) misfit(k clc.Kernel) string {
	if !f.IsValid() {
		return fmt.Sprintf("cltest runs no OpenCL C, and no Go function stands for the kernel %q; fix: give one with Device.Kernel(%[1]q, func(cltest.Grid, ...) {...})", k.Name)
	} else if f.Type().NumIn()-1 != len(k.Parameters) {
		return fmt.Sprintf("the kernel %q has %d parameters, but its Go function has %d after the Grid", k.Name, len(k.Parameters), f.Type().NumIn()-1)
	}
	for i, p := range k.Parameters {
		t := f.Type().In(i + 1)
		fits, wanted := binary.Size(reflect.Zero(t).Interface()) >= 0 && t.Kind() != reflect.Slice && uint64(t.Size()) == p.Type.Size, fmt.Sprintf("a value of %d bytes", p.Type.Size)
		if p.Type.Kind == clc.Pointer || p.Type.Kind == clc.Image {
			fits, wanted = t.Kind() == reflect.Slice && binary.Size(reflect.Zero(t.Elem()).Interface()) > 0, "a slice of numbers or of plain structs"
		}
		if !fits {
			return fmt.Sprintf("the Go function for the kernel %q takes %s for %s %s; fix: take %s", k.Name, t, p.Type, p.Name, wanted)
		}
	}
	return ""
}

func (d *Device) whyNotLaunched(handle uintptr) string {
	if d == nil {
		return ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if o := d.objects[handle]; o != nil && o.kernel != nil {
		return d.functions[o.kernel.Name].misfit(o.kernel.Kernel)
	}
	return ""
}

func init() { provide(launch, api.EnqueueNDRangeKernel, api.EnqueueTask) }

func (c *call) grid() Grid {
	g, dimensions := Grid{Global: [3]int{1, 1, 1}, Local: [3]int{1, 1, 1}}, c.arg("work_dim")
	if c.id == api.EnqueueTask {
		return g
	}
	need(dimensions >= 1 && dimensions <= 3, api.CL_INVALID_WORK_DIMENSION)
	need(c.arg("global_work_size") != 0, api.CL_INVALID_GLOBAL_WORK_SIZE)
	copy(g.Global[:], sliceAt[int](c.arg("global_work_size"), dimensions))
	copy(g.Local[:], sliceAt[int](c.arg("local_work_size"), dimensions))
	copy(g.Offset[:], sliceAt[int](c.arg("global_work_offset"), dimensions))
	need(slices.Min(g.Global[:]) > 0 || slices.Min(g.Global[:]) == 0 && c.platform.number >= 210, api.CL_INVALID_GLOBAL_WORK_SIZE)
	for i, side := range g.Local {
		need(side > 0 && g.Global[i]%side == 0, api.CL_INVALID_WORK_GROUP_SIZE)
		need(side <= c.maxWorkGroupSize, api.CL_INVALID_WORK_GROUP_SIZE)
	}
	need(g.Local[0]*g.Local[1]*g.Local[2] <= c.maxWorkGroupSize, api.CL_INVALID_WORK_GROUP_SIZE)
	return g
}

func launch(c *call) uintptr {
	o := c.objects[c.arg("kernel")]
	k, f, grid, uses := o.kernel, c.functions[o.kernel.Name], c.grid(), []*object{o}
	need(!slices.Contains(k.arguments, nil), api.CL_INVALID_KERNEL_ARGS)
	local := uintptr(0)
	for _, a := range k.arguments {
		if local += min(a.size, 1<<40); a.memory != nil {
			need(c.objects[a.memory.handle] != nil, api.CL_INVALID_MEM_OBJECT)
			uses = append(uses, a.memory)
		}
	}
	need(local <= uintptr(c.localMemory), api.CL_OUT_OF_RESOURCES)
	need(f.misfit(k.Kernel) == "", api.CL_INVALID_OPERATION)
	arguments, d := []reflect.Value{reflect.ValueOf(grid)}, c.Device
	for i, a := range k.arguments {
		arguments = append(arguments, a.as(f.Type().In(i+1)))
	}
	return c.enqueue(api.CL_COMMAND_NDRANGE_KERNEL, func() (status api.Status) {
		defer func() {
			if trouble := recover(); trouble != nil {
				d.t.Errorf("cltest: the kernel %q panics: %v\n%s", k.Name, trouble, debug.Stack())
				status = api.CL_OUT_OF_RESOURCES
			}
		}()
		f.Call(arguments)
		return api.CL_COMPLETE
	}, uses...)
}

func (a *argument) as(t reflect.Type) reflect.Value {
	if t.Kind() != reflect.Slice {
		value := reflect.New(t)
		copy(unsafe.Slice((*byte)(value.UnsafePointer()), t.Size()), a.data)
		return value.Elem()
	}
	data := make([]byte, a.size)
	if a.memory != nil {
		data = a.memory.memory.data
	}
	length := len(data) / int(t.Elem().Size())
	if length == 0 {
		return reflect.Zero(t)
	}
	return reflect.SliceAt(t.Elem(), unsafe.Pointer(&data[0]), length).Convert(t)
}
