// Usage: lookalikes PLATFORM OPTIONS. Uses released handles in ways that are correct.
#include "common.h"

static int freed;

// The queue lives until its commands have ended, although the program has released it.
static void free_later(cl_command_queue queue, cl_uint count, void **pointers, void *unused) {
	cl_context context;
	OK(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
	clSVMFree(context, pointers[0]);
	__atomic_store_n(&freed, 1, __ATOMIC_SEQ_CST);
}

static void free_in_callback(struct side s) {
	cl_command_queue queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
	cl_event gate = clCreateUserEvent(s.context, NULL);
	void *memory = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 64, 0);
	OK(clEnqueueSVMFree(queue, 1, &memory, free_later, NULL, 1, &gate, NULL) | clReleaseCommandQueue(queue));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	while (!__atomic_load_n(&freed, __ATOMIC_SEQ_CST))
		usleep(100);
	OK(clReleaseEvent(gate));
}

// The numbers equal a buffer's handle: one is set before its release, and one after.
static void pass_as_numbers(struct side s, const char *options) {
	const char *text = "kernel void compare(global int *p, ulong a, ulong b) { *p = a == b; }";
	cl_program program = clCreateProgramWithSource(s.context, 1, &text, NULL, NULL);
	OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
	cl_kernel kernel = clCreateKernel(program, "compare", NULL);
	cl_ulong number = (cl_ulong)clCreateBuffer(s.context, 0, 4, NULL, NULL);
	int equal = 0;
	OK(clSetKernelArg(kernel, 0, sizeof s.buffer, &s.buffer) | clSetKernelArg(kernel, 1, sizeof number, &number));
	OK(clReleaseMemObject((cl_mem)number));
	OK(clSetKernelArg(kernel, 2, sizeof number, &number));
	OK(LAUNCH(s.queue, kernel, 1, 0, NULL, NULL) | clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, sizeof equal, &equal, 0, NULL, NULL));
	MUST(equal);
	OK(clReleaseKernel(kernel) | clReleaseProgram(program));
}

int main(int argc, char **argv) {
	struct side s = open_side(argv[1], 0);
	pass_as_numbers(s, argv[2]);
	if (strstr(argv[1], "Portable")) // NVIDIA's clReleaseCommandQueue waits for the user event
		free_in_callback(s);
	close_side(s);
	return 0;
}
