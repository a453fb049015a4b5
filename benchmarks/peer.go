// Package benchmarks measures cleat beside its peers. It is a module of its own, because the peers need cgo.
package benchmarks

/*
#cgo CFLAGS: -O2
#cgo LDFLAGS: -lOpenCL
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

static cl_int launch_loop(cl_command_queue queue, cl_kernel kernel, cl_mem *buffers, int n) {
	cl_int status = 0;
	size_t one = 1;
	for (int i = 0; i < n; i++) {
		float a = i;
		status |= clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[i & 1]);
		status |= clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[~i & 1]);
		status |= clSetKernelArg(kernel, 2, sizeof i, &i);
		status |= clSetKernelArg(kernel, 3, sizeof a, &a);
		status |= clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
	}
	return status;
}

// With a side, the memory is a square image.
static cl_int transfer_loop(cl_command_queue queue, cl_mem memory, int write, size_t bytes, size_t side, void *host, int n) {
	size_t origin[3] = {0}, region[3] = {side, side, 1};
	cl_int status = 0;
	while (n--)
		if (side)
			status |= write ? clEnqueueWriteImage(queue, memory, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL)
				: clEnqueueReadImage(queue, memory, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL);
		else
			status |= write ? clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, bytes, host, 0, NULL, NULL)
				: clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, host, 0, NULL, NULL);
	return status;
}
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

func launchInC(queue loader.CommandQueue, kernel loader.Kernel, buffers *[2]loader.Mem, n int) int32 {
	return int32(C.launch_loop(handle[C.cl_command_queue](queue), handle[C.cl_kernel](kernel), (*C.cl_mem)(unsafe.Pointer(buffers)), C.int(n)))
}

func transferInC(queue loader.CommandQueue, memory loader.Mem, write bool, side int, host []uint32, n int) int32 {
	flag := C.int(0)
	if write {
		flag = 1
	}
	return int32(C.transfer_loop(handle[C.cl_command_queue](queue), handle[C.cl_mem](memory), flag, C.size_t(4*len(host)), C.size_t(side), unsafe.Pointer(&host[0]), C.int(n)))
}
