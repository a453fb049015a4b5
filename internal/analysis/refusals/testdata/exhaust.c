// exhaust PLATFORM CASE asks a GPU for more than it has: registers, constant or memory. It prints the first status that is not 0.
#include "common.h"

static struct side s;

static cl_kernel build(const char *text) {
	cl_program program = clCreateProgramWithSource(s.context, 1, &text, NULL, NULL);
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	return clCreateKernel(program, "k", NULL);
}

// registers launches the largest work-group of the device, with a kernel that keeps 160 values alive.
static cl_int registers(void) {
	size_t size;
	cl_kernel kernel = build(
		"kernel void k(global float *p, int n) { float v[160];\n"
		"#pragma unroll\n for (int i = 0; i < 160; i++) v[i] = p[i];\n"
		"while (n--) {\n#pragma unroll\n for (int i = 0; i < 160; i++) v[i] = v[i] * v[(i + 7) % 160] + get_local_id(0); }\n"
		"#pragma unroll\n for (int i = 0; i < 160; i++) p[i] = v[i]; }");
	OK(clGetDeviceInfo(s.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof size, &size, NULL));
	OK(clSetKernelArg(kernel, 0, sizeof s.buffer, &s.buffer) | clSetKernelArg(kernel, 1, sizeof(int), &(int){2}));
	return clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL); // registers
}

static cl_int constant(void) {
	cl_ulong most;
	cl_kernel kernel = build("kernel void k(global int *p, constant int *table) { p[0] = table[p[1]]; }");
	OK(clGetDeviceInfo(s.device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, sizeof most, &most, NULL));
	cl_mem table = clCreateBuffer(s.context, CL_MEM_READ_ONLY, 2 * most, NULL, NULL);
	OK(clSetKernelArg(kernel, 0, sizeof s.buffer, &s.buffer) | clSetKernelArg(kernel, 1, sizeof table, &table));
	return LAUNCH(s.queue, kernel, 1, 0, NULL, NULL); // constant
}

// memory makes buffers of twice the device's memory, and then uses them all.
static cl_int memory(void) {
	cl_ulong all;
	cl_mem buffers[16];
	cl_int status = CL_SUCCESS;
	OK(clGetDeviceInfo(s.device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof all, &all, NULL));
	for (int i = 0; i < 16 && !status; i++)
		buffers[i] = clCreateBuffer(s.context, 0, all / 8, NULL, &status);
	for (int i = 0; i < 16 && !status; i++) {
		OK(clSetKernelArg(s.kernel, 0, sizeof(cl_mem), &buffers[i]));
		status = LAUNCH(s.queue, s.kernel, 1, 0, NULL, NULL); // memory
	}
	return status;
}

int main(int argc, char **argv) {
	MUST(argc == 3);
	s = open_side(argv[1], 0);
	cl_int status = strcmp(argv[2], "registers") == 0 ? registers() : strcmp(argv[2], "constant") == 0 ? constant() : memory();
	end(status ? status : clFinish(s.queue));
}
