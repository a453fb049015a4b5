// What the mock driver says about itself and its objects.

static int lists(const char *extension) { return strstr(state->Extensions, extension) || strstr(state->DeviceExtensions, extension); }

static int offered(int id) {
	const char *extension = functions[id].extension;
	if (state->Missing[id])
		return 0;
	return *extension ? lists(extension) || lists(functions[id].also_in) : id < state->Slots;
}

static void *extension_function(const char *name) {
	for (int id = 0; id < NumFuncs; id++)
		if (*functions[id].extension && !strcmp(name, functions[id].name) && strncmp(name, "clIcd", 5) && offered(id))
			return functions[id].thunk;
	return NULL;
}

// The last three arguments of every query are the same.
static cl_int answer(word *last, const void *value, size_t size) {
	if (last[1] && last[0] < size)
		return CL_INVALID_VALUE;
	if (last[1])
		memcpy((void *)last[1], value, size);
	if (last[2])
		*(size_t *)last[2] = size;
	return CL_SUCCESS;
}

#define TEXT(name, value) case name: return answer(last, value, strlen(value) + 1)
#define VALUE(name, type, value) case name: return answer(last, &(type){(type)(value)}, sizeof(type))

// A device's width is its index in the platform.
static cl_device_type device_type(struct object *device) {
	return state->Quirks & CustomDeviceNotInAll && device->width == state->Devices - 1 ? CL_DEVICE_TYPE_CUSTOM : state->DeviceType;
}

static cl_int query(struct object *o, word name, word *last) {
	char numbered[300];
	snprintf(numbered, sizeof numbered, o->platform->size && !(state->Quirks & SameNames) ? "%s %zu" : "%s", state->Name, o->platform->size + 1);
	switch (name) {
	TEXT(CL_PLATFORM_NAME, numbered);
	TEXT(CL_PLATFORM_VENDOR, state->Name);
	TEXT(CL_PLATFORM_VERSION, state->Version);
	TEXT(CL_PLATFORM_PROFILE, "FULL_PROFILE");
	TEXT(CL_PLATFORM_EXTENSIONS, state->Extensions);
	TEXT(CL_PLATFORM_ICD_SUFFIX_KHR, state->Suffix);
	TEXT(CL_DEVICE_NAME, state->DeviceName);
	TEXT(CL_DEVICE_VENDOR, state->Name);
	TEXT(CL_DEVICE_VERSION, state->Version);
	TEXT(CL_DEVICE_EXTENSIONS, state->DeviceExtensions);
	TEXT(CL_DRIVER_VERSION, "260.19");
	TEXT(CL_KERNEL_FUNCTION_NAME, o->name);
	TEXT(CL_PROGRAM_BUILD_LOG, "");
	VALUE(CL_DEVICE_TYPE, cl_ulong, device_type(o));
	VALUE(CL_DEVICE_PLATFORM, word, o->platform);
	VALUE(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint, 15);
	VALUE(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong, 1536 << 20);
	VALUE(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong, 384 << 20);
	VALUE(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong, 48 << 10);
	VALUE(CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t, 1024);
	VALUE(CL_MEM_TYPE, cl_uint, CL_MEM_OBJECT_BUFFER);
	TEXT(CL_DEVICE_IL_VERSION, strstr(state->DeviceExtensions, "cl_khr_il_program") ? "SPIR-V_1.0" : "");
	VALUE(CL_DEVICE_IMAGE_SUPPORT, cl_bool, !(state->Quirks & NoImages));
	VALUE(CL_DEVICE_IMAGE2D_MAX_WIDTH, size_t, 4096);
	VALUE(CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool, state->DeviceType == CL_DEVICE_TYPE_CPU);
	VALUE(CL_KERNEL_NUM_ARGS, cl_uint, o->size);
	VALUE(CL_IMAGE_ELEMENT_SIZE, size_t, 4);
	VALUE(CL_QUEUE_PROPERTIES, cl_ulong, o->width);
	VALUE(CL_EVENT_COMMAND_QUEUE, word, o->user_data);
	VALUE(CL_MEM_SIZE, size_t, o->size);
	VALUE(CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int, CL_COMPLETE);
	case CL_DEVICE_EXTENSIONS_WITH_VERSION:
		if (!state->NumRevisions[o->width])
			return CL_INVALID_VALUE;
		return answer(last, state->Revisions + o->width * (sizeof state->Revisions / 4), state->NumRevisions[o->width] * sizeof(cl_name_version));
	case CL_QUEUE_DEVICE:
	VALUE(CL_CONTEXT_DEVICES, word, o->context->devices[0]);
	case CL_QUEUE_CONTEXT:
	case CL_MEM_CONTEXT:
	case CL_PROGRAM_CONTEXT:
	case CL_KERNEL_CONTEXT:
	case CL_EVENT_CONTEXT:
	VALUE(CL_SAMPLER_CONTEXT, word, o->context);
	}
	return CL_INVALID_VALUE;
}

static int has_devices(cl_device_type type) {
	return !(state->Quirks & NoDevices) && type & (state->DeviceType | CL_DEVICE_TYPE_DEFAULT);
}

static cl_int list_devices(struct object *platform, cl_device_type type, cl_uint room, struct object **list, cl_uint *count) {
	if (!platform)
		return CL_INVALID_PLATFORM;
	cl_uint first = 0, end = has_devices(type) ? state->Devices : 0;
	if (state->Quirks & CustomDeviceNotInAll && type == CL_DEVICE_TYPE_CUSTOM)
		first = state->Devices - 1, end = state->Devices;
	else if (state->Quirks & CustomDeviceNotInAll && end > 0)
		end--;
	if (first == end)
		return CL_DEVICE_NOT_FOUND;
	for (cl_uint i = 0; list && i < room && first + i < end; i++)
		list[i] = platform->devices[first + i];
	if (count)
		*count = end - first;
	return CL_SUCCESS;
}
