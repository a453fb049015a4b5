// Usage: upload write|read ordinary|pinned CALLS. Prints the nanoseconds in which a 4K RGBA image is moved so many times.
#include <CL/cl.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

int main(int argc, char **argv) {
	cl_platform_id platform;
	cl_device_id device;
	assert(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS && clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	size_t origin[3] = {0}, region[3] = {3840, 2160, 1}, size = 4 * region[0] * region[1];
	cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, region[0], region[1]}, NULL, NULL);
	void *pixels = strcmp(argv[2], "pinned") ? malloc(size)
		: clEnqueueMapBuffer(queue, clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
	memset(pixels, 1, size);
	long start = 0;
	for (int i = -2; i < atoi(argv[3]); i++) { // the first two allocate
		start = i == 0 ? now() : start;
		cl_int status = i == -2 || !strcmp(argv[1], "write") ? clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL)
			: clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL);
		assert((status | clFinish(queue)) == CL_SUCCESS);
	}
	printf("%ld\n", now() - start);
}
