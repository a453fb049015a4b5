// Usage: loop set|buffer|enqueue|deep|frames THREADS CALLS. Prints the nanoseconds in which each thread made its calls.
// With deep it enqueues under 32 more frames. With frames it repeats three launches, each after two settings, and a blocking read.
#include <CL/cl.h>
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static cl_context context;
static cl_device_id device;
static cl_program program;
static long calls;
static int enqueue, buffers, frames;
static pthread_barrier_t barrier;

static void *work(void *unused) {
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_kernel kernel = clCreateKernel(program, "work", NULL);
	size_t one = 1;
	cl_int status = clSetKernelArg(kernel, 0, sizeof(int), &one);
	cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
	status |= clSetKernelArg(kernel, 1, sizeof buffer, &buffer);
	for (int i = 0; enqueue && i < 200; i++)
		status |= clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
	status |= clFinish(queue);
	pthread_barrier_wait(&barrier);
	for (int i = 0, result; frames && i < calls / 10; i++) {
		for (size_t size = 1; size <= 3; size++)
			status |= clSetKernelArg(kernel, 0, sizeof i, &i) | clSetKernelArg(kernel, 1, sizeof buffer, &buffer)
				| clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
		status |= clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL);
	}
	for (int i = 0; !frames && i < calls; i++)
		status |= enqueue ? clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL)
			: buffers ? clSetKernelArg(kernel, 1, sizeof buffer, &buffer) : clSetKernelArg(kernel, 0, sizeof i, &i);
	assert((status | clFinish(queue)) == CL_SUCCESS);
	pthread_barrier_wait(&barrier);
	return NULL;
}

__attribute__((noinline)) static void *descend(void *depth) {
	void *volatile result = depth ? descend((char *)depth - 1) : work(NULL);
	return result;
}

static long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

int main(int argc, char **argv) {
	int count = atoi(argv[2]);
	long depth = strcmp(argv[1], "deep") ? 0 : 32;
	enqueue = depth || !strcmp(argv[1], "enqueue"), buffers = !strcmp(argv[1], "buffer"), frames = !strcmp(argv[1], "frames"), calls = atol(argv[3]);
	const char *source = "kernel void work(int n, global int *p) {}";
	cl_platform_id platform;
	assert(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS && clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	assert(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS);

	pthread_t threads[count];
	pthread_barrier_init(&barrier, NULL, count + 1);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, descend, (void *)depth);
	pthread_barrier_wait(&barrier);
	long start = now();
	pthread_barrier_wait(&barrier);
	printf("%ld\n", now() - start);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
