// A layer that announces each clFlush, with the number of platforms below it.
#include <CL/cl_layer.h>
#include <stdio.h>

static const cl_icd_dispatch *next;

static cl_int flush(cl_command_queue queue) {
	cl_uint platforms = 0;
	next->clGetPlatformIDs(0, NULL, &platforms);
	fprintf(stderr, NAME " sees %u\n", platforms);
	return next->clFlush(queue);
}

static const cl_icd_dispatch table = {.clFlush = flush};

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_ret) {
	if (name != CL_LAYER_API_VERSION)
		return CL_INVALID_VALUE;
	if (value)
		*(cl_uint *)value = CL_LAYER_API_VERSION_100;
	return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint slots, const cl_icd_dispatch *target, cl_uint *slots_ret, const cl_icd_dispatch **table_ret) {
	next = target, *slots_ret = sizeof table / sizeof(void *), *table_ret = &table;
	return CL_SUCCESS;
}
