// What the test programs share: a platform, chosen by its name, with an object of each kind.
#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), _exit(99)))
#define OK(call) MUST((call) == CL_SUCCESS)

struct side {
	cl_platform_id platform;
	cl_device_id device;
	cl_context context;
	cl_command_queue queue;
	cl_program program;
	cl_kernel kernel;
	cl_mem buffer;
	cl_event event;
};

static const char *source =
	"kernel void fill(global int *p, int v) { p[get_global_id(0)] = v; }\n"
	"kernel void spin(global int *p, int n) { int x = p[0]; while (n--) x = x * 31 + (x >> 3); p[0] = x; }\n"
	"kernel void fault(global int *p, int stride) { p[(long)get_global_id(0) * stride] = 1; }\n";

static inline cl_platform_id platform_named(const char *wanted) {
	cl_platform_id all[8];
	cl_uint count;
	char name[256];
	OK(clGetPlatformIDs(8, all, &count));
	for (cl_uint i = 0; i < count; i++)
		if (clGetPlatformInfo(all[i], CL_PLATFORM_NAME, sizeof name, name, NULL) == CL_SUCCESS && strstr(name, wanted))
			return all[i];
	_exit(98);
}

static inline struct side open_side(const char *name, cl_command_queue_properties properties) {
	struct side s = {platform_named(name)};
	int zeros[256] = {0};
	OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, NULL)); // the device
	MUST(s.context = clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL));
	MUST(s.queue = clCreateCommandQueue(s.context, s.device, properties, NULL));
	MUST(s.program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL));
	OK(clBuildProgram(s.program, 0, NULL, NULL, NULL, NULL));
	MUST(s.kernel = clCreateKernel(s.program, "fill", NULL));
	MUST(s.buffer = clCreateBuffer(s.context, 0, sizeof zeros, NULL, NULL)); // the buffer
	OK(clEnqueueWriteBuffer(s.queue, s.buffer, CL_TRUE, 0, sizeof zeros, zeros, 0, NULL, &s.event));
	OK(clSetKernelArg(s.kernel, 0, sizeof s.buffer, &s.buffer));
	OK(clSetKernelArg(s.kernel, 1, sizeof(int), zeros));
	return s;
}

static inline void close_side(struct side s) {
	OK(clFinish(s.queue) | clReleaseEvent(s.event) | clReleaseMemObject(s.buffer) | clReleaseKernel(s.kernel));
	OK(clReleaseProgram(s.program) | clReleaseCommandQueue(s.queue) | clReleaseContext(s.context));
}

static inline cl_kernel kernel_with(struct side s, const char *name, int value) {
	cl_kernel kernel = clCreateKernel(s.program, name, NULL);
	OK(clSetKernelArg(kernel, 0, sizeof s.buffer, &s.buffer) | clSetKernelArg(kernel, 1, sizeof value, &value));
	return kernel;
}

#define LAUNCH(queue, kernel, size, ...) clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){size}, NULL, __VA_ARGS__)

// end prints a call's status and exits at once, so that no driver's exit handler meets the objects that the call misused.
static inline int end(cl_int status) {
	printf("%d\n", status);
	fflush(stdout);
	_exit(0);
}
