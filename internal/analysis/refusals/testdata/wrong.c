// wrong PLATFORM GROUPS makes the mistakes of each group that is named in GROUPS, and exits with 0.
// A line that makes one ends with the rule's name, and with what the finding must say: "// RULE: FACT; FACT".
#include "common.h"

static const char *kernels =
	"typedef float real;\n"
	"typedef struct { float3 at; int id; } body;\n"
	"kernel void scale(global int *values, int factor, int bias) { values[0] = values[0] * factor + bias; }\n"
	"kernel __attribute__((reqd_work_group_size(8, 4, 1))) void tiled(global int *values) { values[0] = 1; }\n"
	"kernel void move(global int *values, real step, body one) { values[0] = step + one.id; }\n"
	"kernel void share(global int *values, local int *left, local int *right) { values[0] = left[0] + right[0]; }\n"
	"kernel void paint(write_only image2d_t canvas) { write_imagef(canvas, (int2)(0), (float4)(0)); }\n"
	"void helper(global int *values) { values[0] = 2; }\n";

static struct side s, other;
static cl_program program;
static cl_int error;
static char host[8192];
static const size_t zero[3];

#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define NONE 0, NULL, NULL

static cl_ulong limit(cl_device_info name) {
	cl_ulong value = 0;
	OK(clGetDeviceInfo(s.device, name, sizeof value, &value, NULL));
	return value;
}

static cl_program from_source(const char *text) { return clCreateProgramWithSource(s.context, 1, &text, NULL, NULL); }

static cl_kernel kernel_on_buffer(const char *name) {
	cl_kernel kernel = clCreateKernel(program, name, NULL);
	OK(clSetKernelArg(kernel, 0, sizeof s.buffer, &s.buffer));
	return kernel;
}

static cl_mem image(cl_mem_flags flags, cl_channel_type type) {
	cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 20, 10};
	return clCreateImage(s.context, flags, &(cl_image_format){CL_RGBA, type}, &desc, NULL, NULL);
}

static void launches(void) {
	size_t most = limit(CL_DEVICE_MAX_WORK_GROUP_SIZE);
	cl_kernel tiled = kernel_on_buffer("tiled");
	clEnqueueNDRangeKernel(s.queue, s.kernel, 1, NULL, SIZES(250), SIZES(48), NONE); // group-uneven: "fill"; 250; 48; 25 or 50; 288
	clEnqueueNDRangeKernel(s.queue, s.kernel, 2, NULL, SIZES(16, 30), SIZES(4, 4), NONE); // group-uneven: 30; dimension 1; 4 x 3; 16 x 32
	clEnqueueNDRangeKernel(s.queue, s.kernel, 2, NULL, SIZES(most, 2), SIZES(most, 2), NONE); // group-too-big: x 2 =; CL_DEVICE_MAX_WORK_GROUP_SIZE
	clEnqueueNDRangeKernel(s.queue, s.kernel, 4, NULL, SIZES(1, 1, 1, 1), NULL, NONE); // work-dimensions: is 4; 1 to 3
	clEnqueueNDRangeKernel(s.queue, s.kernel, 0, NULL, SIZES(1), NULL, NONE); // work-dimensions: is 0
	clEnqueueNDRangeKernel(s.queue, tiled, 2, NULL, SIZES(16, 16), SIZES(4, 4), NONE); // group-required: "tiled"; 4 x 4; (8, 4, 1); 8 x 4
	clEnqueueTask(s.queue, tiled, NONE); // group-required: (8, 4, 1)
	clEnqueueNDRangeKernel(other.queue, s.kernel, 1, NULL, SIZES(1), NULL, NONE); // context-mismatch: command_queue; kernel; clCreateContext at
	clEnqueueNDRangeKernel(s.queue, s.kernel, 1, NULL, SIZES(1), NULL, 1, &other.event, NULL); // context-mismatch: event_wait_list[0]; clWaitForEvents
	clEnqueueTask(s.queue, kernel_on_buffer("scale"), NONE); // args-unset: "scale"; (int factor); (int bias); 1 and 2
}

