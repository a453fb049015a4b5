// A loader with the habits of CUDA's: it reads OCL_ICD_FILENAMES first, sorts nothing, and adds no slash to
// OCL_ICD_VENDORS. Without that variable it looks in DIRECTORY. It has only what a listing needs.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_platform_id platforms[16];
static cl_uint count;

static void add(const char *name) {
	void *library = dlopen(name, RTLD_NOW);
	void *(*lookup)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
	if (!lookup || ((__typeof__(clGetPlatformIDs) *)lookup("clIcdGetPlatformIDsKHR"))(1, &platforms[count], NULL) != CL_SUCCESS)
		return;
	cl_uint first = 0;
	while (platforms[first] != platforms[count])
		first++;
	count += first == count;
}

static void start(void) {
	char text[4096], *rest = strdup(getenv("OCL_ICD_FILENAMES") ?: "");
	for (char *name; (name = strtok_r(rest, ":", &rest));)
		add(name);
	glob_t files = {0};
	snprintf(text, sizeof text, "%s*.icd", getenv("OCL_ICD_VENDORS") ?: DIRECTORY);
	glob(text, 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		if (fscanf(fopen(files.gl_pathv[i], "r"), "%4095[^\n]", text) == 1)
			add(text);
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *list, cl_uint *n) {
	start();
	for (cl_uint i = 0; list && i < room && i < count; i++)
		list[i] = platforms[i];
	if (n)
		*n = count;
	return count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

#define TABLE(object) (*(cl_icd_dispatch **)object)

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t size, void *value, size_t *size_ret) {
	return TABLE(platform)->clGetPlatformInfo(platform, name, size, value, size_ret);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *list, cl_uint *n) {
	return TABLE(platform)->clGetDeviceIDs(platform, type, room, list, n);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret) {
	return TABLE(device)->clGetDeviceInfo(device, name, size, value, size_ret);
}
