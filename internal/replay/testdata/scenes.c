// scenes PLATFORM SCENE [ARGUMENT]: correct programs that use one part of OpenCL each, to be captured and replayed.
// Every kernel adds SALT to its results, so a replay with -DSALT=1 must differ. A scene exits with 3 if the device lacks what it needs.
#include "common.h"
#include <stdint.h>
#include <sys/stat.h>

enum { N = 1000, BYTES = N * sizeof(int) };

static const char *kernels =
	"#ifndef SALT\n#define SALT 0\n#endif\n"
	"typedef float real;\n"
	"typedef struct { float3 at; real mass; short tags[2]; } body;\n"
	"kernel void add(global const int *in, global int *out, int n) { out[get_global_id(0)] = in[get_global_id(0)] + n + SALT; }\n"
	"kernel void bump(global int *values) { values[get_global_id(0)] += 1 + SALT; }\n"
	"kernel void blend(global real *out, real weight, float4 shift, local int *tile, global int *unused) {\n"
	"  size_t i = get_global_id(0) + get_global_id(1) * get_global_size(0);\n"
	"  out[i] = (out[i] * weight + shift.w) * (i >= 5 && i < 8 ? 1 + SALT : 1); }\n"
	"kernel void weigh(global body *bodies) { size_t i = get_global_id(0); bodies[i].mass = 2 + (i == 3) * SALT; }\n"
	"kernel void by_group(global int *out) { out[get_global_id(0)] = get_local_size(0) % 8 ? 0 : SALT + 1; }\n"
	"kernel void fault(global int *p, long stride) { p[get_global_id(0) * stride * (long)(1 + SALT * 100000000L)] = 1; }\n"
	"kernel void stall(volatile global int *p) { while (p[0] < SALT) {} p[1] = 1; }\n";

static struct side s;
static const char *argument;
static cl_program program;
static int host[4 * N], got[4 * N];

static void need(int have) {
	if (!have)
		_exit(3);
}

static cl_ulong limit(cl_device_info name) {
	cl_ulong value = 0;
	clGetDeviceInfo(s.device, name, sizeof value, &value, NULL);
	return value;
}

static cl_program from_source(const char *text) { return clCreateProgramWithSource(s.context, 1, &text, NULL, NULL); }

static cl_program build(const char *text, const char *options) {
	cl_program p = from_source(text);
	OK(clBuildProgram(p, 0, NULL, options, NULL, NULL));
	return p;
}

static int *count_from(int *p, int first, int n) {
	for (int i = 0; i < n; i++)
		p[i] = first + i;
	return p;
}

static cl_mem buffer(cl_mem_flags flags, size_t size, void *data) {
	cl_mem m = clCreateBuffer(s.context, flags, size, data, NULL);
	MUST(m);
	return m;
}

static cl_mem counting(int first) { return buffer(CL_MEM_COPY_HOST_PTR, BYTES, count_from(host, first, N)); }

static cl_kernel on(const char *name, cl_mem m) {
	cl_kernel k = clCreateKernel(program, name, NULL);
	OK(clSetKernelArg(k, 0, sizeof m, &m));
	return k;
}

static cl_kernel add(cl_mem in, cl_mem out, int n) {
	cl_kernel k = on("add", in);
	OK(clSetKernelArg(k, 1, sizeof out, &out) | clSetKernelArg(k, 2, sizeof n, &n));
	return k;
}

static void run(cl_kernel k, size_t n) { OK(LAUNCH(s.queue, k, n, 0, NULL, NULL)); } // a launch

static int *fetch(cl_mem m, size_t size) {
	OK(clEnqueueReadBuffer(s.queue, m, CL_TRUE, 0, size, got, 0, NULL, NULL)); // a read
	return got;
}

#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define ALONE 0, NULL, NULL

static void plain(void) {
	cl_mem a = counting(0), b = buffer(0, BYTES, NULL);
	for (int i = 1; i <= 3; i++) {
		run(add(a, b, i), N);
		OK(clEnqueueCopyBuffer(s.queue, b, a, 0, 0, BYTES, ALONE));
	}
	MUST(fetch(a, BYTES)[5] == 11);
}

