package dispatch

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Asker makes cleat's own calls to a driver, which no trace shows. C writes into it and
// into its buffer, so neither may be on a Go stack. It serves one thread at a time.
type Asker struct {
	Call   func(target uintptr, args *api.Args) uintptr // passes at least six
	Buffer []byte

	args  api.Args
	size  uintptr
	layer [2]uintptr
}

// ask calls a function of up to five arguments. A missing function returns missing.
func (a *Asker) ask(target, missing, a0, a1, a2, a3, a4 uintptr) uintptr {
	if target == 0 {
		return missing
	}
	a.args[0], a.args[1], a.args[2], a.args[3], a.args[4] = a0, a1, a2, a3, a4
	return a.Call(target, &a.args)
}

// Do calls a function of up to three arguments that returns a status.
func (a *Asker) Do(target, a0, a1, a2 uintptr) api.Status {
	missing := api.CL_INVALID_OPERATION
	return api.Status(a.ask(target, uintptr(missing), a0, a1, a2, 0, 0))
}

// Make calls a function of three arguments and errcode_ret, and returns the new object or 0.
func (a *Asker) Make(target, a0, a1, a2 uintptr) uintptr { return a.ask(target, 0, a0, a1, a2, 0, 0) }

// fill calls a function of the form f(handle, what, capacity, buffer, &count).
func (a *Asker) fill(target, handle, what, capacity uintptr) (uintptr, api.Status) {
	a.size = 0
	missing := api.CL_INVALID_OPERATION
	status := api.Status(a.ask(target, uintptr(missing), handle, what, capacity, a.buffer(), uintptr(unsafe.Pointer(&a.size))))
	if status != api.CL_SUCCESS {
		return 0, status
	}
	return min(a.size, capacity), status
}

func (a *Asker) buffer() uintptr { return uintptr(unsafe.Pointer(&a.Buffer[0])) }

// Text returns the answer to a clGet*Info query, up to its NUL. It lasts until the next question.
func (a *Asker) Text(getInfo, handle, name uintptr) ([]byte, api.Status) {
	size, status := a.fill(getInfo, handle, name, uintptr(len(a.Buffer)))
	n := uintptr(0)
	for n < size && a.Buffer[n] != 0 {
		n++
	}
	return a.Buffer[:n], status
}

// Word returns the first eight bytes of the answer to a clGet*Info query, or 0.
func (a *Asker) Word(getInfo, handle, name uintptr) uintptr {
	if size, _ := a.fill(getInfo, handle, name, uintptr(len(a.Buffer))); size < 8 {
		return 0
	}
	return api.Word(a.buffer(), 0)
}

// Int returns the answer to a query for a cl_int.
func (a *Asker) Int(getInfo, handle, name uintptr) (int32, api.Status) {
	_, status := a.fill(getInfo, handle, name, 4)
	return *api.Pointer[int32](a.buffer()), status
}

// Long returns the answer to a query for a cl_ulong, or 0.
func (a *Asker) Long(getInfo, handle, name uintptr) uint64 {
	if size, _ := a.fill(getInfo, handle, name, 8); size < 8 {
		return 0
	}
	return *api.Pointer[uint64](a.buffer())
}

// Words returns as much of an answer that is a list as fits into room.
func (a *Asker) Words(getInfo, handle, name uintptr, room []uintptr) []uintptr {
	size, _ := a.fill(getInfo, handle, name, uintptr(len(a.Buffer)))
	return room[:copy(room, unsafe.Slice(api.Pointer[uintptr](a.buffer()), size/8))]
}

// BuildLog asks clGetProgramBuildInfo for a log, and returns its size.
func (a *Asker) BuildLog(getInfo, program, device, capacity, log uintptr) uintptr {
	a.size, a.args[5] = 0, uintptr(unsafe.Pointer(&a.size))
	a.ask(getInfo, 0, program, device, api.CL_PROGRAM_BUILD_LOG, capacity, log)
	return a.size
}

// Function looks up a function with clGetExtensionFunctionAddress or, given a platform, one of its kin.
func (a *Asker) Function(lookup, platform uintptr, name string) uintptr {
	a.Buffer[copy(a.Buffer[:len(a.Buffer)-1], name)] = 0
	if platform == 0 {
		return a.ask(lookup, 0, a.buffer(), 0, 0, 0, 0)
	}
	return a.ask(lookup, 0, platform, a.buffer(), 0, 0, 0)
}

// KernelCount returns the number of kernels in a program.
func (a *Asker) KernelCount(createKernels, program uintptr) uintptr {
	a.size = 0
	a.ask(createKernels, 0, program, 0, 0, uintptr(unsafe.Pointer(&a.size)), 0)
	return a.size
}

// Platforms calls clGetPlatformIDs or clIcdGetPlatformIDsKHR. It returns how many there are, which may be more than fit.
func (a *Asker) Platforms(list uintptr, handles *[MaxPlatforms]uintptr) (uintptr, api.Status) {
	a.size = 0
	status := api.Status(a.ask(list, 0, 0, 0, uintptr(unsafe.Pointer(&a.size)), 0, 0))
	if status != api.CL_SUCCESS || a.size == 0 || a.size > MaxPlatforms {
		return a.size, status
	}
	clear(a.Buffer[:8*a.size])
	status = api.Status(a.ask(list, 0, a.size, a.buffer(), 0, 0, 0))
	for i := range a.size {
		handles[i] = api.Word(a.buffer(), i)
	}
	return a.size, status
}
