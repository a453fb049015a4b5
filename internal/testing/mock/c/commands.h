// What the mock driver does. Commands are complete at once, and kernels compute nothing.

static cl_int create_context(int id, word *args, word *result) {
	struct object *platform = NULL;
	for (word *p = (word *)args[0]; p && *p; p += 2)
		if (*p == CL_CONTEXT_PLATFORM && check_handle(&functions[id], 0, p[1], PLATFORM))
			platform = (struct object *)p[1];
	if (id == CreateContextFromType && (!platform || !has_devices(args[1])))
		return platform ? CL_DEVICE_NOT_FOUND : CL_INVALID_PLATFORM;
	struct object *device = id == CreateContext ? *(struct object **)args[2] : platform->devices[0];
	struct object *context = create(CONTEXT, device);
	context->devices[0] = device;
	*result = (word)context;
	return CL_SUCCESS;
}

// A kernel has one argument more than the commas between its parentheses.
static cl_int name_kernel(struct object *kernel, const char *source, const char *name) {
	snprintf(kernel->name, sizeof kernel->name, "%s", name);
	const char *c = source ? strstr(source, name) : NULL;
	for (; c && *c && *c != ')'; c++)
		kernel->size += *c == ',' || (*c == '(' && c[1] != ')');
	return CL_SUCCESS;
}

static cl_int transfer(struct object *buffer, size_t offset, size_t size, void *to, void *from) {
	if (offset > buffer->size || size > buffer->size - offset)
		return CL_INVALID_VALUE;
	memcpy(to ? to : buffer->bytes + offset, from ? from : buffer->bytes + offset, size);
	return CL_SUCCESS;
}

static size_t device_clock(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000000000LL + now.tv_nsec) / 100 * (state->Quirks & FastClock ? 101 : state->Quirks & SlowClock ? 99 : 100) + (1LL << 60);
}

static cl_int work(int id, word *args, word *result) {
	const struct function *f = &functions[id];
	struct object **o = (struct object **)args, *parent = NULL, *made = NULL;
	switch (id) {
	case GetDeviceIDs:
		return list_devices(o[0], args[1], args[2], (void *)args[3], (void *)args[4]);
	case CreateContext:
	case CreateContextFromType:
		return create_context(id, args, result);
	case GetExtensionFunctionAddress:
	case GetExtensionFunctionAddressForPlatform:
		*result = (word)extension_function((char *)args[f->count - 1]);
		return CL_SUCCESS;
	case GetKernelArgInfo:
		return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
	case GetEventProfilingInfo: // each stage takes a microsecond
		if (!(o[0]->width & CL_QUEUE_PROFILING_ENABLE))
			return CL_PROFILING_INFO_NOT_AVAILABLE;
		return answer(args + 2, &(cl_ulong){o[0]->size + 1000 * (args[1] - CL_PROFILING_COMMAND_QUEUED)}, sizeof(cl_ulong));
	case GetProgramBuildInfo:
		return query(o[0], args[2], args + 3);
	case SetKernelArg:
		return args[2] > 1024 ? CL_INVALID_ARG_SIZE : CL_SUCCESS;
	case EnqueueNDRangeKernel:
		if (args[2] < 1 || args[2] > 3)
			return CL_INVALID_WORK_DIMENSION;
	}
	if (!strncmp(f->name, "clGet", 5) && f->count == 5 && f->params[0].read && f->params[0].object)
		return query(o[0], args[1], args + 2);

	for (int i = f->count - 1; i >= 0; i--)
		if (f->params[i].object && f->params[i].read && args[i])
			parent = f->params[i].count < 0 ? o[i] : *(struct object **)args[i];
	// After a kernel named "fault", errors come late and under other names, as on NVIDIA.
	if (parent && parent->context && parent->context->lost && !f->releases)
		return id == Finish ? CL_INVALID_COMMAND_QUEUE : id == EnqueueReadBuffer ? CL_OUT_OF_RESOURCES : -9999;
	if (f->retains)
		ADD(o[0]->references, 1);
	if (f->releases)
		release(o[0]);
	if (f->creates)
		*result = (word)(made = create(f->creates, parent));
	for (int i = 0; i < f->count; i++)
		if (f->params[i].created && f->params[i].count < 0 && args[i])
			*(struct object **)args[i] = made = create(f->params[i].object, parent);
	if (made && made->kind == EVENT)
		made->size = device_clock(), made->user_data = parent, made->width = parent->kind == QUEUE ? parent->width : 0;

	switch (id) {
	case CreateBuffer:
		made->bytes = calloc(1, made->size = args[2]);
		break;
	case CreateCommandQueue:
		made->width = args[2];
		break;
	case CreateProgramWithSource:
		made->bytes = strdup(*(char **)args[2]);
		break;
	case CreateKernel:
		return name_kernel(made, o[0]->bytes, (char *)args[1]);
	case EnqueueWriteBuffer:
		return transfer(o[1], args[3], args[4], NULL, (void *)args[5]);
	case EnqueueReadBuffer:
		return transfer(o[1], args[3], args[4], (void *)args[5], NULL);
	case EnqueueMapBuffer:
		*result = (word)o[1]->bytes + args[4];
		break;
	case EnqueueNDRangeKernel:
		if (!strcmp(o[1]->name, "fault"))
			o[0]->context->lost = 1;
		break;
	case BuildProgram:
		if (args[4])
			((void (*)(word, word))args[4])(args[0], args[5]);
		break;
	case SetEventCallback:
		((void (*)(word, cl_int, word))args[2])(args[0], args[1], args[3]);
		break;
	case SetMemObjectDestructorCallback:
	case SetContextDestructorCallback:
		o[0]->destructor = (void *)args[1], o[0]->user_data = o[2];
		break;
	}
	return CL_SUCCESS;
}
