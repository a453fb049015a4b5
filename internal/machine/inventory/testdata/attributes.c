// A driver that wraps the mock driver that the variable MOCK names, and adds some of NVIDIA's and AMD's device attributes.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static __typeof__(clGetDeviceInfo) *mock_describe;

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
	ANSWER(0x4008, cl_uint, 0x41) // CL_DEVICE_PCI_BUS_ID_NV, which the headers lack
	ANSWER(CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD, cl_uint, 4)
	ANSWER(CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, size_t, 7, 5)
	ANSWER(CL_DEVICE_TOPOLOGY_AMD, char, 1, [21] = 0x2f, 3, 1)
	ANSWER(CL_DEVICE_PCI_BUS_INFO_KHR, cl_uint, 0, 0x2f, 3, 1)
	ANSWER(CL_DEVICE_MAX_CLOCK_FREQUENCY, char, 1) // shorter than its type
	return mock_describe(device, name, size, value, size_ret);
}

void *clGetExtensionFunctionAddress(const char *name) {
	void *(*lookup)(const char *) = dlsym(dlopen(getenv("MOCK"), RTLD_NOW), "clGetExtensionFunctionAddress");
	cl_icd_dispatch **platform;
	((__typeof__(clGetPlatformIDs) *)lookup("clIcdGetPlatformIDsKHR"))(1, (cl_platform_id *)&platform, NULL);
	if (!mock_describe) {
		mock_describe = (*platform)->clGetDeviceInfo;
		(*platform)->clGetDeviceInfo = describe;
	}
	return lookup(name);
}