static void local_memory(void) {
	size_t over_half = limit(CL_DEVICE_LOCAL_MEM_SIZE) / 2 + 512;
	cl_kernel share = kernel_on_buffer("share");
	OK(clSetKernelArg(share, 1, over_half, NULL) | clSetKernelArg(share, 2, over_half, NULL));
	clEnqueueNDRangeKernel(s.queue, share, 1, NULL, SIZES(1), SIZES(1), NONE); // local-memory: "share"; (left); (right); CL_DEVICE_LOCAL_MEM_SIZE
}

static void arguments(void) {
	cl_kernel share = kernel_on_buffer("share"), paint = clCreateKernel(program, "paint", NULL);
	cl_mem readable = image(CL_MEM_READ_ONLY, CL_UNORM_INT8);
	clSetKernelArg(s.kernel, 2, 4, host); // arg-index: is 2; 2 arguments (p and v); 0 to 1
	clSetKernelArg(s.kernel, 1, sizeof(double), host); // arg-size: is 8; (int v); 4 bytes; cl_int
	clSetKernelArg(s.kernel, 0, 1024, &s.buffer); // arg-size: is 1024; sizeof(cl_mem)
	clSetKernelArg(s.kernel, 1, 4, NULL); // arg-null: (int v)
	clSetKernelArg(share, 1, 64, host); // arg-local: (local int* left); not NULL
	clSetKernelArg(share, 2, 0, NULL); // arg-local: right; is 0
	clSetKernelArg(paint, 0, sizeof readable, &readable); // arg-image-access: canvas; write_only; CL_MEM_READ_ONLY
	clSetKernelArg(s.kernel, 0, sizeof other.buffer, &other.buffer); // arg-context: (global int* p); clCreateBuffer at
	OK(clSetKernelArg(s.kernel, 0, sizeof s.buffer, &s.buffer));
}

static void defined_types(void) {
	cl_kernel move = kernel_on_buffer("move");
	clSetKernelArg(move, 1, sizeof(double), host); // arg-size: is 8; step; 4 bytes
	clSetKernelArg(move, 2, 16, host); // arg-size: is 16; 32 bytes; "id" at byte 16
}

static void buffers(void) {
	cl_mem hidden = clCreateBuffer(s.context, CL_MEM_HOST_NO_ACCESS | CL_MEM_READ_ONLY, 1024, NULL, NULL);
	cl_mem part = clCreateSubBuffer(s.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(0, 512), NULL);
	clCreateBuffer(s.context, 0, 0, NULL, &error); // size-zero: 0 bytes
	clCreateBuffer(s.context, 0, (size_t)-4000, NULL, &error); // allocation-size: -4000 as a signed number
	clCreateBuffer(s.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 64, NULL, &error); // memory-flags: exclude each other; CL_MEM_READ_WRITE
	clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, 64, NULL, &error); // host-ptr-missing: CL_MEM_COPY_HOST_PTR; NULL
	clCreateBuffer(s.context, CL_MEM_READ_ONLY, 64, host, &error); // host-ptr-without-flag: CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR
	clCreateSubBuffer(s.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(4, 64), &error); // sub-buffer-alignment: origin is 4; at 0 or
	clCreateSubBuffer(s.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(512, 600), &error); // sub-buffer-range: 1112; 1024; at most 512
	clCreateSubBuffer(part, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(0, 64), &error); // sub-buffer-nested: its parent
	clCreateSubBuffer(hidden, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, SIZES(0, 64), &error); // inherited-flags: CL_MEM_READ_WRITE; CL_MEM_READ_ONLY
	clEnqueueReadBuffer(s.queue, hidden, CL_TRUE, 0, 64, host, NONE); // host-access: CL_MEM_HOST_NO_ACCESS; read
}

