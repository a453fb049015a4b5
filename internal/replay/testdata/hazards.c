// hazards PLATFORM CASE [fixed]: mistakes that return CL_SUCCESS, each with its correction.
// A line that should get a finding ends with the name of its case.
#include "common.h"

enum { N = 1024, BYTES = N * sizeof(int) };

static const char *kernels =
	"typedef struct { float3 at; int id; } body;\n"
	"kernel void put(global int *out, int shift) {\n"
	"  out[(int)get_global_id(0) + shift] = 0; }\n"
	"kernel void take(global int *out, global int *in, int shift) {\n"
	"  out[get_global_id(0)] = in[(int)get_global_id(0) + shift] + 1; }\n"
	"kernel void peek(global int *out, global int *in, int shift) { out[get_global_id(0)] = in[get_global_id(0) + shift] == -7; }\n"
	"kernel void count(global int *totals) { atomic_inc(totals + get_global_id(0) % 16); }\n"
	"kernel void gather(global int *out, global int *indexes) { out[get_global_id(0)] = out[indexes[get_global_id(0)] * 64L + N]; }\n"
	"kernel void ids(global int *out, global body *bodies) { out[get_global_id(0)] = bodies[get_global_id(0)].id; }\n"
	"kernel void place(global body *bodies) { bodies[get_global_id(0)].at = 1; bodies[get_global_id(0)].id = 2; }\n"
	"kernel void move(global body *to, global body *from) { to[get_global_id(0)] = from[get_global_id(0)]; }\n";

static struct side s;
static cl_program program;
static cl_command_queue other;
static int fixed, host[4 * N];

static cl_mem unwritten(size_t size) { return clCreateBuffer(s.context, 0, size, NULL, NULL); }

static cl_mem written(size_t size) {
	for (int i = 0; i < 4 * N; i++)
		host[i] = i + 1;
	return clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, size, host, NULL);
}

// kernel sets the buffers that are not NULL, and then the number, if there is a parameter for it.
static cl_kernel kernel(const char *name, cl_mem a, cl_mem b, int number) {
	cl_kernel k = clCreateKernel(program, name, NULL);
	cl_uint count, next = 1;
	OK(clGetKernelInfo(k, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL) | clSetKernelArg(k, 0, sizeof a, &a));
	if (b)
		OK(clSetKernelArg(k, next++, sizeof b, &b));
	if (next < count)
		OK(clSetKernelArg(k, next, sizeof number, &number));
	return k;
}

#define RUN(queue, n, ...) OK(LAUNCH(queue, kernel(__VA_ARGS__), n, 0, NULL, NULL))

static void fetch(cl_mem m, size_t size) { OK(clEnqueueReadBuffer(s.queue, m, CL_TRUE, 0, size, host, 0, NULL, NULL)); }

static void order(void) {
	if (fixed)
		OK(clFinish(other));
}

static void write_after(void) { RUN(s.queue, N, "put", unwritten(BYTES), NULL, fixed ? 0 : 3); } // write_after
static void write_before(void) { RUN(s.queue, N, "put", unwritten(BYTES), NULL, fixed ? 0 : -2); } // write_before
static void read_before(void) { RUN(s.queue, N, "take", unwritten(BYTES), written(BYTES), fixed ? 0 : -5); } // read_before
static void idle_read(void) { RUN(s.queue, N, "peek", unwritten(BYTES), written(BYTES), fixed ? 0 : 64); } // idle_read
static void layout(void) { RUN(s.queue, 33, "ids", unwritten(BYTES), written(33 * (fixed ? 32 : 16)), 0); } // layout

static void sub_buffer(void) {
	cl_mem part = clCreateSubBuffer(written(4 * BYTES), 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){BYTES, BYTES}, NULL);
	RUN(s.queue, N + !fixed, "put", part, NULL, 0); // sub_buffer
}

static void histogram(void) {
	cl_mem totals = fixed ? written(64) : unwritten(64);
	RUN(s.queue, 16, "count", totals, NULL, 0); // histogram
	fetch(totals, 64);
}

// The result goes through a second launch and a copy. Its half that comes from written bytes is fine to read.
static void half_written(void) {
	cl_mem in = unwritten(BYTES), between = unwritten(BYTES), out = unwritten(BYTES), copy = unwritten(BYTES);
	RUN(s.queue, N / 2, "put", in, NULL, 0);
	RUN(s.queue, N, "take", between, in, 0); // half_written
	RUN(s.queue, N, "take", out, between, 0);
	OK(clEnqueueCopyBuffer(s.queue, out, copy, 0, 0, BYTES, 0, NULL, NULL));
	fetch(copy, fixed ? BYTES / 2 : BYTES);
}

