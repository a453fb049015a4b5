// Usage: work upload MIB | product SIDE | launches COUNT. Correct programs, for capturing, replaying and sanitizing.
#include <CL/cl.h>
#include <assert.h>
#include <stdlib.h>
#include <string.h>

static const char *source =
	"kernel void product(global const float *a, global const float *b, global float *c, int n) {\n"
	"  int x = get_global_id(0), y = get_global_id(1); float sum = 0;\n"
	"  for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];\n"
	"  c[y * n + x] = sum; }\n"
	"kernel void bump(global float *values) { values[get_global_id(0)] += 1; }\n";

#define OK(call) assert((call) == CL_SUCCESS)

int main(int argc, char **argv) {
	int n = atoi(argv[2]), isProduct = !strcmp(argv[1], "product"), isUpload = !strcmp(argv[1], "upload");
	cl_platform_id platform;
	cl_device_id device;
	OK(clGetPlatformIDs(1, &platform, NULL) | clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
	cl_kernel kernel = clCreateKernel(program, isProduct ? "product" : "bump", NULL);

	size_t count = isProduct ? (size_t)n * n : isUpload ? 4 << 20 : 256, size = count * sizeof(float);
	float *data = malloc(size);
	for (size_t i = 0; i < count; i++)
		data[i] = i % 1001;
	cl_mem buffers[3];
	for (int i = 0; i < (isProduct ? 3 : 1); i++) {
		buffers[i] = clCreateBuffer(context, i < 2 ? CL_MEM_COPY_HOST_PTR : 0, size, i < 2 ? data : NULL, NULL);
		OK(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
	}
	if (isProduct) {
		OK(clSetKernelArg(kernel, 3, sizeof n, &n));
		OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){n, n}, (size_t[]){16, 16}, 0, NULL, NULL));
	}
	for (unsigned i = 0, stamp = 0; isUpload && i < n / 16; i++) {
		for (size_t at = 0; at < count; at += 1024) // so that no page is like another
			memcpy(&data[at], (stamp++, &stamp), sizeof stamp);
		OK(clEnqueueWriteBuffer(queue, buffers[0], CL_TRUE, 0, size, data, 0, NULL, NULL));
	}
	for (int i = 0; !isProduct && i < (isUpload ? 1 : n); i++)
		OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
	OK(clEnqueueReadBuffer(queue, buffers[isProduct ? 2 : 0], CL_TRUE, 0, size, data, 0, NULL, NULL));
	return 0;
}
