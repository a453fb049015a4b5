// Package benchmarks measures cleat beside its peers. It is a module of its own, because the peers need cgo.
package benchmarks

/*
#cgo LDFLAGS: -lOpenCL
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
*/
import "C"

import (
	"unsafe"

	"github.com/cleat-cl/cleat/loader"
)

// handle converts a raw handle, which works under any loader.
func handle[To any, From ~uintptr](h From) To { return *(*To)(unsafe.Pointer(&h)) }

func cgoStart() { C.clGetPlatformIDs(0, nil, new(C.cl_uint)) }

func cgoSetKernelArg(kernel loader.Kernel, index uint32, size uintptr, value unsafe.Pointer) int32 {
	return int32(C.clSetKernelArg(handle[C.cl_kernel](kernel), C.cl_uint(index), C.size_t(size), value))
}

func cgoGetKernelInfo(kernel loader.Kernel, name uint32, size uintptr, value unsafe.Pointer) int32 {
	return int32(C.clGetKernelInfo(handle[C.cl_kernel](kernel), C.cl_kernel_info(name), C.size_t(size), value, nil))
}

func cgoEnqueue(queue loader.CommandQueue, kernel loader.Kernel, size *uintptr) int32 {
	return int32(C.clEnqueueNDRangeKernel(handle[C.cl_command_queue](queue), handle[C.cl_kernel](kernel), 1, nil,
		(*C.size_t)(unsafe.Pointer(size)), nil, 0, nil, nil))
}