static void floats(void) {
	float values[64 * 16];
	for (int i = 0; i < 64 * 16; i++)
		values[i] = i;
	cl_mem m = buffer(CL_MEM_COPY_HOST_PTR, sizeof values, values);
	cl_kernel k = on("blend", m);
	OK(clSetKernelArg(k, 1, 4, &(float){0.1f}) | clSetKernelArg(k, 2, 16, (float[]){0, -0.0f, 0, 1}) | clSetKernelArg(k, 3, 64, NULL) | clSetKernelArg(k, 4, sizeof m, NULL));
	for (int i = 0; i < 2; i++)
		OK(clEnqueueNDRangeKernel(s.queue, k, 2, NULL, SIZES(64, 16), SIZES(8, 4), ALONE)); // the blend
	fetch(m, sizeof values);
}

static void structs(void) {
	cl_mem m = counting(0);
	run(on("weigh", m), BYTES / 32);
	fetch(m, BYTES);
}

static void rectangles(void) {
	cl_mem a = counting(0), b = counting(5000);
	count_from(host, 9000, 4 * N);
	OK(clEnqueueWriteBufferRect(s.queue, a, CL_FALSE, SIZES(8, 1, 1), SIZES(4, 2, 1), SIZES(12, 3, 2), 40, 400, 100, 1000, host, ALONE));
	OK(clEnqueueFillBuffer(s.queue, a, (short[]){1, 2, 3, 4}, 8, 16, 80, ALONE));
	run(on("bump", a), N);
	OK(clEnqueueCopyBufferRect(s.queue, a, b, SIZES(4, 1, 1), SIZES(0, 2, 0), SIZES(20, 5, 2), 40, 400, 80, 800, ALONE));
	OK(clEnqueueCopyBuffer(s.queue, b, b, 0, 2000, 1000, ALONE));
	OK(clEnqueueReadBufferRect(s.queue, b, CL_TRUE, SIZES(4, 2, 0), SIZES(8, 1, 0), SIZES(16, 4, 3), 80, 800, 64, 640, got, ALONE));
	fetch(b, BYTES);
}

static void parts(void) {
	size_t step = limit(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
	cl_mem whole = buffer(CL_MEM_COPY_HOST_PTR, 4 * BYTES, count_from(host, 0, 4 * N)), part[2];
	for (int i = 0; i < 2; i++)
		MUST(part[i] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){(1 + 2 * i) * step, 64}, NULL));
	OK(clEnqueueWriteBuffer(s.queue, part[0], CL_TRUE, 8, 4, &(int){-7}, ALONE));
	run(add(part[0], part[1], 100), 16);
	run(add(part[0], part[0], 1), 16);
	run(add(part[1], whole, 1), 16);
	MUST(fetch(part[1], 64)[2] == 93);
	fetch(whole, 4 * BYTES);
}

static cl_mem image(cl_channel_type type, cl_mem_flags flags, cl_image_desc description, void *data) {
	cl_mem m = clCreateImage(s.context, flags, &(cl_image_format){CL_RGBA, type}, &description, data, NULL);
	MUST(m);
	return m;
}

