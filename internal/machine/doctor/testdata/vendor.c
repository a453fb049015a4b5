// The mock driver MOCK, made to give the doctor's kernel its right answer and to have vendors' attributes.
// AT_LOAD and AT_EXIT are statements for it to run then.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static cl_icd_dispatch real;
static cl_uint input[64];

static cl_mem create(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
	if (host && size == sizeof input)
		memcpy(input, host, size);
	return real.clCreateBuffer(context, flags, size, host, status);
}

static cl_int compute(cl_command_queue queue, cl_mem buffer, cl_bool block, size_t offset, size_t size, void *to, cl_uint n, const cl_event *after, cl_event *event) {
	cl_int status = real.clEnqueueReadBuffer(queue, buffer, block, offset, size, to, n, after, event);
	for (cl_uint i = 0; size == sizeof input && i < 64; i++)
		((cl_uint *)to)[i] = input[i] * 3 + i;
	return status;
}

#define ANSWER(query, type, ...) \
	if (name == query) { \
		type answer[] = {__VA_ARGS__}; \
		if (value) \
			memcpy(value, answer, sizeof answer); \
		if (size_ret) \
			*size_ret = sizeof answer; \
		return CL_SUCCESS; \
	}

static cl_int describe(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret) {
	ANSWER(CL_DEVICE_WARP_SIZE_NV, cl_uint, 32)
	ANSWER(CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, cl_bool, CL_TRUE)
	ANSWER(0x4008, cl_uint, 0x41) // the bus, which the headers lack
	ANSWER(CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD, cl_uint, 4)
	ANSWER(CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, size_t, 7, 5)
	ANSWER(CL_DEVICE_TOPOLOGY_AMD, char, 1, [21] = 0x2f, 3, 1)
	ANSWER(CL_DEVICE_PCI_BUS_INFO_KHR, cl_uint, 0, 0x2f, 3, 1)
	ANSWER(CL_DEVICE_MAX_CLOCK_FREQUENCY, char, 1) // too short
	return real.clGetDeviceInfo(device, name, size, value, size_ret);
}

void *clGetExtensionFunctionAddress(const char *name) {
	void *(*lookup)(const char *) = dlsym(dlopen(MOCK, RTLD_NOW), "clGetExtensionFunctionAddress");
	cl_icd_dispatch **platform = NULL;
	((__typeof__(clGetPlatformIDs) *)lookup("clIcdGetPlatformIDsKHR"))(1, (cl_platform_id *)&platform, NULL);
	if (platform && !real.clCreateBuffer) {
		real = **platform;
		(*platform)->clCreateBuffer = create, (*platform)->clEnqueueReadBuffer = compute, (*platform)->clGetDeviceInfo = describe;
	}
	return lookup(name);
}

__attribute__((constructor)) static void at_load(void) { AT_LOAD; }
__attribute__((destructor)) static void at_exit(void) { AT_EXIT; }
