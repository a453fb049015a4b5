// commandbuffer PLATFORM old|new [by-name] fills a buffer, copies it and launches twice, through a command buffer. It uses the
// signatures from before cl_khr_command_buffer 0.9.5 or those since, and prints the last element of the copy.
// With by-name it fetches the functions without naming the platform.
#include "common.h"

typedef size_t word;
// Every parameter is an integer or a pointer, so one type serves for all, whichever revision the headers have.
typedef word (*function)(word, word, word, word, word, word, word, word, word, word, word, word);

static cl_platform_id platform;
static int by_name;

static word call(const char *name, const word a[12]) {
	function f = by_name ? clGetExtensionFunctionAddress(name) : clGetExtensionFunctionAddressForPlatform(platform, name);
	MUST(f);
	return f(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

#define CALL(name, ...) call(name, (word[12]){__VA_ARGS__})
#define RECORD(name, ...) OK((cl_int)(old ? CALL(name, commands, 0, __VA_ARGS__) : CALL(name, commands, 0, 0, __VA_ARGS__)))

int main(int argc, char **argv) {
	int old = !strcmp(argv[2], "old"), value = 7, copy[16] = {0};
	cl_device_id device;
	cl_uint filled, copied;
	by_name = argc > 3, platform = platform_named(argv[1]);
	OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_mem from = clCreateBuffer(context, 0, sizeof copy, NULL, NULL), to = clCreateBuffer(context, 0, sizeof copy, NULL, NULL);

	word commands = CALL("clCreateCommandBufferKHR", 1, (word)&queue);
	RECORD("clCommandFillBufferKHR", (word)from, (word)&value, sizeof value, 0, sizeof copy, 0, 0, (word)&filled);
	RECORD("clCommandCopyBufferKHR", (word)from, (word)to, 0, 0, sizeof copy, 1, (word)&filled, (word)&copied);
	RECORD("clCommandBarrierWithWaitListKHR", 1, (word)&copied);
	const char *source = "kernel void idle(int n) {}";
	size_t one = 1;
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	cl_kernel kernel = clCreateKernel(program, "idle", NULL);
	for (int n = 1; n <= 2; n++) {
		OK(clSetKernelArg(kernel, 0, sizeof n, &n));
		OK((cl_int)CALL("clCommandNDRangeKernelKHR", commands, 0, 0, (word)kernel, 1, 0, (word)&one, (word)&one));
	}
	OK((cl_int)CALL("clFinalizeCommandBufferKHR", commands));
	cl_event done;
	OK((cl_int)CALL("clEnqueueCommandBufferKHR", 0, 0, commands, 0, 0, (word)&done));
	OK(clEnqueueReadBuffer(queue, to, CL_TRUE, 0, sizeof copy, copy, 1, &done, NULL));
	printf("%d\n", copy[15]);

	OK(clFinish(queue) | (cl_int)CALL("clReleaseCommandBufferKHR", commands) | clReleaseEvent(done));
	OK(clReleaseKernel(kernel) | clReleaseProgram(program));
	OK(clReleaseMemObject(from) | clReleaseMemObject(to) | clReleaseCommandQueue(queue) | clReleaseContext(context));
}
