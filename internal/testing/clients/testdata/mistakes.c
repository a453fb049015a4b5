// Usage: mistakes WAY PLATFORM [OTHER]. Makes one mistake, and prints the status that it gets.
#include "common.h"

static const char *way;
#define IS(name) (!strcmp(way, name))

// Functions of extensions whose first argument is a context. Their other arguments may be NULL.
static const char *fetchable[] = {"clCreateCommandQueueWithPropertiesKHR", "clCreateProgramWithILKHR", "clCreateSemaphoreWithPropertiesKHR"};

static cl_int call_fetched(struct side a, struct side b) {
	cl_int status = 0;
	for (int i = 0; i < 3; i++) {
		void *(*function)(cl_context, void *, void *, void *) = clGetExtensionFunctionAddressForPlatform(b.platform, fetchable[i]);
		if (function)
			return function(a.context, i ? NULL : a.device, i == 2 ? &status : NULL, &status), status;
	}
	cl_int (*pocl)(cl_mem, cl_mem) = clGetExtensionFunctionAddressForPlatform(b.platform, "clSetContentSizeBufferPoCL");
	if (!pocl)
		_exit(77);
	return pocl(a.buffer, a.buffer);
}

static cl_int mix(struct side a, struct side b) {
	cl_int status = 0;
	size_t size;
	if (IS("device list"))
		clCreateContext(NULL, 2, (cl_device_id[]){a.device, b.device}, NULL, NULL, &status);
	if (IS("context properties"))
		clCreateContext((cl_context_properties[]){CL_CONTEXT_PLATFORM, (cl_context_properties)a.platform, 0}, 1, &b.device, NULL, NULL, &status);
	if (IS("queue's device"))
		clCreateCommandQueue(a.context, b.device, 0, &status);
	if (IS("build's device"))
		return clBuildProgram(clCreateProgramWithSource(a.context, 1, &source, NULL, NULL), 1, &b.device, NULL, NULL, NULL);
	if (IS("query's device"))
		return clGetKernelWorkGroupInfo(a.kernel, b.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof size, &size, NULL);
	if (IS("kernel argument"))
		return clSetKernelArg(a.kernel, 0, sizeof b.buffer, &b.buffer); // the mixed argument
	if (IS("kernel"))
		return LAUNCH(a.queue, b.kernel, 1, 0, NULL, NULL);
	if (IS("buffer"))
		return clEnqueueReadBuffer(a.queue, b.buffer, CL_TRUE, 0, sizeof size, &size, 0, NULL, NULL);
	if (IS("copy"))
		return clEnqueueCopyBuffer(a.queue, a.buffer, b.buffer, 0, 0, 8, 0, NULL, NULL);
	if (IS("wait list"))
		return LAUNCH(a.queue, a.kernel, 1, 2, (cl_event[]){a.event, b.event}, NULL);
	if (IS("events"))
		return clWaitForEvents(2, (cl_event[]){a.event, b.event});
	return IS("function") ? call_fetched(a, b) : status;
}

static cl_int release(struct side s) {
	int word;
	OK(clReleaseMemObject(s.buffer)); // the release
	if (IS("use"))
		return clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL);
	if (IS("release again"))
		return clReleaseMemObject(s.buffer);
	if (IS("argument"))
		return clSetKernelArg(s.kernel, 0, sizeof s.buffer, &s.buffer);
	if (IS("earlier argument"))
		return LAUNCH(s.queue, s.kernel, 1, 0, NULL, NULL);
	OK(clReleaseEvent(s.event));
	if (IS("event"))
		return clWaitForEvents(1, &s.event);
	OK(clReleaseContext(s.context) | clReleaseCommandQueue(s.queue) | clReleaseProgram(s.program) | clReleaseKernel(s.kernel));
	clCreateBuffer(s.context, 0, 4, NULL, &word);
	return word;
}

static void on_event(cl_event event, cl_int status, void *done) {
	OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof status, &status, NULL));
	__atomic_store_n((int *)done, 1, __ATOMIC_SEQ_CST);
}

static void *churn(void *side) {
	for (int i = 0; i < 3000; i++) {
		cl_mem buffer = clCreateBuffer(((struct side *)side)->context, 0, 4, NULL, NULL);
		OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size_t), &(size_t){0}, NULL) | clReleaseMemObject(buffer));
	}
	return NULL;
}

