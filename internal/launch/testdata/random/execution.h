// The steps that use queues, kernels and events, and those that only ask questions.

static const char *program_source =
	"kernel void stir(global uint *out, global const uint *in, uint value, ulong unused, local uint *scratch) {\n"
	"	size_t i = get_global_id(0);\n"
	"	scratch[get_local_id(0)] = in ? in[i] : 5;\n"
	"	out[i] = out[i] * 31 + scratch[get_local_id(0)] + value;\n"
	"}\n";

static cl_command_queue make_queue(void) {
	static const cl_command_queue_properties choices[] = {0, 0, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
	cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, OR_BAD(PICK(choices), 1 << 20), 0}, empty[] = {0};
	if (one_in(3))
		return MAKE(clCreateCommandQueue, OR_NULL(shared.context), OR_NULL(shared.device), list[1]);
	cl_queue_properties *lists[] = {list, list, list, empty, NULL};
	return MAKE(clCreateCommandQueueWithProperties, OR_NULL(shared.context), OR_NULL(shared.device), PICK(lists));
}

static void switch_queue(void) {
	settle();
	cl_command_queue *own = &PICK(self.queues), made = one_in(2) || !*own ? make_queue() : NULL;
	if (made) // once it has commands, the count depends on timing
		QUERY(clGetCommandQueueInfo, (cl_uint[]){CL_QUEUE_REFERENCE_COUNT}, made);
	if (made && *own)
		CALL(clReleaseCommandQueue(*own));
	*own = made ? made : *own;
	self.queue = one_in(4) || !*own ? shared.queue : *own;
	cl_command_queue_properties properties = 0;
	CALL(clGetCommandQueueInfo(self.queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
	self.out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

static void query_queue(void) {
	static const cl_uint names[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY};
	QUERY(clGetCommandQueueInfo, names, OR_NULL(self.queue));
	QUERY_HANDLE(clGetCommandQueueInfo, self.queue, CL_QUEUE_DEVICE, shared.device);
}

static void flush_or_finish(void) { one_in(2) ? CALL(clFlush(OR_NULL(self.queue))) : CALL(clFinish(OR_NULL(self.queue))); }

// set_argument tries again after a mistake, so that no argument keeps a buffer that has since been released.
static void set_argument(cl_uint index, size_t size, const void *value) {
	if (!CALL(clSetKernelArg(OR_NULL(self.kernel), OR_BAD(index, 5), value ? OR_BAD(size, size + 1) : size, value)))
		CALL(clSetKernelArg(self.kernel, index, size, value));
}

static void launch(void) {
	cl_mem out = any_buffer().handle, inputs[] = {any_buffer().handle, shared.constants, NULL};
	cl_uint value = below(1000);
	set_argument(0, sizeof out, &out);
	set_argument(1, sizeof(cl_mem), &PICK(inputs));
	set_argument(2, sizeof value, &value);
	CALL(clSetKernelArg(self.kernel, 3, sizeof(cl_ulong), &self.released));
	set_argument(4, 1024, NULL);
	// PoCL confuses its compiled variants, and aborts, if launches with and without an offset run at once.
	size_t offset[3] = {16 * (1 + below(3))}, global[3] = {16 * (1 + below(12)), 1, 1}, local[3] = {OR_BAD(16, 1 << 20), 1, 1};
	cl_uint dimensions = OR_BAD(1 + below(3), 4);
	self.may_err = false; // PoCL 3.1 crashes on a launch with a NULL kernel or a bad wait list
	ENQUEUE(clEnqueueNDRangeKernel, self.kernel, dimensions, offset, global, one_in(2) ? local : NULL);
}

static void new_kernel(void) {
	cl_kernel made = MAKE(clCreateKernel, OR_NULL(shared.program), OR_NULL(OR_BAD("stir", "missing")));
	if (!made)
		return;
	if (mistake()) // no argument is set
		ENQUEUE(clEnqueueNDRangeKernel, made, 1, NULL, &(size_t){16}, NULL);
	if (self.kernel)
		CALL(clReleaseKernel(self.kernel));
	self.kernel = made;
}

static void query_kernel(void) {
	static const cl_uint names[] = {CL_KERNEL_FUNCTION_NAME, CL_KERNEL_NUM_ARGS}, group[] = {CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_COMPILE_WORK_GROUP_SIZE},
	                     argument[] = {CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_ADDRESS_QUALIFIER};
	QUERY(clGetKernelInfo, names, OR_NULL(self.kernel));
	QUERY(clGetKernelWorkGroupInfo, group, OR_NULL(self.kernel), one_in(2) ? shared.device : NULL);
	QUERY(clGetKernelArgInfo, argument, OR_NULL(self.kernel), OR_BAD(below(5), 5));
}

// A real build would take most of the test's time, so this program is never built, or is refused for its options.
static void use_unbuilt_program(void) {
	static const cl_uint names[] = {CL_PROGRAM_SOURCE, CL_PROGRAM_NUM_DEVICES, CL_PROGRAM_REFERENCE_COUNT}, build[] = {CL_PROGRAM_BUILD_STATUS};
	const char *parts[] = {program_source, OR_NULL("// only a part of this line counts")};
	size_t lengths[] = {0, 1 + below(20)};
	cl_program program = MAKE(clCreateProgramWithSource, OR_NULL(shared.context), OR_BAD(2, 0), parts, one_in(2) ? lengths : NULL);
	if (!program)
		return;
	if (mistake())
		CALL(clBuildProgram(program, 0, NULL, "-no-such-option", NULL, NULL));
	if (mistake())
		CALL(clBuildProgram(program, 1, NULL, NULL, NULL, NULL));
	if (mistake())
		MAKE(clCreateKernel, program, "stir");
	QUERY(clGetProgramInfo, names, program);
	QUERY(clGetProgramBuildInfo, build, program, shared.device);
	CALL(clReleaseProgram(program));
}

static void use_sampler(void) {
	static const cl_uint names[] = {CL_SAMPLER_REFERENCE_COUNT, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE};
	cl_sampler sampler = MAKE(clCreateSampler, OR_NULL(shared.context), one_in(2), CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
	if (!sampler)
		return;
	QUERY(clGetSamplerInfo, names, OR_NULL(sampler));
	CALL(clReleaseSampler(sampler));
}

static void marker_or_barrier(void) { one_in(2) ? ENQUEUE(clEnqueueMarkerWithWaitList) : ENQUEUE(clEnqueueBarrierWithWaitList); }

static void query_profile(cl_event event) {
	cl_ulong time = 0;
	CALL(clGetEventProfilingInfo(event, OR_BAD(CL_PROFILING_COMMAND_END, 0x7777), OR_BAD(sizeof time, 1), &time, NULL));
}

// Only after a wait do an event's status and profile not depend on timing.
static void wait_for_event(void) {
	static const cl_uint names[] = {CL_EVENT_COMMAND_TYPE, CL_EVENT_COMMAND_EXECUTION_STATUS};
	cl_event event = PICK(self.events);
	self.may_err &= event != NULL;
	if (!CALL(clWaitForEvents(OR_BAD(1, 0), OR_NULL(&event))))
		return;
	QUERY(clGetEventInfo, names, event);
	QUERY_HANDLE(clGetEventInfo, event, CL_EVENT_CONTEXT, shared.context);
	query_profile(event);
}

// This makes a call on one of the driver's threads, or within the call that sets the callback.
static void event_completed(cl_event event, cl_int status, void *due) {
	cl_uint units;
	if (status == CL_COMPLETE && clGetDeviceInfo(shared.device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL) == CL_SUCCESS)
		atomic_fetch_sub((atomic_int *)due, 1);
}

static void set_event_callback(void) {
	cl_event event = PICK(self.events);
	self.may_err &= event != NULL;
	if (CALL(clSetEventCallback(event, OR_BAD(CL_COMPLETE, 7), OR_NULL(event_completed), &self.callbacks_due)))
		self.callbacks_due++;
}

// hold_back makes some commands wait for a user event. A tool that waited for one of them would hang.
static void hold_back(void) {
	static void (*const commands[])(void) = {launch, fill_buffer, copy_buffer, marker_or_barrier};
	cl_event gate = self.gate = MAKE(clCreateUserEvent, OR_NULL(shared.context)), marker;
	if (!gate)
		return;
	for (int i = below(4); i > 0; i--)
		PICK(commands)();
	if (CALL(clEnqueueMarkerWithWaitList(self.queue, 1, &gate, &marker))) {
		cl_int status = 0;
		CALL(clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
		NOTE("  the marker is held back: %d\n", status > CL_COMPLETE);
		keep_event(marker);
	}
	self.gate = NULL;
	if (mistake())
		CALL(clSetUserEventStatus(gate, CL_RUNNING));
	CALL(clSetUserEventStatus(gate, CL_COMPLETE));
	if (mistake())
		CALL(clSetUserEventStatus(gate, CL_COMPLETE));
	keep_event(gate);
}

static void retain_and_release(void) {
	cl_mem buffer = OR_NULL(any_buffer().handle);
	cl_kernel kernel = OR_NULL(self.kernel);
	cl_command_queue queue = OR_NULL(self.queue);
	cl_context context = OR_NULL(shared.context);
	cl_event event = PICK(self.events);
	switch (below(5)) {
	case 0: CALL(clRetainMemObject(buffer)), CALL(clReleaseMemObject(buffer)); break;
	case 1: CALL(clRetainKernel(kernel)), CALL(clReleaseKernel(kernel)); break;
	case 2: CALL(clRetainCommandQueue(queue)), CALL(clReleaseCommandQueue(queue)); break;
	case 3: CALL(clRetainContext(context)), CALL(clReleaseContext(context)); break;
	case 4: CALL(clRetainEvent(event)), CALL(clReleaseEvent(event)); break;
	}
}

static void query_machine(void) {
	static const cl_uint platform[] = {CL_PLATFORM_NAME, CL_PLATFORM_VERSION, CL_PLATFORM_EXTENSIONS}, context[] = {CL_CONTEXT_NUM_DEVICES},
	                     device[] = {CL_DEVICE_NAME, CL_DEVICE_TYPE, CL_DEVICE_EXTENSIONS, CL_DEVICE_MAX_WORK_ITEM_SIZES, CL_DEVICE_QUEUE_PROPERTIES};
	static const cl_device_type types[] = {CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR};
	QUERY(clGetPlatformInfo, platform, shared.platform);
	QUERY(clGetDeviceInfo, device, OR_NULL(shared.device));
	QUERY(clGetContextInfo, context, OR_NULL(shared.context));
	QUERY_HANDLE(clGetDeviceInfo, shared.device, CL_DEVICE_PLATFORM, shared.platform);
	cl_device_id found = NULL;
	cl_uint count = POISON;
	CALL(clGetDeviceIDs(shared.platform, PICK(types), OR_BAD(1, 0), &found, &count));
	NOTE("  %u devices, and the first is ours: %d\n", count, found == shared.device);
}
