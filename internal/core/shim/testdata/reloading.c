// Usage: reloading LOADER. Opens and closes the loader 200 times, and leaves a command behind each time.
#include <CL/cl.h>
#include <dlfcn.h>
#include <stddef.h>
#include <sys/mman.h>

#define CALL(function) ((typeof(function) *)dlsym(loader, #function))

int main(int argc, char **argv) {
	for (int i = 0; i < 200; i++) {
		void *loader = dlopen(argv[1], RTLD_NOW);
		cl_platform_id platform;
		cl_device_id device;
		if (CALL(clGetPlatformIDs)(1, &platform, NULL) || CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
			return 1;
		cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
		if (CALL(clEnqueueBarrierWithWaitList)(CALL(clCreateCommandQueue)(context, device, 0, NULL), 0, NULL, NULL))
			return 1;
		dlclose(loader);
		mmap(NULL, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); // so that the loader comes back at another address
	}
	return 0;
}
