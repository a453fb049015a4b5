// Exceptions leave a callback, and so the driver and the shim. It prints how many it has caught.
#include <CL/cl.h>
#include <cstdio>

int main() {
	cl_platform_id platform;
	cl_device_id device;
	const char *source = "kernel void nothing() {}";
	clGetPlatformIDs(1, &platform, nullptr);
	clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
	cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
	cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
	int caught = 0;
	while (caught < 100) {
		try {
			clBuildProgram(program, 0, nullptr, nullptr, [](cl_program, void *) { throw 1; }, nullptr);
			return 1;
		} catch (int) {
			caught++;
		}
	}
	std::printf("%d\n", caught);
	return clReleaseProgram(program) | clReleaseContext(context);
}
