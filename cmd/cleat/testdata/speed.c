// A program whose arguments are steps that are slow in some way, or that measure themselves.
#include <CL/cl.h>
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static char pixels[4 << 20];

static cl_kernel build(void) {
	const char *source = "kernel void spin(global int *p) { for (int i = 0; i < 100; i++) p[get_global_id(0)] += i; }";
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	assert(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS);
	cl_kernel kernel = clCreateKernel(program, "spin", NULL);
	assert(clSetKernelArg(kernel, 0, sizeof buffer, &buffer) == CL_SUCCESS && clReleaseProgram(program) == CL_SUCCESS);
	return kernel;
}

static void launch(cl_kernel kernel, size_t size, cl_event *event) {
	assert(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, event) == CL_SUCCESS);
}

static void profile(cl_kernel kernel, size_t size) {
	cl_ulong start, end, sum = 0;
	for (int i = 0; i < 10; i++, sum += end - start) {
		cl_event event;
		launch(kernel, size, &event);
		clWaitForEvents(1, &event);
		clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
		clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
		clReleaseEvent(event);
	}
	printf("%zu %lu\n", size, sum);
}

static void write_both(void) {
	cl_mem image = clCreateImage2D(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, 1024, 1024, 0, NULL, NULL);
	for (int i = 0; i < 3; i++) {
		assert(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL) == CL_SUCCESS);
		assert(clEnqueueWriteImage(queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){1024, 1024, 1}, 0, 0, pixels, 0, NULL, NULL) == CL_SUCCESS);
	}
	clReleaseMemObject(image);
}

// Each thread releases what another has made.
static void *swap_buffers(void *slot) {
	for (int i = 0; i < 200000; i++) {
		cl_mem other = __atomic_exchange_n((cl_mem *)slot, clCreateBuffer(context, 0, 64, NULL, NULL), __ATOMIC_SEQ_CST);
		assert(clReleaseMemObject(other) == CL_SUCCESS);
	}
	return NULL;
}

static void swap_in_threads(void) {
	pthread_t threads[3];
	cl_mem slot = clCreateBuffer(context, 0, 64, NULL, NULL);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, swap_buffers, &slot);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	clReleaseMemObject(slot);
}

int main(int argc, char **argv) {
	cl_platform_id platform;
	assert(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS && clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
	buffer = clCreateBuffer(context, 0, sizeof pixels, NULL, NULL);
	cl_kernel kernel = build();
	for (char **step = argv + 1; *step; step++) {
		long n = 0;
		if (!strcmp(*step, "profile"))
			profile(kernel, 16), profile(kernel, 256);
		if (!strcmp(*step, "image"))
			write_both();
		for (sscanf(*step, "rebuild=%ld", &n); n > 0; n--)
			clReleaseKernel(build());
		for (sscanf(*step, "launch=%ld", &n); n > 0; n--)
			launch(kernel, 1, NULL);
		for (sscanf(*step, "dawdle=%ld", &n); n > 0; n--)
			launch(kernel, 1, NULL), clFinish(queue), usleep(50000);
		if (!strcmp(*step, "swap"))
			swap_in_threads();
		if (!strcmp(*step, "stubborn"))
			signal(SIGTERM, SIG_IGN);
		if (!strcmp(*step, "pause"))
			puts("paused"), fflush(stdout), pause();
	}
	clFinish(queue);
	clReleaseKernel(kernel), clReleaseMemObject(buffer), clReleaseCommandQueue(queue), clReleaseContext(context);
	return 0;
}