// None of this is a mistake: objects live on while others hold them, and addresses are used again.
static void borderline(struct side s) {
	cl_event event, gate = clCreateUserEvent(s.context, NULL);
	cl_program program;
	int done = 0;
	OK(clReleaseProgram(s.program) | clReleaseContext(s.context));
	OK(clGetKernelInfo(s.kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL) | clRetainProgram(program) | clRetainContext(s.context));
	OK(LAUNCH(s.queue, s.kernel, 1, 1, &gate, &event));
	OK(clSetEventCallback(event, CL_COMPLETE, on_event, &done) | clReleaseEvent(event) | clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(s.queue));
	while (!__atomic_load_n(&done, __ATOMIC_SEQ_CST))
		usleep(100);
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, churn, &s);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	OK(clReleaseMemObject(s.buffer) | clReleaseEvent(gate));
	s.buffer = clCreateBuffer(s.context, 0, 4, NULL, NULL);
	OK(clSetKernelArg(s.kernel, 0, sizeof s.buffer, &s.buffer) | LAUNCH(s.queue, s.kernel, 1, 0, NULL, NULL));
	// A loader chooses the platform for NULL.
	for (int i = 0; i < 20; i++) {
		cl_context context = i % 2 ? clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL) : clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL);
		if (context) // NVIDIA's driver refuses a NULL platform
			OK(clRetainContext(context) | clReleaseContext(context) | clReleaseContext(context));
	}
	MUST(clGetDeviceInfo(s.device, 0x7777, 0, NULL, &(size_t){0}) == CL_INVALID_VALUE);
	close_side(s);
}

static cl_int overrun(struct side s) {
	cl_int status;
	char *page = mmap(NULL, 3 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *near_end = page + (1 << 16) - 1000;
	mprotect(page + (1 << 16), 1 << 16, IS("read into constants") ? PROT_READ : PROT_NONE);
	OK(clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, 1000, near_end, 0, NULL, NULL));
	if (IS("read into constants"))
		return clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, 1024, near_end, 0, NULL, NULL);
	if (IS("write"))
		return clEnqueueWriteBuffer(s.queue, s.buffer, CL_TRUE, 0, 1024, near_end, 0, NULL, NULL);
	if (IS("rectangle"))
		return clEnqueueWriteBufferRect(s.queue, s.buffer, CL_TRUE, (size_t[3]){0}, (size_t[]){0, 1, 0}, (size_t[]){24, 2, 1}, 0, 0, 500, 0, near_end, 0, NULL, NULL);
	if (IS("image"))
		clCreateImage2D(s.context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_FLOAT}, 8, 8, 0, near_end, &status);
	else
		clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, 1024, near_end, &status);
	return status;
}

int main(int argc, char **argv) {
	way = argv[1];
	struct side s = open_side(argv[2], 0), other = argc > 3 ? open_side(argv[3], 0) : s;
	alarm(argc > 3 || !strncmp(way, "released ", 9) ? 5 : 120); // those mistakes may hang
	if (argc > 3)
		end(mix(s, other));
	if (!strncmp(way, "released ", 9))
		way += 9, end(release(s));
	if (!strncmp(way, "host ", 5))
		way += 5, end(overrun(s));
	if (IS("borderline"))
		borderline(s);
	for (int i = 0; IS("leak") && i < 200; i++)
		OK(LAUNCH(s.queue, s.kernel, 1, 0, NULL, &s.event) | clFinish(s.queue)); // the leak
	if (IS("hang")) {
		cl_event gate = clCreateUserEvent(s.context, NULL); // the gate
		OK(LAUNCH(s.queue, s.kernel, 1, 1, &gate, NULL));
		end(clFinish(s.queue));
	}
	if (IS("build"))
		end(clBuildProgram(clCreateProgramWithSource(s.context, 1, &(const char *){"kernel void k() { undeclared_name; }"}, NULL, NULL), 0, NULL, "-DX", NULL, NULL));
	if (IS("fork") && !fork())
		end(clGetDeviceInfo(s.device, CL_DEVICE_NAME, 0, NULL, &(size_t){0}));
	if (IS("crash"))
		OK(LAUNCH(s.queue, s.kernel, 7, 0, NULL, NULL)), *(volatile int *)8 = 0;
	wait(NULL);
	return 0;
}
