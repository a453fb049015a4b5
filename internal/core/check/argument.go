package check

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Acquit withdraws a verdict on the value of a kernel argument, if that is a number which merely equals a handle.
// It also does if the handle is that of a released object, and now stands for one that a function unknown to cleat has made.
// It reports whether it has done so. The value is the last parameter, so no other has gone unchecked.
func (c *Checker) Acquit(ask *dispatch.Asker, f *api.Func, args *api.Args, v *Verdict) bool {
	if f != &api.Funcs[api.SetKernelArg] || f.Params[v.Param].Shape != api.Argument || !c.takesNumber(ask, args[0], args[1]) && !sharesTable(args[0], v.Handle) {
		return false
	}
	*v = Verdict{}
	return true
}

func sharesTable(kernel, handle uintptr) bool {
	return bare.Reach(handle, 8, false) == 8 && dispatch.TableOf(handle) == dispatch.TableOf(kernel)
}

// takesNumber asks the driver whether a kernel's parameter of eight bytes is plain data, such as a ulong, and no object.
func (c *Checker) takesNumber(ask *dispatch.Asker, kernel, index uintptr) bool {
	p, _ := c.Platforms.Owner(kernel)
	if p == nil {
		return false
	}
	getInfo := p.Entries[api.GetKernelArgInfo]
	space, status := ask.BytesFor(getInfo, kernel, index, api.CL_KERNEL_ARG_ADDRESS_QUALIFIER)
	if status != api.CL_SUCCESS || len(space) != 4 {
		return triesAsNumber(ask, &p.Entries, kernel, index)
	}
	if *(*uint32)(unsafe.Pointer(&space[0])) != api.CL_KERNEL_ARG_ADDRESS_PRIVATE {
		return false
	}
	// Some drivers call images private too.
	name, _ := ask.BytesFor(getInfo, kernel, index, api.CL_KERNEL_ARG_TYPE_NAME)
	return string(name) != "sampler_t\x00" && string(name) != "queue_t\x00" && (len(name) < 6 || string(name[:5]) != "image" || name[5] > '3')
}

// zeroWord is a value for clSetKernelArg.
var zeroWord uint64

// triesAsNumber is takesNumber for a program that has no information on its arguments. It experiments on a kernel of
// its own: only plain data both refuses a NULL pointer, which a buffer accepts, and accepts zero, which images and samplers refuse.
func triesAsNumber(ask *dispatch.Asker, entries *[api.NumFuncs]uintptr, kernel, index uintptr) bool {
	program := ask.Word(entries[api.GetKernelInfo], kernel, api.CL_KERNEL_PROGRAM)
	name, _ := ask.Text(entries[api.GetKernelInfo], kernel, api.CL_KERNEL_FUNCTION_NAME)
	if program == 0 || len(name) == 0 {
		return false
	}
	trial := ask.Make(entries[api.CreateKernel], program, uintptr(unsafe.Pointer(&name[0])))
	if trial == 0 {
		return false
	}
	set := entries[api.SetKernelArg]
	isNumber := ask.Do(set, trial, index, 8, 0) != api.CL_SUCCESS && ask.Do(set, trial, index, 8, uintptr(unsafe.Pointer(&zeroWord))) == api.CL_SUCCESS
	_ = ask.Do(entries[api.ReleaseKernel], trial)
	return isNumber
}
