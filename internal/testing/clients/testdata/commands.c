// Usage: commands WAY PLATFORM. Enqueues commands in ways that make them hard to time or to wait for.
#include "common.h"

static cl_ulong time_of(cl_event event, cl_profiling_info name) {
	cl_ulong time;
	OK(clGetEventProfilingInfo(event, name, sizeof time, &time, NULL));
	return time;
}

// Prints how long its kernels ran, according to its own events.
static void profile(struct side s) {
	cl_kernel spin = kernel_with(s, "spin", 200000);
	cl_ulong total = 0;
	for (int i = 0; i < 20; i++) {
		cl_event event;
		OK(LAUNCH(s.queue, spin, 1, 0, NULL, &event) | clWaitForEvents(1, &event));
		total += time_of(event, CL_PROFILING_COMMAND_END) - time_of(event, CL_PROFILING_COMMAND_START);
		OK(clReleaseEvent(event));
	}
	printf("%lu\n", total);
	OK(clReleaseKernel(spin));
}

// Prints each answer from which a program could learn that its queue has profiling enabled.
static void look(struct side s) {
	cl_queue_properties none[] = {0}, plain[] = {CL_QUEUE_PROPERTIES, 0, 0}, profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
	cl_queue_properties *lists[] = {NULL, none, plain, profiling};
	for (int i = 0; i < 5; i++) {
		cl_command_queue queue = i < 4 ? clCreateCommandQueueWithProperties(s.context, s.device, lists[i], NULL) : s.queue;
		cl_ulong flags = 99, array[4] = {99, 99, 99, 99};
		size_t size = 99, exact = 99;
		cl_event event;
		OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
		printf("%lu %d", flags, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size));
		printf(" %d", clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, size % 33, array, &exact));
		OK(LAUNCH(queue, s.kernel, 1, 0, NULL, &event) | clFinish(queue));
		printf(" %zu %zu %lu %lu %lu", size, exact, array[0], array[1], array[3]);
		printf(" %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof flags, &flags, NULL));
		OK(clReleaseEvent(event) | (i < 4 ? clReleaseCommandQueue(queue) : 0));
	}
}

static void note_end(cl_event event, cl_int status, void *ended) { __atomic_store_n((int *)ended, 1, __ATOMIC_SEQ_CST); }

// Prints the queue's reference count after commands have ended, with no wait that cleat could see.
static void references(struct side s) {
	cl_event last;
	cl_uint count;
	int ended = 0;
	for (int i = 0; i < 20; i++)
		OK(LAUNCH(s.queue, s.kernel, 1, 0, NULL, i == 19 ? &last : NULL));
	OK(clSetEventCallback(last, CL_COMPLETE, note_end, &ended) | clFlush(s.queue));
	while (!__atomic_load_n(&ended, __ATOMIC_SEQ_CST))
		usleep(100);
	OK(clGetCommandQueueInfo(s.queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
	puts(count < 10 ? "few" : "many"); // the driver releases the last commands a little later
	OK(clReleaseEvent(last));
}

static void chain(cl_event event, cl_int status, void *side) {
	struct side *s = side;
	OK(LAUNCH(s->queue, s->kernel, 1, 0, NULL, NULL) | clFlush(s->queue));
	__atomic_store_n(&s->platform, NULL, __ATOMIC_SEQ_CST);
}

// Seven launches, most of them behind a user event, and the last from a callback.
static void gate(struct side s) {
	cl_event gate = clCreateUserEvent(s.context, NULL), first, last;
	cl_command_queue second = clCreateCommandQueue(s.context, s.device, 0, NULL), apart = clCreateCommandQueue(s.context, s.device, 0, NULL);
	OK(LAUNCH(apart, s.kernel, 1, 0, NULL, NULL));
	OK(LAUNCH(s.queue, s.kernel, 1, 1, &gate, &first) | LAUNCH(s.queue, s.kernel, 1, 0, NULL, NULL));
	OK(LAUNCH(second, s.kernel, 1, 1, &first, NULL) | LAUNCH(second, s.kernel, 1, 0, NULL, &last));
	OK(clSetEventCallback(last, CL_COMPLETE, chain, &s) | clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(s.queue) | clFinish(second));
	while (__atomic_load_n(&s.platform, __ATOMIC_SEQ_CST))
		usleep(100);
	OK(LAUNCH(s.queue, s.kernel, 1, 0, NULL, NULL) | clFinish(apart));
}

int main(int argc, char **argv) {
	const char *way = argv[1];
	alarm(60);
	struct side s = open_side(argv[2], !strcmp(way, "profile") ? CL_QUEUE_PROFILING_ENABLE : !strcmp(way, "unordered") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
	if (!strcmp(way, "profile"))
		profile(s);
	else if (!strcmp(way, "look"))
		look(s);
	else if (!strcmp(way, "references"))
		references(s);
	else if (!strcmp(way, "gate"))
		gate(s);
	else {
		// Two kernels take turns, 320 times each.
		cl_kernel spin = kernel_with(s, "spin", 1000);
		for (int i = 0; i < 320; i++) {
			OK(LAUNCH(s.queue, s.kernel, 256, 0, NULL, NULL) | LAUNCH(s.queue, spin, 1, 0, NULL, NULL));
			if (!strcmp(way, "long"))
				usleep(1000);
		}
		if (!strcmp(way, "unfinished"))
			return 0;
		OK(clReleaseKernel(spin));
	}
	close_side(s);
	return 0;
}
