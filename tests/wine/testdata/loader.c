// A system's OpenCL.dll that knows of two drivers. It passes on what is needed to list devices.
#include <CL/cl_icd.h>
#include <windows.h>

static const char *drivers[] = {"C:\\drivers\\registered.dll", "C:\\drivers\\hidden.dll"};

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
	for (cl_uint i = 0; i < 2 && i < room; i++) {
		void *(*lookup)(const char *) = (void *)GetProcAddress(LoadLibraryA(drivers[i]), "clGetExtensionFunctionAddress");
		((cl_int(*)(cl_uint, cl_platform_id *, cl_uint *))lookup("clIcdGetPlatformIDsKHR"))(1, &platforms[i], NULL);
	}
	if (count)
		*count = 2;
	return CL_SUCCESS;
}

#define TABLE(handle) (*(cl_icd_dispatch **)(handle))

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value, size_t *size) {
	return TABLE(platform)->clGetPlatformInfo(platform, name, room, value, size);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices, cl_uint *count) {
	return TABLE(platform)->clGetDeviceIDs(platform, type, room, devices, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
	return TABLE(device)->clGetDeviceInfo(device, name, room, value, size);
}
