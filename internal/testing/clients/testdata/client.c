// A program that uses OpenCL in the way that its first argument names. It prints how often it called each function.
#include <CL/cl_ext.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct { const char *name; long count; } counts[400];
#define COUNT(f) (counts[__LINE__].name = #f, __atomic_fetch_add(&counts[__LINE__].count, 1, __ATOMIC_RELAXED), f)
#define MUST(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), _exit(99)))

static cl_platform_id platforms[4];
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static long calls;

static void start(void) {
	cl_device_id device;
	const char *source = "kernel void one(global long *p, long v) { *p = v; }";
	errno = EDOM;
	MUST(COUNT(clGetPlatformIDs)(4, platforms, NULL) == CL_SUCCESS);
	MUST(COUNT(clGetDeviceIDs)(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
	MUST(context = COUNT(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL));
	MUST(queue = COUNT(clCreateCommandQueue)(context, device, 0, NULL));
	MUST(program = COUNT(clCreateProgramWithSource)(context, 1, &source, NULL, NULL));
	MUST(COUNT(clBuildProgram)(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS);
	MUST(kernel = COUNT(clCreateKernel)(program, "one", NULL));
}

static void set(long value) { MUST(COUNT(clSetKernelArg)(kernel, 1, 8, &value) == CL_SUCCESS); }

static void flush(void *unused) { MUST(COUNT(clFlush)(queue) == CL_SUCCESS); }

static void on_event(cl_event event, cl_int status, void *done) {
	MUST(COUNT(clRetainEvent)(event) == CL_SUCCESS);
	__atomic_store_n((int *)done, 1, __ATOMIC_SEQ_CST);
}

static void compute(void) {
	cl_int status = 1;
	cl_event event;
	cl_kernel all[8];
	memset(all, 0xee, sizeof all);
	size_t one = 1;
	long answer = 0;
	int done = 0;
	cl_mem buffer = COUNT(clCreateBuffer)(context, 0, 8, NULL, &status);
	MUST(status == CL_SUCCESS && !COUNT(clCreateBuffer)(context, 0, 0, NULL, &status) && status == CL_INVALID_BUFFER_SIZE);
	MUST(COUNT(clCreateKernelsInProgram)(program, 8, all, NULL) == CL_SUCCESS);
	MUST(COUNT(clSetKernelArg)(kernel = all[0], 0, 8, &buffer) == CL_SUCCESS);
	set(42);
	MUST(COUNT(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &one, NULL, 0, NULL, &event) == CL_SUCCESS); // the launch
	MUST(COUNT(clSetEventCallback)(event, CL_COMPLETE, on_event, &done) == CL_SUCCESS);
	MUST(COUNT(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, 8, &answer, 1, &event, NULL) == CL_SUCCESS && answer == 42);
	while (!__atomic_load_n(&done, __ATOMIC_SEQ_CST))
		usleep(100);
}

static pthread_key_t key;

static void *count_up(void *thread) {
	for (long i = 0; i < calls; i++) {
		long value = (long)thread << 32 | i;
		errno = EDOM;
		MUST(clSetKernelArg(kernel, 1, 8, &value) == CL_SUCCESS && errno == EDOM);
	}
	pthread_setspecific(key, &key);
	return NULL;
}

static void run_threads(long rounds, long n) {
	pthread_t threads[16];
	pthread_key_create(&key, flush); // it runs after the shim's own destructor
	for (long round = 0; round < rounds; round++) {
		for (long i = 0; i < n; i++)
			pthread_create(&threads[i], NULL, count_up, (void *)(round * n + i));
		for (long i = 0; i < n; i++)
			pthread_join(threads[i], NULL);
	}
}

// Each pointer leads to the last bytes before an unmapped page, or nowhere.
static void misuse(void) {
	char *pages = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *end = pages + getpagesize();
	munmap(end, getpagesize());
	for (size_t size = 2048; size; size *= 8)
		MUST(COUNT(clSetKernelArg)(kernel, 1, size, end - 8) != CL_SUCCESS);
	for (cl_uint dimensions = 4; dimensions; dimensions *= 4)
		MUST(COUNT(clEnqueueNDRangeKernel)(queue, kernel, dimensions, (size_t *)end, (size_t *)(end - 8), NULL, 0, NULL, NULL) != CL_SUCCESS);
	MUST(COUNT(clSetKernelArg)(NULL, 1, 8, end) == CL_INVALID_KERNEL);
	MUST(COUNT(clWaitForEvents)(0, (cl_event *)end) == CL_INVALID_VALUE);
}

static void use_extensions(void) {
	for (int i = 0; i < 2; i++) {
		clHostMemAllocINTEL_fn allocate = COUNT(clGetExtensionFunctionAddressForPlatform)(platforms[i], "clHostMemAllocINTEL");
		MUST(allocate == COUNT(clGetExtensionFunctionAddressForPlatform)(platforms[i], "clHostMemAllocINTEL"));
		allocate(NULL, NULL, 100 + i, 0, NULL);
	}
	cl_device_id device;
	MUST(COUNT(clGetDeviceIDs)(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
	cl_int (*retain)(cl_device_id) = COUNT(clGetExtensionFunctionAddressForPlatform)(platforms[0], "clRetainDeviceEXT");
	MUST(retain(device) == CL_SUCCESS);
}

static void print_counts(void) {
	for (int i = 0; i < 400; i++)
		if (counts[i].name)
			printf("%s %ld\n", counts[i].name, counts[i].count);
	fflush(stdout);
	memset(counts, 0, sizeof counts);
}

static void fork_and_exec(char *self) {
	print_counts();
	pid_t child = fork();
	for (int i = 0; i < 20000; i++)
		set(i);
	print_counts();
	if (child == 0)
		execl(self, self, "start", NULL);
	wait(NULL);
}

__attribute__((destructor)) static void finish(void) {
	if (queue)
		COUNT(clFinish)(queue);
	print_counts();
}

int main(int argc, char **argv) {
	if (argc == 1)
		return 0;
	start();
	for (char **step = argv + 1; *step; step++) {
		long rounds, threads;
		if (sscanf(*step, "threads=%ld,%ld,%ld", &rounds, &threads, &calls) == 3)
			run_threads(rounds, threads);
		if (!strcmp(*step, "compute"))
			compute();
		if (!strcmp(*step, "misuse"))
			misuse();
		if (!strcmp(*step, "extensions"))
			use_extensions();
		if (!strcmp(*step, "fork"))
			fork_and_exec(argv[0]);
		if (!strcmp(*step, "pause"))
			puts("paused"), fflush(stdout), getchar();
	}
	return 0;
}
