// probing PLATFORM is a correct program that finds the device's limits by running into them.
#include "common.h"

int main(int argc, char **argv) {
	MUST(argc == 2);
	struct side s = open_side(argv[1], CL_QUEUE_PROFILING_ENABLE);
	cl_kernel one = kernel_with(s, "spin", 1);
	cl_device_id device;
	cl_event event;
	cl_mem memory = NULL;
	char answer[8192];
	size_t size, global = 1 << 14;

	clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL); // a type of device
	clGetDeviceInfo(s.device, 0x4038, sizeof answer, answer, NULL); // a query of another vendor
	for (size = 16; clGetDeviceInfo(s.device, CL_DEVICE_EXTENSIONS, size, answer, NULL);) // the size of an answer
		size *= 2;
	for (size = global; clEnqueueNDRangeKernel(s.queue, one, 1, NULL, &global, &size, 0, NULL, NULL);) // smaller groups
		size /= 2;
	if (clEnqueueNDRangeKernel(s.queue, s.kernel, 1, NULL, &(size_t){250}, &(size_t){64}, 0, NULL, NULL)) // a favourite group
		OK(LAUNCH(s.queue, s.kernel, 250, 0, NULL, NULL));
	for (size = global / 32; size <= global && !clEnqueueNDRangeKernel(s.queue, one, 1, NULL, &global, &size, 0, NULL, NULL);) // larger groups
		size *= 2;
	for (size = (size_t)1 << 44; !memory; size >>= 12)
		memory = clCreateBuffer(s.context, 0, size, NULL, NULL); // smaller buffers
	OK(clReleaseMemObject(memory));

	cl_image_format formats[] = {{CL_RGB, CL_UNORM_INT_101010}, {CL_RGBA, CL_UNORM_INT8}};
	memory = NULL;
	for (int i = 0; !memory; i++)
		memory = clCreateImage(s.context, 0, &formats[i], &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 8, 8}, NULL, NULL); // formats
	OK(clReleaseMemObject(memory));

	cl_event gate = clCreateUserEvent(s.context, NULL);
	OK(LAUNCH(s.queue, one, 1, 1, &gate, &event) | clFlush(s.queue));
	for (int polls = 0; clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, answer, NULL); usleep(1000)) // polling
		if (polls++ == 0)
			OK(clSetUserEventStatus(gate, CL_COMPLETE));
	clReleaseSampler(NULL); // cleaning up
	OK(clReleaseEvent(event) | clReleaseEvent(gate) | clReleaseKernel(one));
	close_side(s);
}