static void transfers(void) {
	clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, 4096, host, NONE); // buffer-range: 4096; 1024 elements of 4 bytes; clCreateBuffer at
	clEnqueueWriteBuffer(s.queue, s.buffer, CL_TRUE, 1000, 100, host, NONE); // buffer-range: 1100; at most 24
	clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, 64, NULL, NONE); // null-pointer: ptr is NULL
	clEnqueueReadBuffer(s.queue, other.buffer, CL_TRUE, 0, 64, host, NONE); // context-mismatch: buffer
	clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, 64, host, 1, NULL, NULL); // wait-list-count: is 1; NULL
	clEnqueueCopyBuffer(s.queue, s.buffer, s.buffer, 0, 100, 400, NONE); // copy-overlap: 0 to 400; 100 to 500
	clEnqueueFillBuffer(s.queue, s.buffer, host, 12, 0, 120, NONE); // fill-pattern: is 12
	clEnqueueFillBuffer(s.queue, s.buffer, host, 8, 0, 100, NONE); // fill-alignment: 100; 96 or 104
	clEnqueueReadBufferRect(s.queue, s.buffer, CL_TRUE, zero, zero, SIZES(64, 64, 1), 0, 0, 0, 0, host, NONE); // rect-range: 4096; 1024; at most 16
	clEnqueueReadBufferRect(s.queue, s.buffer, CL_TRUE, zero, zero, SIZES(64, 4, 1), 16, 0, 0, 0, host, NONE); // rect-pitch: buffer_row_pitch is 16; 64
	clEnqueueReadBufferRect(s.queue, s.buffer, CL_TRUE, zero, zero, SIZES(64, 4, 0), 0, 0, 0, 0, host, NONE); // empty-transfer: region[2] is 0
	clEnqueueMapBuffer(s.queue, s.buffer, CL_TRUE, CL_MAP_READ, 512, 1024, NONE, &error); // buffer-range: 1536; at most 512
	clEnqueueUnmapMemObject(s.queue, s.buffer, host, NONE); // not-mapped: not mapped at all
}

static void images(void) {
	cl_image_format rgba = {CL_RGBA, CL_UNORM_INT8};
	cl_image_desc small = {CL_MEM_OBJECT_IMAGE2D, 20, 10}, wide = {CL_MEM_OBJECT_IMAGE2D, limit(CL_DEVICE_IMAGE2D_MAX_WIDTH) + 1, 1};
	cl_image_desc flat = {CL_MEM_OBJECT_IMAGE2D, 20}, narrow = {CL_MEM_OBJECT_IMAGE2D, 20, 10, .image_row_pitch = 20};
	cl_mem bytes = image(0, CL_UNORM_INT8), floats = image(0, CL_FLOAT);
	clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &rgba, &narrow, host, &error); // image-pitch: 20 bytes; 80
	clCreateImage(s.context, 0, &(cl_image_format){CL_RGB, CL_FLOAT}, &small, NULL, &error); // image-format: CL_RGB; {CL_RGBA, CL_FLOAT}
	clCreateImage(s.context, 0, &(cl_image_format){CL_RGB, CL_UNORM_INT_101010}, &small, NULL, &error); // image-format-unsupported: CL_UNORM_INT_101010; use {
	clCreateImage(s.context, 0, &rgba, &wide, NULL, &error); // image-size: CL_DEVICE_IMAGE2D_MAX_WIDTH
	clCreateImage(s.context, 0, &rgba, &flat, NULL, &error); // image-size: height
	clEnqueueReadImage(s.queue, bytes, CL_TRUE, zero, SIZES(80, 10, 1), 0, 0, host, NONE); // image-region: 80; at most 20; pixels
	clEnqueueReadImage(s.queue, bytes, CL_TRUE, zero, SIZES(20, 10, 0), 0, 0, host, NONE); // empty-transfer: region[2]
	clEnqueueCopyImage(s.queue, bytes, floats, zero, zero, SIZES(20, 10, 1), NONE); // image-format-mismatch: CL_UNORM_INT8; CL_FLOAT
	clEnqueueCopyImageToBuffer(s.queue, floats, s.buffer, zero, SIZES(20, 10, 1), 0, NONE); // image-copy-range: 3200; 1024
	clEnqueueReadBuffer(s.queue, bytes, CL_TRUE, 0, 64, host, NONE); // wrong-memory-type: is an image
	clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, &error); // sampler-mode: CL_ADDRESS_REPEAT
}