static void images(void) {
	need(limit(CL_DEVICE_IMAGE_SUPPORT));
	program = build("#ifndef SALT\n#define SALT 0\n#endif\n"
		"kernel void shift(read_only image2d_t in, write_only image2d_t out, sampler_t how) {\n"
		"  int2 at = (int2)(get_global_id(0), get_global_id(1)); write_imagef(out, at, read_imagef(in, how, at + 3) + SALT); }\n"
		"kernel void gather(read_only image3d_t a, read_only image1d_array_t b, read_only image1d_buffer_t c, global uint4 *out) {\n"
		"  int i = get_global_id(0);\n"
		"  out[i] = read_imageui(a, (int4)(i, 1, 2, 0)) + read_imageui(b, (int2)(i, 2)) + read_imageui(c, i) + SALT; }\n", NULL);
	count_from(host, 77, 4 * N);
	cl_mem in = image(CL_UNORM_INT8, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 16, 8, .image_row_pitch = 80}, host);
	cl_mem out = image(CL_FLOAT, CL_MEM_WRITE_ONLY, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 16, 8}, NULL);
	OK(clEnqueueFillImage(s.queue, in, (float[]){0.2f, 0.4f, 0.6f, 1}, SIZES(4, 4, 0), SIZES(3, 2, 1), ALONE));
	OK(clEnqueueWriteImage(s.queue, in, CL_FALSE, SIZES(9, 3, 0), SIZES(2, 3, 1), 64, 0, host + 50, ALONE));
	cl_sampler how = clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
	cl_kernel k = on("shift", in);
	OK(clSetKernelArg(k, 1, sizeof out, &out) | clSetKernelArg(k, 2, sizeof how, &how));
	OK(clEnqueueNDRangeKernel(s.queue, k, 2, NULL, SIZES(16, 8), NULL, ALONE));
	OK(clEnqueueReadImage(s.queue, out, CL_TRUE, SIZES(1, 1, 0), SIZES(9, 5, 1), 256, 0, got, ALONE));
	size_t pitch;
	void *mapped = clEnqueueMapImage(s.queue, out, CL_TRUE, CL_MAP_READ, SIZES(2, 0, 0), SIZES(4, 8, 1), &pitch, NULL, ALONE, NULL);
	OK(clEnqueueUnmapMemObject(s.queue, out, mapped, ALONE));

	cl_mem row = buffer(CL_MEM_COPY_HOST_PTR, 64, host), sums = buffer(0, 8 * 16, NULL);
	cl_mem volume = image(CL_UNSIGNED_INT8, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, (cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 8, 4, 3}, host);
	cl_mem layers = image(CL_UNSIGNED_INT8, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 8, .image_array_size = 3}, host + 9);
	cl_mem view = image(CL_UNSIGNED_INT8, CL_MEM_READ_ONLY, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 16, .buffer = row}, NULL);
	OK(clEnqueueCopyBufferToImage(s.queue, row, volume, 8, SIZES(2, 1, 1), SIZES(3, 1, 2), ALONE));
	OK(clEnqueueCopyImageToBuffer(s.queue, volume, row, SIZES(0, 2, 0), SIZES(2, 2, 1), 4, ALONE));
	k = on("gather", volume);
	OK(clSetKernelArg(k, 1, sizeof layers, &layers) | clSetKernelArg(k, 2, sizeof view, &view) | clSetKernelArg(k, 3, sizeof sums, &sums));
	run(k, 8);
	fetch(sums, 8 * 16);
}

static void maps(void) {
	cl_mem m = buffer(CL_MEM_ALLOC_HOST_PTR, BYTES, NULL);
	int *p = clEnqueueMapBuffer(s.queue, m, CL_FALSE, CL_MAP_WRITE_INVALIDATE_REGION, 0, BYTES, ALONE, NULL);
	OK(clFinish(s.queue));
	OK(clEnqueueUnmapMemObject(s.queue, m, count_from(p, 3, N), ALONE));
	run(on("bump", m), N);
	p = clEnqueueMapBuffer(s.queue, m, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, ALONE, NULL); // never waited for
	OK(clEnqueueUnmapMemObject(s.queue, m, p, ALONE));
	p = clEnqueueMapBuffer(s.queue, m, CL_TRUE, CL_MAP_WRITE, 40, 40, ALONE, NULL);
	p[1] = -1;
	OK(clEnqueueUnmapMemObject(s.queue, m, p, ALONE));
	run(on("bump", m), N);
	p = clEnqueueMapBuffer(s.queue, m, CL_TRUE, CL_MAP_READ, 0, BYTES, ALONE, NULL);
	MUST(p[11] == 0 && p[12] == 17);
	OK(clEnqueueUnmapMemObject(s.queue, m, p, ALONE));
}

// On a device that shares the host's memory, many programs change a buffer's host memory without mapping it.
static void host_pointers(void) {
	int *own = count_from(aligned_alloc(4096, 4096), 0, N);
	cl_mem m = buffer(CL_MEM_USE_HOST_PTR, BYTES, own);
	cl_kernel k = on("bump", m);
	for (int i = 0; i < 3; i++) {
		run(k, N);
		run(k, N);
		OK(clFinish(s.queue));
		if (limit(CL_DEVICE_HOST_UNIFIED_MEMORY))
			own[0] = 0, own[500] = -i;
	}
	run(k, N);
	fetch(m, BYTES);
}

static void coarse_shared(void) {
	need(limit(CL_DEVICE_SVM_CAPABILITIES));
	int *a = clSVMAlloc(s.context, CL_MEM_READ_WRITE, BYTES, 0), *b = clSVMAlloc(s.context, CL_MEM_READ_WRITE, BYTES, 0);
	OK(clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_WRITE, a, BYTES, ALONE));
	OK(clEnqueueSVMUnmap(s.queue, count_from(a, 1, N), ALONE));
	OK(clEnqueueSVMMemFill(s.queue, b, &(int){9}, sizeof(int), BYTES, ALONE));
	OK(clEnqueueSVMMemcpy(s.queue, CL_FALSE, a + 10, count_from(host, -50, 5), 20, ALONE));
	cl_kernel k = clCreateKernel(program, "add", NULL);
	OK(clSetKernelArgSVMPointer(k, 0, a + 3) | clSetKernelArgSVMPointer(k, 1, b + 1) | clSetKernelArg(k, 2, sizeof(int), &(int){100}));
	run(k, 500);
	OK(clEnqueueSVMMemcpy(s.queue, CL_FALSE, a + 900, b, 40, ALONE));
	OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, got, a, BYTES, ALONE));
	MUST(got[901] == 104);
	OK(clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_READ, b, BYTES, ALONE) | clEnqueueSVMUnmap(s.queue, b, ALONE) | clFinish(s.queue));
	clSVMFree(s.context, a);
}

