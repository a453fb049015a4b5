// A driver that offers the platforms of two others, FIRST and SECOND, in that order.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <string.h>

static cl_int list(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
	const char *libraries[] = {FIRST, SECOND};
	for (cl_uint i = 0; platforms && i < room && i < 2; i++) {
		void *(*lookup)(const char *) = dlsym(dlopen(libraries[i], RTLD_NOW), "clGetExtensionFunctionAddress");
		((__typeof__(list) *)lookup("clIcdGetPlatformIDsKHR"))(1, &platforms[i], NULL);
	}
	if (count)
		*count = 2;
	return CL_SUCCESS;
}

static cl_int query(cl_platform_id platform, cl_platform_info name, size_t size, void *value, size_t *size_ret) {
	return (*(cl_icd_dispatch **)platform)->clGetPlatformInfo(platform, name, size, value, size_ret);
}

void *clGetExtensionFunctionAddress(const char *name) {
	if (!strcmp(name, "clIcdGetPlatformIDsKHR"))
		return list;
	return strcmp(name, "clGetPlatformInfo") ? NULL : query;
}