static void wild_index(void) {
	cl_mem indexes = unwritten(BYTES);
	if (fixed)
		RUN(s.queue, N, "put", indexes, NULL, 0);
	RUN(s.queue, N, "gather", written(2 * BYTES), indexes, 0); // wild_index
}

static void struct_padding(void) {
	cl_mem from = unwritten(BYTES), to = unwritten(BYTES);
	if (fixed)
		RUN(s.queue, BYTES / 32, "place", from, NULL, 0);
	RUN(s.queue, BYTES / 32, "move", to, from, 0); // struct_padding
	fetch(to, BYTES);
}

static void two_writers(void) {
	cl_mem m = written(BYTES);
	RUN(other, N / 2, "put", m, NULL, 0);
	RUN(s.queue, N / 2, "put", m, NULL, fixed ? N / 2 : N / 2 - 1); // two_writers
}

// Corrected, both only read the buffer, though neither has it as const.
static void late_writer(void) {
	cl_mem m = written(BYTES);
	RUN(other, N, "take", unwritten(BYTES), m, 0);
	RUN(s.queue, N, "take", fixed ? unwritten(BYTES) : m, fixed ? m : written(BYTES), 0); // late_writer
}

static void upload_half(void) {
	cl_mem m = written(BYTES);
	OK(clEnqueueWriteBuffer(other, m, CL_FALSE, fixed ? BYTES / 2 : BYTES / 4, BYTES / 2, host, 0, NULL, NULL));
	RUN(s.queue, N / 2, "take", unwritten(BYTES), m, 0); // upload_half
	OK(clFinish(other));
}

static void early_read(void) {
	cl_mem m = written(BYTES);
	RUN(other, N, "put", m, NULL, 0);
	order();
	OK(clEnqueueReadBuffer(s.queue, m, CL_TRUE, 8, 8, host, 0, NULL, NULL)); // early_read
}

static void mapped_half(void) {
	cl_mem m = written(BYTES);
	void *p = clEnqueueMapBuffer(s.queue, m, CL_TRUE, CL_MAP_READ, BYTES / 2, BYTES / 2, 0, NULL, NULL, NULL);
	RUN(s.queue, fixed ? N / 2 : N, "put", m, NULL, 0); // mapped_half
	OK(clEnqueueUnmapMemObject(s.queue, m, p, 0, NULL, NULL));
}

static void reused_array(void) {
	cl_mem m = written(BYTES);
	OK(clEnqueueWriteBuffer(other, m, CL_FALSE, 0, BYTES, host, 0, NULL, NULL)); // reused_array
	order();
	host[N - 1]++;
}

// Corrected, the array changes too, but by a read that follows the write.
static void round_trip(void) {
	cl_mem m = written(BYTES);
	int *data = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	OK(clEnqueueWriteBuffer(s.queue, m, CL_FALSE, 0, BYTES, data, 0, NULL, NULL) | clFlush(s.queue)); // round_trip
	if (fixed) {
		RUN(s.queue, 16, "count", m, NULL, 0);
		OK(clEnqueueReadBuffer(s.queue, m, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
	}
	usleep(200000); // so that the driver does not crash
	mprotect(data, BYTES, PROT_NONE);
}

static __attribute__((noinline)) void send(cl_mem m) {
	int local[16 * N] = {1};
	OK(clEnqueueWriteBuffer(s.queue, m, fixed, 0, BYTES, local, 0, NULL, NULL)); // dead_stack
}

static void dead_stack(void) { send(written(BYTES)); }

#define CASE(name) {#name, name}

int main(int argc, char **argv) {
	const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {CASE(write_after), CASE(write_before), CASE(read_before), CASE(idle_read), CASE(layout), CASE(sub_buffer), CASE(histogram), CASE(half_written),
		CASE(wild_index), CASE(struct_padding), CASE(two_writers), CASE(late_writer), CASE(upload_half), CASE(early_read), CASE(mapped_half),
		CASE(reused_array), CASE(round_trip), CASE(dead_stack)};
	s.platform = platform_named(argv[1]), fixed = argc > 3;
	OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, NULL));
	MUST(s.context = clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL));
	s.queue = clCreateCommandQueue(s.context, s.device, 0, NULL), other = clCreateCommandQueue(s.context, s.device, 0, NULL);
	program = clCreateProgramWithSource(s.context, 1, &kernels, NULL, NULL);
	OK(clBuildProgram(program, 0, NULL, "-DN=1024", NULL, NULL));
	for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
		if (strcmp(cases[i].name, argv[2]) == 0 || strcmp("all", argv[2]) == 0) {
			cases[i].run();
			OK(clFinish(s.queue) | clFinish(other));
		}
	_exit(write(1, "done\n", 5) != 5); // an overrun may have damaged the heap
}
