// A layer called NAME, which reports in clDeinitLayer how often it has seen clFinish. With OLD it has only clInitLayer to start it.
#include <CL/cl_icd.h>
#include <stdio.h>

static cl_icd_dispatch own;
static const cl_icd_dispatch *below;
static cl_command_queue last;
static int seen;

static cl_int finish(cl_command_queue queue) { return seen++, below->clFinish(last = queue); }

cl_int clGetLayerInfo(cl_uint name, size_t size, cl_uint *value, size_t *size_ret) { return *value = 100, CL_SUCCESS; }

#ifdef OLD
#define clInitLayerWithProperties clInitLayer
#endif

cl_int clInitLayerWithProperties(cl_uint slots, const cl_icd_dispatch *target, cl_uint *slots_ret, const cl_icd_dispatch **table_ret) {
	below = target, own.clFinish = finish;
	*slots_ret = sizeof own / sizeof(void *), *table_ret = &own;
	return CL_SUCCESS;
}

cl_int clDeinitLayer(void) {
	fprintf(stderr, "%s saw %d\n", NAME, seen);
	return below->clFinish(last);
}
