// A driver that wraps the mock driver, so that the doctor's test kernel gets its right result.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <string.h>

// The tests write the mock driver's path over this text, in a copy of the library.
__attribute__((visibility("hidden"))) char mock_path[1024] = "@MOCK_PATH@";
// And over this, the answer to CL_DRIVER_VERSION.
__attribute__((visibility("hidden"))) char version[64] = "@DRIVER_VERSION@";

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

static cl_int describe(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret) {
	if (name != CL_DRIVER_VERSION)
		return real.clGetDeviceInfo(device, name, size, value, size_ret);
	if (value)
		strncpy(value, version, size);
	if (size_ret)
		*size_ret = strnlen(version, sizeof version) + 1;
	return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
	void *(*lookup)(const char *) = dlsym(dlopen(mock_path, RTLD_NOW), "clGetExtensionFunctionAddress");
	cl_icd_dispatch **platform = NULL;
	((__typeof__(clGetPlatformIDs) *)lookup("clIcdGetPlatformIDsKHR"))(1, (cl_platform_id *)&platform, NULL);
	if (platform && !real.clCreateBuffer) {
		real = **platform;
		(*platform)->clCreateBuffer = create, (*platform)->clEnqueueReadBuffer = compute, (*platform)->clGetDeviceInfo = describe;
	}
	return lookup(name);
}
