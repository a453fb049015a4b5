package dispatch

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Asker makes cleat's own calls to a driver, which no trace shows. It serves one thread at a time.
// C writes into it and into its Buffer, so neither may be on a Go stack.
//
// Its methods take the driver's function as their first argument. If that is 0, they fail without a call.
type Asker struct {
	Call   func(target uintptr, args *api.Args) uintptr // calls C with at least six of the arguments
	Buffer []byte                                       // receives answers

	args  api.Args
	size  uintptr    // receives the size or the count of an answer
	layer [2]uintptr // receives the results of clInitLayer
}

// Make calls a function of up to six arguments that returns a handle or a pointer.
func (a *Asker) Make(target uintptr, args ...uintptr) uintptr {
	if target == 0 {
		return 0
	}
	*(*[6]uintptr)(a.args[:]) = [6]uintptr{}
	for i, arg := range args { //nolint:staticcheck // for so few words, copy costs more than the loop
		a.args[i] = arg
	}
	return a.Call(target, &a.args)
}

// Do calls a function of up to six arguments that returns a status.
func (a *Asker) Do(target uintptr, args ...uintptr) api.Status {
	if target == 0 {
		return api.CL_INVALID_OPERATION
	}
	return api.Status(a.Make(target, args...))
}

func (a *Asker) buffer() uintptr { return uintptr(unsafe.Pointer(&a.Buffer[0])) }

// zeroedSize returns the address at which a driver can put the size of an answer.
func (a *Asker) zeroedSize() uintptr {
	a.size = 0
	return uintptr(unsafe.Pointer(&a.size))
}

// fill calls a function of the form f(handle, what, capacity, buffer, &count), and returns how much of the buffer is filled.
func (a *Asker) fill(target, handle, what, capacity uintptr) (uintptr, api.Status) {
	if status := a.Do(target, handle, what, capacity, a.buffer(), a.zeroedSize()); status != api.CL_SUCCESS {
		return 0, status
	}
	return min(a.size, capacity), api.CL_SUCCESS
}

// Bytes returns the answer to a clGet*Info query. It lasts until the next question.
func (a *Asker) Bytes(getInfo, handle, name uintptr) ([]byte, api.Status) {
	size, status := a.fill(getInfo, handle, name, uintptr(len(a.Buffer)))
	return a.Buffer[:size], status
}

// BytesFor is Bytes for a query that also names a device or an argument's index, such as clGetKernelWorkGroupInfo.
func (a *Asker) BytesFor(getInfo, handle, deviceOrIndex, name uintptr) ([]byte, api.Status) {
	capacity := uintptr(len(a.Buffer))
	if status := a.Do(getInfo, handle, deviceOrIndex, name, capacity, a.buffer(), a.zeroedSize()); status != api.CL_SUCCESS {
		return nil, status
	}
	return a.Buffer[:min(a.size, capacity)], api.CL_SUCCESS
}

// Text is Bytes for a string, without its NUL.
func (a *Asker) Text(getInfo, handle, name uintptr) ([]byte, api.Status) {
	answer, status := a.Bytes(getInfo, handle, name)
	n := 0
	for n < len(answer) && answer[n] != 0 {
		n++
	}
	return answer[:n], status
}

// Word returns the first eight bytes of the answer to a query. It returns 0 for a shorter answer: use Int for those.
func (a *Asker) Word(getInfo, handle, name uintptr) uintptr {
	if answer, _ := a.Bytes(getInfo, handle, name); len(answer) < 8 {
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

// Words copies an answer that is a list of handles or sizes into room, as far as it fits, and returns that part of room.
func (a *Asker) Words(getInfo, handle, name uintptr, room []uintptr) []uintptr {
	answer, _ := a.Bytes(getInfo, handle, name)
	return room[:copy(room, unsafe.Slice(api.Pointer[uintptr](a.buffer()), len(answer)/8))]
}

// Into has a clGet*Info function write an answer of any length to an address, and returns its size.
func (a *Asker) Into(getInfo, handle, name, capacity, answer uintptr) uintptr {
	_ = a.Do(getInfo, handle, name, capacity, answer, a.zeroedSize())
	return a.size
}

// BuildLog has clGetProgramBuildInfo write a log to an address, and returns its size.
func (a *Asker) BuildLog(getInfo, program, device, capacity, log uintptr) uintptr {
	_ = a.Do(getInfo, program, device, api.CL_PROGRAM_BUILD_LOG, capacity, log, a.zeroedSize())
	return a.size
}

// Function looks up a function by name. With platform 0, lookup is clGetExtensionFunctionAddress.
// Otherwise it is a function that takes the platform first, such as clGetExtensionFunctionAddressForPlatform.
func (a *Asker) Function(lookup, platform uintptr, name string) uintptr {
	length := copy(a.Buffer[:len(a.Buffer)-1], name)
	a.Buffer[length] = 0
	if platform == 0 {
		return a.Make(lookup, a.buffer())
	}
	return a.Make(lookup, platform, a.buffer())
}

// KernelCount asks clCreateKernelsInProgram how many kernels a program has.
func (a *Asker) KernelCount(createKernels, program uintptr) uintptr {
	_ = a.Do(createKernels, program, 0, 0, a.zeroedSize())
	return a.size
}

// Platforms calls clGetPlatformIDs or clIcdGetPlatformIDsKHR, and returns the number of platforms.
// If there are more than MaxPlatforms, it fills in no handle.
func (a *Asker) Platforms(list uintptr, handles *[MaxPlatforms]uintptr) (uintptr, api.Status) {
	if list == 0 {
		return 0, api.CL_SUCCESS
	}
	status := a.Do(list, 0, 0, a.zeroedSize())
	count := a.size
	if status != api.CL_SUCCESS || count == 0 || count > MaxPlatforms {
		return count, status
	}
	clear(a.Buffer[:8*count])
	status = a.Do(list, count, a.buffer())
	for i := range count {
		handles[i] = api.Word(a.buffer(), i)
	}
	return count, status
}
