// stacks launches from two functions through a wrapper, of which one part is inlined and one is recursive. Then a launch fails.
#include <CL/cl.h>
#include <stdlib.h>

static cl_command_queue queue;
static cl_kernel kernel;
static volatile int calls; // so that no call is a tail call

namespace cl {
__attribute__((noinline)) void launch(size_t dimensions, int depth) {
	size_t size = 1;
	char *room = (char *)alloca(16 + depth + calls); // which takes a frame pointer
	asm volatile("" : : "r"(room) : "memory");
	if (depth > 0)
		launch(dimensions, depth - 1);
	else
		clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, &size, NULL, 0, NULL, NULL);
	calls = calls + 1;
}

__attribute__((always_inline)) inline void run(size_t dimensions) { launch(dimensions, 3); }
}

__attribute__((noinline)) void sharpen(size_t dimensions) {
	cl::run(dimensions); // sharpen
	calls = calls + 1;
}

__attribute__((always_inline)) inline void denoise() {
	cl::run(1); // denoise
}

int main() {
	cl_platform_id platform;
	cl_device_id device;
	const char *source = "kernel void k() {}";
	if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
		return 1;
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
	queue = clCreateCommandQueue(context, device, 0, NULL), kernel = clCreateKernel(program, "k", NULL);
	sharpen(1); // the first
	denoise();  // the second
	sharpen(0); // the failure
	return clFinish(queue);
}
