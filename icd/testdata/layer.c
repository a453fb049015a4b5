// A layer that announces each clFlush, with the number of platforms below it.
// With DEINIT it also has the entry points of version 1.0.1, and clDeinitLayer returns that status.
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

#ifdef DEINIT
static int new_style;

cl_int clInitLayerWithProperties(cl_uint slots, const cl_icd_dispatch *target, cl_uint *slots_ret, const cl_icd_dispatch **table_ret, const cl_properties *properties) {
	new_style = !properties;
	next = target, *slots_ret = sizeof table / sizeof(void *), *table_ret = &table;
	return CL_SUCCESS;
}

cl_int clDeinitLayer(void) {
	cl_uint platforms = 0;
	next->clGetPlatformIDs(0, NULL, &platforms);
	fprintf(stderr, NAME " ends, new style %d, and sees %u\n", new_style, platforms);
	return DEINIT;
}
#endif
