// A program that acts as a loader. It initialises a layer with dispatch tables of each length, or an ICD 2 driver.
#include <CL/cl_layer.h>
#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FLUSH (offsetof(cl_icd_dispatch, clFlush) / sizeof(void *))

static cl_int flush(cl_command_queue queue) { return CL_OUT_OF_RESOURCES; }

static void try_layer(void *layer, const char *name, cl_uint slots) {
	char *pages = mmap(NULL, 2 * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(pages + getpagesize(), getpagesize());
	void **below = (void **)(pages + getpagesize()) - slots, **table;
	below[FLUSH] = flush;
	cl_uint offered, version;
	cl_int (*info)() = dlsym(layer, "clGetLayerInfo"), (*init)() = dlsym(layer, name);
	assert(info(CL_LAYER_API_VERSION, sizeof version, &version, NULL) == CL_SUCCESS && version == 100);
	assert(init(slots, below, &offered, &table, NULL) == CL_SUCCESS && offered == (slots < 150 ? slots : 150));
	assert(table[FLUSH + 1] == NULL && ((cl_int(*)())table[FLUSH])(NULL) == CL_OUT_OF_RESOURCES);
}

static void try_icd2(void *driver) {
	void *(*lookup)(const char *) = dlsym(driver, "clGetExtensionFunctionAddress");
	cl_int (*list)() = lookup("clIcdGetPlatformIDsKHR"), (*set_data)() = lookup("clIcdSetPlatformDispatchDataKHR");
	void *(*function)() = lookup("clIcdGetFunctionAddressForPlatformKHR");
	static void *data[150];
	void ***platform;
	cl_device_id device;
	assert(list(1, &platform, NULL) == CL_SUCCESS && platform[0][0] == (void *)0x4F50454E434C3331);
	assert(set_data(platform, data) == CL_SUCCESS && platform[1] == data);
	cl_int (*devices)() = function(platform, "clGetDeviceIDs"), (*retain)() = function(platform, "clRetainDevice");
	assert(devices(platform, (cl_device_type)CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS && retain(device) == CL_SUCCESS);
}

int main(int argc, char **argv) {
	void *library = dlopen(argv[1], RTLD_NOW);
	if (!strstr(argv[1], "layer.so")) {
		try_icd2(library);
		return 0;
	}
	for (cl_uint slots = 149; slots <= 151; slots++) {
		try_layer(library, "clInitLayer", slots);
		try_layer(library, "clInitLayerWithProperties", slots);
	}
	return dlclose(library);
}
