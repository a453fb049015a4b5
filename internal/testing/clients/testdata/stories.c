// Usage: stories NUMBER [PLATFORM]. Programs as people wrote them in 2010, and what became of them.
#include "common.h"

static int loaded(const char *library) {
	char line[1024];
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof line, maps))
		if (strstr(line, library))
			return 1;
	return 0;
}

static int show(cl_int status, cl_device_id device) {
	char name[256];
	if (status != CL_SUCCESS)
		return printf("%d\n", status), 1;
	OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
	printf("%s%s\n", name, loaded("libcuda.so") ? "" : ", without libcuda");
	return 0;
}

static int first_platform_for_the_cpu(void) {
	cl_platform_id platform;
	cl_device_id device = NULL;
	OK(clGetPlatformIDs(1, &platform, NULL));
	cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL); // the search
	return show(status, device);
}

static int no_platform(void) {
	cl_int status;
	cl_device_id device = NULL;
	cl_context context = clCreateContextFromType((cl_context_properties[]){0}, CL_DEVICE_TYPE_CPU, NULL, NULL, &status); // the old sample
	if (context)
		OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL));
	return show(status, device);
}

static int image(struct side s, cl_mem_object_type type) {
	cl_int status;
	clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &(cl_image_desc){type, 64, 2, 2}, NULL, &status); // the new call
	return end(status);
}

// Each call twice, since each repair is explained once.
static int newer_calls(struct side s) {
	static float pixels[2][2][2][4] = {[1][1][1] = {1, 2, 3, 4}}, pixel[4];
	for (int i = 0; i < 2; i++) {
		cl_event marker, barrier;
		cl_command_queue_properties flags = 0;
		cl_command_queue queue = clCreateCommandQueueWithProperties(s.context, s.device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}, NULL);
		MUST(queue && clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL) == CL_SUCCESS && flags == CL_QUEUE_PROFILING_ENABLE);
		cl_image_desc shape = {i ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D, 2, i ? 2 : 4, 2};
		cl_mem image = clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, pixels, NULL);
		MUST(image && clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){1, i ? 1 : 3, i}, (size_t[]){1, 1, 1}, 0, 0, pixel, 0, NULL, NULL) == CL_SUCCESS);
		OK(clRetainDevice(s.device) | clReleaseDevice(s.device) | clUnloadPlatformCompiler(s.platform));
		OK(clEnqueueMarkerWithWaitList(queue, 1, &s.event, &marker) | clEnqueueBarrierWithWaitList(queue, 0, NULL, &barrier));
		OK(clEnqueueBarrierWithWaitList(queue, 1, &marker, NULL) | clWaitForEvents(2, (cl_event[]){marker, barrier}));
		MUST(clCreateBufferWithProperties(s.context, NULL, 0, 4, NULL, NULL) && clCreateSamplerWithProperties(s.context, NULL, NULL));
	}
	printf("%g\n", pixel[3]);
	return 0;
}

static int slow_image(struct side s) {
	size_t side = 512, bytes = side * side * 4;
	char *pixels = calloc(1, bytes);
	cl_mem image = clCreateImage2D(s.context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, side, side, 0, NULL, NULL);
	cl_mem buffer = clCreateBuffer(s.context, 0, bytes, NULL, NULL);
	for (int i = 0; i < 4; i++) {
		OK(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, bytes, pixels, 0, NULL, NULL));
		OK(clEnqueueWriteImage(s.queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){side, side, 1}, 0, 0, pixels, 0, NULL, NULL)); // the slow write
	}
	return 0;
}

static int late_errors(struct side s) {
	int word;
	cl_kernel fault = kernel_with(s, "fault", 1 << 20), spin = kernel_with(s, "spin", 1);
	OK(LAUNCH(s.queue, spin, 1, 0, NULL, NULL) | clFinish(s.queue));
	OK(LAUNCH(s.queue, s.kernel, 256, 0, NULL, NULL));
	OK(LAUNCH(s.queue, fault, 1 << 20, 0, NULL, NULL)); // the fault
	LAUNCH(s.queue, s.kernel, 128, 0, NULL, NULL);
	printf("%d\n", clFinish(s.queue));
	return end(clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL));
}

static int one_past_the_end(struct side s) {
	return end(LAUNCH(s.queue, s.kernel, 257, 0, NULL, NULL) | clFinish(s.queue));
}

int main(int argc, char **argv) {
	if (argc < 3)
		return *argv[1] == '1' ? first_platform_for_the_cpu() : no_platform();
	struct side s = open_side(argv[2], 0);
	switch (*argv[1]) {
	case '1':
		return show(CL_SUCCESS, s.device);
	case '3':
		return argv[1][1] ? newer_calls(s) : image(s, CL_MEM_OBJECT_IMAGE1D);
	case '4':
		return slow_image(s);
	}
	return argv[1][1] ? one_past_the_end(s) : late_errors(s);
}
