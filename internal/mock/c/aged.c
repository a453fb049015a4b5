// A real driver, REAL, made to claim an older VERSION, so that fallbacks meet one that computes.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static cl_api_clGetPlatformInfo real_info;

static cl_int info(cl_platform_id platform, cl_platform_info name, size_t size, void *value, size_t *size_ret) {
	cl_int status = real_info(platform, name, size, value, size_ret);
	if (name == CL_PLATFORM_VERSION && value && status == CL_SUCCESS)
		memcpy(value, "OpenCL " VERSION, 10);
	return status;
}

void *clGetExtensionFunctionAddress(const char *name) {
	void *(*lookup)(const char *) = dlsym(dlopen(REAL, RTLD_NOW), "clGetExtensionFunctionAddress");
	if (!real_info) {
		cl_icd_dispatch **platform;
		((cl_api_clGetPlatformIDs)lookup("clIcdGetPlatformIDsKHR"))(1, (cl_platform_id *)&platform, NULL);
		mprotect((void *)((size_t)&(*platform)->clGetPlatformInfo & -getpagesize()), getpagesize(), PROT_READ | PROT_WRITE);
		real_info = (*platform)->clGetPlatformInfo, (*platform)->clGetPlatformInfo = info;
	}
	return lookup(name);
}
