// transfers PLATFORM moves large buffers, rectangles and images both ways, and checks every byte, each event, and the context's references.
// Then it forks, and does all that again.
#include <sys/wait.h>

#include "common.h"

enum { SIDE = 1500, PITCH = SIDE + 37, DEPTH = 3, SIZE = PITCH * PITCH * 4 * DEPTH };
static unsigned char in[SIZE], out[SIZE];
static cl_command_queue queue;

static cl_ulong time_of(cl_event event, cl_uint name) {
	cl_ulong time;
	OK(clGetEventProfilingInfo(event, name, sizeof time, &time, NULL));
	return time;
}

// check_event wants times in which a memory of 100 GB/s could have moved the bytes. One chunk's would be shorter.
static void check_event(cl_event event, cl_command_type wanted, size_t bytes) {
	cl_command_type type;
	OK(clWaitForEvents(1, &event) | clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
	MUST(type == wanted && time_of(event, CL_PROFILING_COMMAND_QUEUED) <= time_of(event, CL_PROFILING_COMMAND_START));
	MUST(time_of(event, CL_PROFILING_COMMAND_END) - time_of(event, CL_PROFILING_COMMAND_START) >= bytes / 100);
	OK(clReleaseEvent(event));
}

// compare checks that out has a box of in, and nothing else. Then it clears out.
static void compare(size_t width, size_t rows, size_t slices) {
	for (size_t i = 0; i < SIZE; i++) {
		size_t x = i % (4 * PITCH), y = i / (4 * PITCH) % PITCH, z = i / (4 * PITCH * PITCH);
		MUST(out[i] == (x < width && y < rows && z < slices ? in[i] : 0));
	}
	memset(out, 0, SIZE);
}

static void destroyed(cl_context context, void *flag) { *(volatile int *)flag = 1; }

static void move_all(cl_device_id device) {
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
	cl_mem buffer = clCreateBuffer(context, 0, SIZE + 5, NULL, NULL);
	cl_event event, gate;
	for (cl_bool blocks = 0; blocks < 2; blocks++) {
		OK(clEnqueueWriteBuffer(queue, buffer, blocks, 5, SIZE, in, 0, NULL, &event));
		check_event(event, CL_COMMAND_WRITE_BUFFER, SIZE);
		MUST(clEnqueueWriteBuffer(queue, buffer, blocks, 6, SIZE, out, 0, NULL, NULL) == CL_INVALID_VALUE);
		OK(clEnqueueReadBuffer(queue, buffer, blocks, 5, SIZE, out, 0, NULL, &event));
		check_event(event, CL_COMMAND_READ_BUFFER, SIZE);
		compare(4 * PITCH, PITCH, DEPTH);
	}

	// A write that follows a read into its memory must send what that has read.
	MUST(gate = clCreateUserEvent(context, NULL));
	OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 5, SIZE, out, 1, &gate, NULL) | clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
	OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SIZE, out, 0, NULL, NULL) | clFinish(queue));
	OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, memset(out, 0, SIZE), 0, NULL, NULL));
	compare(4 * PITCH, PITCH, DEPTH);

	size_t zeros[3] = {0}, origin[3] = {3, 2, 0}, box[3] = {4 * SIDE - 1, SIDE, DEPTH};
	OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, zeros, box, 4 * SIDE + 9, (4 * SIDE + 9) * (SIDE + 2), 4 * PITCH, 4 * PITCH * PITCH, in, 0, NULL, NULL));
	OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, zeros, box, 4 * SIDE + 9, (4 * SIDE + 9) * (SIDE + 2), 4 * PITCH, 4 * PITCH * PITCH, out, 0, NULL, &event));
	check_event(event, CL_COMMAND_READ_BUFFER_RECT, 0);
	compare(box[0], SIDE, DEPTH);

	for (size_t depth = 1; depth <= DEPTH; depth += DEPTH - 1) {
		cl_image_desc shape = {depth > 1 ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D, SIDE + 3, SIDE + 2, depth};
		cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &shape, NULL, NULL);
		size_t region[3] = {SIDE, SIDE, depth}, slice = depth > 1 ? 4 * PITCH * PITCH : 0;
		OK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 4 * PITCH, slice, in, 0, NULL, NULL));
		OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 4 * PITCH, slice, out, 0, NULL, NULL) | clReleaseMemObject(image));
		compare(4 * SIDE, SIDE, depth);
	}

	static int is_destroyed;
	is_destroyed = 0;
	OK(clSetContextDestructorCallback(context, destroyed, &is_destroyed));
	OK(clFinish(queue) | clReleaseMemObject(buffer) | clReleaseCommandQueue(queue) | clReleaseContext(context));
	for (int milliseconds = 0; !*(volatile int *)&is_destroyed; milliseconds++)
		MUST(usleep(1000) == 0 && milliseconds < 20000);
}

int main(int argc, char **argv) {
	cl_device_id device;
	OK(clGetDeviceIDs(platform_named(argv[1]), CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	for (size_t i = 0; i < SIZE; i++)
		in[i] = 1 + (i * 2654435761u >> 13) % 255;
	move_all(device);
	int status;
	if (fork() == 0) // a child that makes a call, and then ends as usual
		exit(clGetPlatformIDs(0, NULL, &(cl_uint){0}));
	MUST(wait(&status) > 0 && status == 0);
	move_all(device);
}