static void programs(void) {
	cl_program unbuilt = from_source("kernel void k(void) {}"), clashing = from_source("kernel void mix(global int *p) { p[0] = 1; }");
	clCreateKernel(program, "Scale", &error); // kernel-name: "Scale"; "tiled"; such as "scale"
	clCreateKernel(program, "helper", &error); // kernel-name: kernel void helper
	clCreateKernel(unbuilt, "k", &error); // program-not-built: clBuildProgram
	if (clBuildProgram(clashing, NONE, NULL, NULL) == CL_SUCCESS)
		clCreateKernel(clashing, "mix", &error); // kernel-name: built-in; mix_kernel
	clBuildProgram(s.program, NONE, NULL, NULL); // kernels-attached: "fill"
	clCreateProgramWithBinary(s.context, 1, &s.device, SIZES(100), &(const unsigned char *){(void *)host}, NULL, &error); // binary-rejected: 100 bytes
}

static void options(void) {
	cl_program plain = from_source("kernel void k(void) {}");
	clBuildProgram(plain, 0, NULL, "-cl-fast-relaxed-maths", NULL, NULL); // option-rejected: write -cl-fast-relaxed-math for
	clBuildProgram(plain, 0, NULL, "-I My Kernels", NULL, NULL); // option-stray-word: "Kernels"; space
}

static void events(void) {
	cl_event gate = clCreateUserEvent(s.context, NULL), held;
	cl_command_queue timed = clCreateCommandQueue(s.context, s.device, CL_QUEUE_PROFILING_ENABLE, NULL);
	OK(LAUNCH(timed, s.kernel, 1, 1, &gate, &held));
	clGetEventProfilingInfo(s.event, CL_PROFILING_COMMAND_END, 8, host, NULL); // profile-off: CL_QUEUE_PROFILING_ENABLE; clCreateCommandQueue at
	clGetEventProfilingInfo(held, CL_PROFILING_COMMAND_END, 8, host, NULL); // profile-early: "fill"; wait
	clSetUserEventStatus(gate, CL_RUNNING); // user-event-status: is 1
	OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(timed));
	clGetEventProfilingInfo(gate, CL_PROFILING_COMMAND_END, 8, host, NULL); // profile-user-event: user event
	clSetUserEventStatus(gate, CL_COMPLETE); // user-event-set-twice: only once
	clSetUserEventStatus(s.event, CL_COMPLETE); // not-user-event: clCreateUserEvent
	clWaitForEvents(0, &s.event); // empty-list: num_events is 0
	clWaitForEvents(2, (cl_event[]){s.event, other.event}); // context-mismatch: event_list[1]
}

static void queries(void) {
	clGetDeviceInfo(s.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(int), host, NULL); // query-size: is 4; size_t; 8 bytes
	clGetDeviceInfo(s.device, CL_DEVICE_EXTENSIONS, 16, host, NULL); // query-size: is 16; CL_DEVICE_EXTENSIONS
	clGetKernelInfo(s.kernel, CL_KERNEL_WORK_GROUP_SIZE, 8, host, NULL); // query-wrong-function: clGetKernelWorkGroupInfo
	clCreateCommandQueueWithProperties(s.context, s.device, (cl_queue_properties[]){CL_QUEUE_PROFILING_ENABLE, 0, 0}, &error); // property-name: {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}
}

static void shared_memory(void) {
	void *shared = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 256, 0);
	clSVMAlloc(s.context, CL_MEM_READ_WRITE, 256, 24); // svm-alignment: returns NULL; 24
	clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, 1024, shared, &error); // svm-range: 1024; 256
	clEnqueueSVMMemcpy(s.queue, CL_TRUE, shared, (char *)shared + 8, 64, NONE); // copy-overlap: 64 bytes
}

int main(int argc, char **argv) {
#define GROUP(name) {#name, name}
	static const struct { const char *name; void (*run)(void); } groups[] = {
		GROUP(launches), GROUP(local_memory), GROUP(arguments), GROUP(defined_types), GROUP(buffers), GROUP(transfers), GROUP(images),
		GROUP(options), GROUP(programs), GROUP(events), GROUP(queries), GROUP(shared_memory),
	};
	MUST(argc == 3);
	s = open_side(argv[1], 0);
	other = open_side(argv[1], 0);
	program = from_source(kernels);
	OK(clBuildProgram(program, NONE, NULL, NULL));
	for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
		if (strstr(argv[2], groups[i].name))
			groups[i].run();
	clFinish(s.queue);
	_exit(0);
}
