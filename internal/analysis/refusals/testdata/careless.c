// careless PLATFORM checks no status, so that each of its five mistakes makes later calls fail too.
#include "common.h"

int main(int argc, char **argv) {
	MUST(argc == 2);
	struct side s = open_side(argv[1], 0);
	const char *broken = "kernel void k(global int *p) { p[0] = missing; }";
	char host[64];
	cl_event event = NULL;

	cl_kernel kernel = clCreateKernel(s.program, "fil", NULL); // the name
	for (int i = 0; i < 2; i++)
		clSetKernelArg(kernel, i, sizeof s.buffer, &s.buffer); // sets no kernel
	clReleaseKernel(kernel);

	kernel = clCreateKernel(s.program, "fill", NULL);
	clSetKernelArg(kernel, 0, sizeof s.buffer, &s.buffer);
	clSetKernelArg(kernel, 1, sizeof(long), &(long){1}); // the size
	LAUNCH(s.queue, kernel, 1, 0, NULL, NULL); // lacks the argument

	cl_mem buffer = clCreateBuffer(s.context, 0, sizeof host, host, NULL); // the flags
	clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, &event); // reads no buffer
	clWaitForEvents(1, &event); // waits for no read

	void *mapped = clEnqueueMapBuffer(s.queue, s.buffer, CL_TRUE, CL_MAP_READ, 0, 4096, 0, NULL, NULL, NULL); // the range
	clEnqueueUnmapMemObject(s.queue, s.buffer, mapped, 0, NULL, NULL); // unmaps nothing

	cl_program program = clCreateProgramWithSource(s.context, 1, &broken, NULL, NULL);
	clBuildProgram(program, 0, NULL, NULL, NULL, NULL); // the source
	clSetKernelArg(clCreateKernel(program, "k", NULL), 0, sizeof s.buffer, &s.buffer); // has no executable
	_exit(0);
}
