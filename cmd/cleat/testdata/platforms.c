// Prints what a program can observe of its first call: the status, the number of platforms, errno and dlerror.
#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

int main(void) {
	cl_platform_id platform;
	cl_uint count = 0;
	errno = 0;
	cl_int status = clGetPlatformIDs(1, &platform, &count);
	printf("status %d, %u platforms\n", status, count);
	printf("errno %d, dlerror %s\n", errno, dlerror() ?: "none");
	return status != CL_SUCCESS;
}