static void fine_shared(void) {
	need(limit(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
	int *p = count_from(clSVMAlloc(s.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0), 0, N);
	cl_kernel k = clCreateKernel(program, "bump", NULL);
	OK(clSetKernelArgSVMPointer(k, 0, p));
	for (int i = 0; i < 3; i++) {
		run(k, N);
		OK(clFinish(s.queue));
		p[7] = 7;
	}
	cl_event gate = clCreateUserEvent(s.context, NULL);
	OK(LAUNCH(s.queue, k, N, 1, &gate, NULL));
	p[8] = -5;
	OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(s.queue));
	MUST(p[8] == -4);
}

static cl_command_queue new_queue(cl_command_queue_properties properties) {
	cl_command_queue queue = clCreateCommandQueue(s.context, s.device, properties, NULL);
	need(queue != NULL);
	return queue;
}

// The commands run in another order than they are enqueued in, and a write's data is ready only when its gate opens.
static void gates(void) {
	cl_command_queue other = new_queue(0);
	cl_mem a = counting(0), b = counting(0), c = counting(0);
	cl_event gate = clCreateUserEvent(s.context, NULL), read;
	int *late = calloc(N, sizeof(int));
	OK(clEnqueueWriteBuffer(s.queue, a, CL_FALSE, 0, BYTES, late, 1, &gate, NULL));
	run(add(a, b, 1), N);
	run(add(c, a, 2), N);
	OK(clEnqueueReadBuffer(s.queue, b, CL_FALSE, 0, BYTES, host + N, 0, NULL, &read));
	OK(clEnqueueWriteBuffer(other, counting(0), CL_TRUE, 0, BYTES, host, ALONE));
	count_from(late, 400, N);
	OK(clSetUserEventStatus(gate, CL_COMPLETE) | clWaitForEvents(1, &read));
	MUST(host[N] == 401);
	OK(clFinish(s.queue));
	fetch(a, BYTES);
}

static void out_of_order(void) {
	cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	cl_mem a = counting(0), b = counting(0), c = counting(50);
	cl_event gate = clCreateUserEvent(s.context, NULL), first;
	OK(LAUNCH(loose, add(a, b, 1), N, 1, &gate, NULL));
	OK(LAUNCH(loose, add(c, a, 10), N, 0, NULL, &first)); // it overtakes the one before
	OK(clEnqueueBarrierWithWaitList(loose, ALONE));
	OK(LAUNCH(loose, on("bump", b), N, ALONE));
	OK(clWaitForEvents(1, &first) | clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(loose));
	MUST(fetch(b, BYTES)[0] == 62);
}

// One array takes data from one buffer to another, and is then read into again, all without a wait.
static void relay(void) {
	cl_mem a = counting(10), b = counting(0), c = counting(20);
	int *between = calloc(2 * N, sizeof(int));
	cl_event gate = clCreateUserEvent(s.context, NULL);
	OK(LAUNCH(s.queue, on("bump", a), N, 1, &gate, NULL));
	OK(clEnqueueReadBuffer(s.queue, a, CL_FALSE, 0, BYTES, between + 100, ALONE));
	OK(clEnqueueWriteBuffer(s.queue, b, CL_FALSE, 0, BYTES, between, ALONE));
	OK(clEnqueueReadBuffer(s.queue, c, CL_FALSE, 0, BYTES, between, ALONE));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	MUST(fetch(b, BYTES)[100] == 11);
}

static void *work(void *first) {
	cl_command_queue queue = new_queue(0);
	int mine[N];
	cl_mem m = buffer(CL_MEM_COPY_HOST_PTR, BYTES, count_from(mine, (intptr_t)first, N));
	cl_kernel k = on("bump", m);
	for (int i = 0; i < 20; i++) {
		OK(LAUNCH(queue, k, N, ALONE));
		OK(clEnqueueReadBuffer(queue, m, i % 2, 0, BYTES, mine, ALONE) | clFinish(queue));
	}
	return NULL;
}

static void *read_slowly(void *m) { return fetch(m, BYTES); }

// The blocking read returns after a later launch has been enqueued, but runs before it.
static void threads(void) {
	pthread_t all[4];
	for (intptr_t i = 0; i < 4; i++)
		pthread_create(&all[i], NULL, work, (void *)i);
	for (int i = 0; i < 4; i++)
		pthread_join(all[i], NULL);
	cl_mem m = counting(0);
	cl_event gate = clCreateUserEvent(s.context, NULL);
	OK(LAUNCH(s.queue, on("bump", m), N, 1, &gate, NULL));
	pthread_create(&all[0], NULL, read_slowly, m);
	usleep(300000);
	run(on("bump", m), N);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	pthread_join(all[0], NULL);
	fetch(m, BYTES);
}

static volatile int called;

static void spoil(cl_event event, cl_int status, void *data) {
	memset(data, 1, BYTES);
	called = 1;
}

static void callbacks(void) {
	cl_mem m = counting(0);
	cl_event read;
	run(on("bump", m), N);
	OK(clEnqueueReadBuffer(s.queue, m, CL_FALSE, 0, BYTES, host, 0, NULL, &read));
	OK(clSetEventCallback(read, CL_COMPLETE, spoil, host) | clFlush(s.queue));
	while (!called)
		usleep(1000);
	OK(clEnqueueWriteBuffer(s.queue, m, CL_FALSE, 0, BYTES / 2, host, ALONE));
	fetch(m, BYTES);
}

// Half of what is read back was never written. The buffer takes over memory that an earlier one has dirtied.
static void padding(void) {
	cl_mem in = counting(0), out = counting(12345);
	run(on("bump", out), N);
	OK(clFinish(s.queue) | clReleaseMemObject(out));
	out = buffer(0, BYTES, NULL);
	run(add(in, out, 1), N / 2);
	fetch(out, BYTES);
}

static void write_file(const char *name, const void *data, size_t size) {
	FILE *file = fopen(name, "wb");
	MUST(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

#define WRITE(name, text) write_file(name, text, strlen(text))

static void finish_with_bump(void) {
	cl_mem m = counting(0);
	run(on("bump", m), N);
	MUST(fetch(m, BYTES)[0] == 6);
}

// The argument is an empty directory. The headers are gone as soon as the build has returned.
static void headers(void) {
	MUST(chdir(argument) == 0 && mkdir("lib", 0700) == 0);
	WRITE("lib/stride.h", "#pragma once\r\n#include \"../base.h\"\r\nint stride(void) { return BASE + 1 + SALT; }\r\n");
	WRITE("base.h", "#ifndef BASE\n#define BASE 5\n#ifndef SALT\n#define SALT 0\n#endif\n#endif");
	program = build("#include <stride.h>\n#define TEXT(x) #x\n#define PATH(x) TEXT(x)\n#include PATH(FOLDER/stride.h)\n"
		"kernel void bump(global int *values) { values[get_global_id(0)] += stride(); }\n", "-I lib -I . -DFOLDER=lib");
	MUST(unlink("lib/stride.h") == 0 && unlink("base.h") == 0);
	finish_with_bump();
}

static void linked(void) {
	cl_program header = from_source("int stride(void);\n");
	cl_program units[] = {from_source("#include \"stride.h\"\nkernel void bump(global int *values) { values[get_global_id(0)] += stride(); }\n"),
		from_source("#ifndef SALT\n#define SALT 0\n#endif\nint stride(void) { return STEP + SALT; }\n")};
	OK(clCompileProgram(units[0], 0, NULL, NULL, 1, &header, &(const char *){"stride.h"}, NULL, NULL));
	OK(clCompileProgram(units[1], 0, NULL, "-DSTEP=6", 0, NULL, NULL, NULL, NULL));
	MUST(program = clLinkProgram(s.context, 0, NULL, NULL, 2, units, NULL, NULL, NULL));
	finish_with_bump();
}

// The argument is a file that caches the binary. Even a fresh binary is loaded as one, as some libraries do.
static void cached(void) {
	static unsigned char binary[16 << 20];
	const unsigned char *start = binary;
	FILE *file = fopen(argument, "rb");
	size_t size = file ? fread(binary, 1, sizeof binary, file) : 0;
	if (size == 0 || !(program = clCreateProgramWithBinary(s.context, 1, &s.device, &size, &start, NULL, NULL))) {
		program = build("#ifndef SALT\n#define SALT 0\n#endif\nkernel void bump(global int *values) { values[get_global_id(0)] += 6 + SALT; }", NULL);
		OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) | clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
		write_file(argument, binary, size);
		MUST(program = clCreateProgramWithBinary(s.context, 1, &s.device, &size, &start, NULL, NULL));
	}
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	finish_with_bump();
}

// The argument is how many MiB are written: each once with new data, and once more with the same.
static void bulk(void) {
	enum { SIZE = 4 << 20 };
	int *data = malloc(SIZE);
	cl_mem m = buffer(0, SIZE, NULL);
	for (int i = 0; i < atoi(argument) / 4; i++)
		for (int again = 0; again < 2; again++)
			OK(clEnqueueWriteBuffer(s.queue, m, CL_TRUE, 0, SIZE, count_from(data, i * (SIZE / 4), SIZE / 4), ALONE)); // the bulk
	run(on("bump", m), N);
	fetch(m, BYTES);
}

// The local size is as large as the device allows. The result depends on whether it is a multiple of 8.
static void groups(void) {
	size_t most = argument ? atoi(argument) : limit(CL_DEVICE_MAX_WORK_GROUP_SIZE);
	cl_mem m = buffer(0, most * sizeof(int), NULL);
	OK(clEnqueueNDRangeKernel(s.queue, on("by_group", m), 1, NULL, &most, &most, ALONE));
	fetch(m, 16);
}

static void fragile(void) {
	cl_mem m = counting(0);
	cl_kernel k = on("fault", m);
	OK(clSetKernelArg(k, 1, 8, &(cl_long){argument ? atol(argument) : 1}));
	run(k, 64); // the fragile one
	fetch(m, BYTES);
}

static void stalling(void) {
	cl_mem m = counting(0);
	run(on("stall", m), 1);
	fetch(m, BYTES);
}

static void dying(void) {
	plain();
	*(volatile int *)0 = 1;
}

static void racing(void) {
	program = build("kernel void draw(global int *out, volatile global int *next) {\n"
		"  int x = 0; for (int i = 0; i < 2000; i++) x += atomic_inc(next); out[get_global_id(0)] = x; }", NULL);
	cl_mem out = buffer(0, 4 * BYTES, NULL), next = counting(0);
	cl_kernel k = on("draw", out);
	OK(clSetKernelArg(k, 1, sizeof next, &next) | clEnqueueNDRangeKernel(s.queue, k, 1, NULL, SIZES(4 * N), SIZES(1), ALONE));
	fetch(out, 4 * BYTES);
}

static void nothing(void *arguments) {}

static void native(void) {
	need(limit(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL);
	plain();
	OK(clEnqueueNativeKernel(s.queue, nothing, NULL, 0, 0, NULL, NULL, ALONE)); // the native kernel
}

static void linked_list(void) {
	need(limit(CL_DEVICE_SVM_CAPABILITIES));
	program = build("struct node { global struct node *next; int value; };\nkernel void follow(global struct node *first) { first->next->value = 5; }", NULL);
	void **nodes = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 32, 0), *content[4] = {nodes + 2};
	OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, nodes, content, sizeof content, ALONE)); // the pointer
	cl_kernel k = clCreateKernel(program, "follow", NULL);
	OK(clSetKernelArgSVMPointer(k, 0, nodes));
	run(k, 1);
}

#define SCENE(name) {#name, name}

int main(int argc, char **argv) {
	const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {SCENE(plain), SCENE(floats), SCENE(structs), SCENE(rectangles), SCENE(parts), SCENE(images), SCENE(maps), SCENE(host_pointers),
		SCENE(coarse_shared), SCENE(fine_shared), SCENE(gates), SCENE(out_of_order), SCENE(relay), SCENE(threads), SCENE(callbacks), SCENE(padding),
		SCENE(headers), SCENE(linked), SCENE(cached), SCENE(bulk), SCENE(groups), SCENE(fragile), SCENE(stalling), SCENE(dying), SCENE(racing),
		SCENE(native), SCENE(linked_list)};
	s.platform = platform_named(argv[1]), argument = argv[3];
	OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, NULL));
	MUST(s.context = clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL));
	s.queue = new_queue(0), program = build(kernels, NULL);
	for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
		if (strcmp(scenes[i].name, argv[2]) == 0) {
			scenes[i].play();
			OK(clFinish(s.queue));
			return 0;
		}
	return 2;
}
