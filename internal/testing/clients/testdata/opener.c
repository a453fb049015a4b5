// A program that opens its loader by the name LOADER.
#include <dlfcn.h>
#include <stddef.h>

int main(void) {
	unsigned count;
	void *library = dlopen(LOADER, RTLD_NOW);
	int (*platforms)() = dlsym(library, "clGetPlatformIDs"), (*devices)() = dlsym(library, "clGetDeviceIDs");
	void *platform;
	return platforms(1, &platform, NULL) || devices(platform, 0xffffffffUL, 0, NULL, &count);
}
