// The program that the samples record. Its argument is threads, crash, launches or long.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <string.h>

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_mem buffer;
static long rounds = 5;

static cl_kernel make_kernel(void) {
	cl_kernel kernel = clCreateKernel(program, "fill", NULL);
	clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
	return kernel;
}

static void *set_arguments(void *unused) {
	cl_kernel kernel = make_kernel();
	for (long i = 0; i < rounds; i++)
		clSetKernelArg(kernel, 1, sizeof i, &i);
	clReleaseKernel(kernel);
	return NULL;
}

static void launch(cl_kernel kernel) {
	long result[64];
	size_t size = 64;
	for (long i = 0; i < 4; i++) {
		clSetKernelArg(kernel, 1, sizeof i, &i);
		clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
	}
	clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL);
}

int main(int argc, char **argv) {
	const char *source = "kernel void fill(global long *p, long v) { p[get_global_id(0)] = v; }";
	cl_platform_id platform;
	cl_device_id device;
	clGetPlatformIDs(1, &platform, NULL);
	clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = clCreateCommandQueue(context, device, 0, NULL);
	program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
	buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 512, NULL, NULL);
	clCreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, NULL); // fails
	cl_kernel kernel = make_kernel();

	if (!strcmp(argv[1], "long")) {
		rounds = 200000;
		set_arguments(NULL);
	}
	if (!strcmp(argv[1], "threads")) {
		pthread_t threads[3];
		for (int i = 0; i < 3; i++)
			pthread_create(&threads[i], NULL, set_arguments, NULL);
		for (int i = 0; i < 3; i++)
			pthread_join(threads[i], NULL);
	}
	launch(kernel);
	if (!strcmp(argv[1], "crash"))
		clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 512, (void *)8, NULL);

	clReleaseKernel(kernel);
	clReleaseMemObject(buffer);
	clReleaseProgram(program);
	clReleaseCommandQueue(queue);
	clReleaseContext(context);
}
