// Usage: tangle COMMANDS. A correct program whose copies go to four queues, and are ordered by events alone.
#include <CL/cl.h>
#include <assert.h>
#include <stdlib.h>

#define OK(call) assert((call) == CL_SUCCESS)

enum { QUEUES = 4, BUFFERS = 64, BYTES = 4096 };

int main(int argc, char **argv) {
	cl_platform_id platform;
	cl_device_id device;
	OK(clGetPlatformIDs(1, &platform, NULL) | clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queues[QUEUES];
	for (int i = 0; i < QUEUES; i++)
		queues[i] = clCreateCommandQueue(context, device, i % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
	cl_mem buffers[BUFFERS];
	cl_event last[BUFFERS]; // the newest command that uses each buffer
	for (int i = 0; i < BUFFERS; i++) {
		buffers[i] = clCreateBuffer(context, 0, BYTES, NULL, NULL);
		OK(clEnqueueFillBuffer(queues[i % QUEUES], buffers[i], &i, sizeof i, 0, BYTES, 0, NULL, &last[i]));
	}
	for (long left = atol(argv[1]); left > 0; left--) {
		int from = rand() % BUFFERS, to = (from + 1 + rand() % (BUFFERS - 1)) % BUFFERS;
		size_t offset = rand() % (BYTES / 64) * 64;
		cl_event waits[] = {last[from], last[to]};
		OK(clEnqueueCopyBuffer(queues[rand() % QUEUES], buffers[from], buffers[to], offset, offset, 64, 2, waits, &last[to]));
		OK(clRetainEvent(last[from] = last[to]) | clReleaseEvent(waits[0]) | clReleaseEvent(waits[1]));
	}
	OK(clWaitForEvents(BUFFERS, last));
	return 0;
}
