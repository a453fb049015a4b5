// The mock driver's entry points and handshake.
#include <CL/cl_ext.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "system.h"

typedef uintptr_t word;

struct function {
	const char *name, *extension, *also_in;
	void *thunk;
	int count, errcode, creates, returns_status, retains, releases;
	struct { int object, read, created, count; } params[16];
};

static struct state *state;
static int idle;
static word call(int id, word *args);

#define THUNK(name, idles, params, ...) \
	static word thunk_##name params { return idles && idle ? 0 : call(name, (word[16]){__VA_ARGS__}); }

#include "table.h"

#define ADD(counter, n) __atomic_fetch_add(&(counter), n, __ATOMIC_SEQ_CST)

static void violation(const char *format, ...) {
	va_list args;
	va_start(args, format);
	if (ADD(state->Violations, 1) == 0)
		vsnprintf(state->Violation, sizeof state->Violation, format, args);
	va_end(args);
}

#include "objects.h"
#include "queries.h"
#include "commands.h"

static cl_int compare(int id, word *args, word *result) {
	state->Actions[id] = Work;
	for (int i = 0; i < functions[id].count; i++)
		if (state->Compared >> i & 1 && args[i] != state->Expected[i])
			violation("%s: argument %d is %p, not %p", functions[id].name, i, (void *)args[i], (void *)state->Expected[i]);
	*result = state->Result;
	return state->Status;
}

static word call(int id, word *args) {
	const struct function *f = &functions[id];
	word result = 0;
	ADD(state->Counts[id], 1);
	cl_int status = check_handles(f, args);
	int64_t action = state->Actions[id];
	if (action == Crash)
		*(volatile int *)(word)action = 0;
	if (action == Abort)
		abort();
	if (action == Dawdle)
		usleep(50000);
	if (action == Kill)
		kill_self();
	while (__atomic_load_n(&state->Actions[id], __ATOMIC_SEQ_CST) == Hang)
		usleep(1000);
	if (status == CL_SUCCESS)
		status = action < 0 ? action : action == Compare ? compare(id, args, &result) : work(id, args, &result);
	if (f->errcode >= 0 && args[f->errcode])
		*(cl_int *)args[f->errcode] = status;
	// The upper half of a 32-bit result is undefined.
	return f->returns_status ? 0xbad0000000000000 | (uint32_t)status : result;
}

static cl_int list_platforms(cl_uint room, struct object **list, cl_uint *count) {
	ADD(state->Counts[IcdGetPlatformIDsKHR], 1);
	cl_uint n = state->Quirks & NoPlatforms ? 0 : state->Platforms;
	for (cl_uint i = 0; list && i < room && i < n; i++)
		list[i] = platforms[i];
	if (count)
		*count = n;
	return state->Actions[IcdGetPlatformIDsKHR];
}

// The second platform of an ICD 2 driver has a function of its own, to show which table was used.
static word flush_first(word queue) { return state->LastPlatform = 0, thunk_Flush(queue); }
static word flush_second(word queue) { return state->LastPlatform = 1, thunk_Flush(queue); }

static void *function_for_platform(struct object *platform, const char *name) {
	if (!strcmp(name, "clFlush"))
		return platform == platforms[1] ? flush_second : flush_first;
	for (int id = 0; id < NumFuncs; id++)
		if (!strcmp(name, functions[id].name) && offered(id))
			return functions[id].thunk;
	return NULL;
}

static cl_int set_dispatch_data(struct object *platform, void *data) {
	platform->data = data;
	for (int i = 0; i < state->Devices; i++)
		platform->devices[i]->data = data;
	return CL_SUCCESS;
}

void *lookup(const char *name) __asm__("clGetExtensionFunctionAddress");
void *lookup(const char *name) {
	if (!strcmp(name, "clIcdGetPlatformIDsKHR"))
		return state->Quirks & ListByExport ? NULL : list_platforms;
	if (!strcmp(name, "clGetPlatformInfo"))
		return state->Quirks & (InfoByExport | NoInfo) ? NULL : thunk_GetPlatformInfo;
	if (!strcmp(name, "clIcdGetFunctionAddressForPlatformKHR"))
		return state->Quirks & ICD2 ? function_for_platform : NULL;
	if (!strcmp(name, "clIcdSetPlatformDispatchDataKHR"))
		return state->Quirks & ICD2 && !(state->Quirks & NoDispatchData) ? set_dispatch_data : NULL;
	return extension_function(name);
}

__asm__(".globl clGetPlatformInfo, clIcdGetPlatformIDsKHR\n"
	".set clGetPlatformInfo, thunk_GetPlatformInfo\n"
	".set clIcdGetPlatformIDsKHR, list_platforms");

static word rubbish(void) {
	violation("a slot that the driver never filled was called");
	return CL_INVALID_OPERATION;
}

static void **make_table(void) {
	int only_tags = (state->Quirks & (ICD2 | FilledTable)) == ICD2, slots = only_tags ? UnloadCompiler + 1 : state->Slots;
	char *cliff = make_cliff();
	void **table = (void **)cliff - slots;
	for (int id = 0; id < slots; id++)
		table[id] = state->Missing[id] ? NULL : offered(id) && !only_tags ? functions[id].thunk : (void *)rubbish;
	void *tag = (void *)0x4F50454E434C3331;
	if (state->Quirks & ICD2)
		table[GetPlatformIDs] = tag;
	if (state->Quirks & (ICD2 | OneTag))
		table[UnloadCompiler] = tag;
	if (state->Quirks & (InfoByLookup | NoInfo))
		table[GetPlatformInfo] = NULL;
	if (state->Quirks & ReadOnlyTable)
		seal_before(cliff);
	return table;
}

__attribute__((constructor)) static void start(void) {
	state = map_state(start, sizeof *state);
	state->Loaded = 1;
	idle = state->Quirks & Idle;

	void **table = NULL;
	for (int i = 0; i < state->Platforms; i++) {
		if (!table || state->Quirks & SeparateTables)
			table = make_table();
		struct object *platform = platforms[i] = create(PLATFORM, NULL);
		platform->table = table, platform->platform = platform, platform->size = i;
		for (int j = 0; j < state->Devices; j++) {
			platform->devices[j] = create(DEVICE, platform);
			platform->devices[j]->width = j;
		}
	}
}
