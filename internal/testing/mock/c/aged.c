// A real driver, REAL, made to claim an older VERSION, so that fallbacks meet one that computes.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static __typeof__(clGetPlatformInfo) *real_info;

static cl_int info(cl_platform_id platform, cl_platform_info name, size_t size, void *value, size_t *size_ret) {
	cl_int status = real_info(platform, name, size, value, size_ret);
	if (name == CL_PLATFORM_VERSION && value && status == CL_SUCCESS)
		memcpy(value, "OpenCL " VERSION, 10);
	return status;
}

// PoCL has the newer form alone.
static cl_int wait_for_events(cl_command_queue queue, cl_uint count, const cl_event *events) {
	return (*(cl_icd_dispatch **)queue)->clEnqueueBarrierWithWaitList(queue, count, events, NULL);
}

void *clGetExtensionFunctionAddress(const char *name) {
	void *(*lookup)(const char *) = dlsym(dlopen(REAL, RTLD_NOW), "clGetExtensionFunctionAddress");
	if (!real_info) {
		cl_icd_dispatch **platform;
		((__typeof__(clGetPlatformIDs) *)lookup("clIcdGetPlatformIDsKHR"))(1, (cl_platform_id *)&platform, NULL);
		size_t page = (size_t)*platform & -getpagesize();
		mprotect((void *)page, (size_t)(*platform + 1) - page, PROT_READ | PROT_WRITE);
		(*platform)->clEnqueueWaitForEvents = wait_for_events;
		real_info = (*platform)->clGetPlatformInfo, (*platform)->clGetPlatformInfo = info;
	}
	return lookup(name);
}
