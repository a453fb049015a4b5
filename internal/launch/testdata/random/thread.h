// The state of one thread of a random program, its source of choices, and its transcript.
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common.h"

enum { QUEUES = 3, BUFFERS = 4, EVENTS = 4, BLOCKS = 16, BLOCK_SIZE = 8192, IMAGE_SIDE = 16, POISON = 0xa5 };

// What all threads share. The objects of the other context are there to be passed by mistake.
static struct {
	cl_platform_id platform;
	cl_device_id device;
	cl_context context, other_context;
	cl_command_queue queue;
	cl_program program;
	cl_mem constants, other_buffer;
	cl_event other_event;
	bool is_fragile; // the driver crashes, with or without cleat, on many invalid calls and after migrations, and its clSVMAlloc fails at times
} shared;

struct buffer {
	cl_mem handle;
	size_t size;
	bool restricted; // the host may not both read and write it
};

// A thread changes only its own objects, and orders all its commands. So its transcript does not depend on timing.
static __thread struct {
	uint64_t random;
	FILE *transcript;
	bool may_err; // a step makes at most one mistake, since a call with two may fail with the status of either

	cl_command_queue queues[QUEUES], queue; // queue is the one in use, and all the others are idle
	bool out_of_order;
	struct buffer buffers[BUFFERS];
	cl_mem image, released; // released is a stale handle, which is only used as a number
	cl_kernel kernel;
	cl_event events[EVENTS];
	cl_event gate; // a user event that holds back new commands, or NULL

	unsigned char blocks[BLOCKS][BLOCK_SIZE]; // host memory for transfers that may still be running
	int used_blocks;
	atomic_int callbacks_due;
} self;

// below returns a random number that is less than limit. The generator is Knuth's MMIX.
static size_t below(size_t limit) {
	self.random = self.random * 6364136223846793005u + 1442695040888963407u;
	return (self.random >> 33) % limit;
}

static bool one_in(size_t n) { return below(n) == 0; }

static bool mistake(void) {
	bool now = one_in(24) && self.may_err;
	self.may_err &= !now;
	return now;
}

// OR_BAD is an argument that is usually good, and sometimes one for which OpenCL specifies an error.
#define OR_BAD(good, bad) (mistake() ? (bad) : (good))
#define OR_NULL(good) OR_BAD(good, NULL)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(array) ((array)[below(COUNT(array))])

static void *randomize(void *bytes, size_t size) {
	for (size_t i = 0; i < size; i++)
		((unsigned char *)bytes)[i] = below(256);
	return bytes;
}

#define NOTE(...) fprintf(self.transcript, __VA_ARGS__)

static bool note_status(const char *call, const char *file, int line, cl_int status) {
	NOTE("%.*s = %d at %s:%d\n", (int)strcspn(call, "("), call, status, basename(file), line);
	return status == CL_SUCCESS;
}

// note_bytes writes the FNV-1a hash of some memory.
static void note_bytes(const char *what, const void *bytes, size_t size) {
	uint64_t hash = 0xcbf29ce484222325;
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
	NOTE("  %s: %zu bytes with the hash %016lx\n", what, size, hash);
}

// CALL makes a call that returns a status, and is true if the call succeeds.
#define CALL(call) note_status(#call, __FILE__, __LINE__, call)

// MAKE calls a function that returns an object, and adds errcode_ret to the arguments. That is sometimes NULL.
#define MAKE(function, ...) ({ \
	cl_int status = 1; \
	void *made = function(__VA_ARGS__, one_in(4) ? NULL : &status); \
	note_status(#function, __FILE__, __LINE__, status); \
	NOTE("  result: %s\n", made ? "an object" : "NULL"); \
	made; \
})

// ordering holds the last three arguments of an enqueue.
struct ordering {
	cl_uint count;
	cl_event events[EVENTS + 2], *list, made, *event;
};

#define UNWRITTEN ((cl_event)1)

static void choose_ordering(struct ordering *o) {
	o->count = 0;
	if (self.gate)
		o->events[o->count++] = self.gate;
	for (int i = 0; i < EVENTS; i++)
		if (one_in(4) && self.events[i])
			o->events[o->count++] = self.events[i];
	if (mistake())
		o->events[o->count++] = one_in(2) ? NULL : shared.other_event;
	o->list = o->count ? OR_NULL(o->events) : OR_BAD(NULL, &shared.other_event);
	o->made = UNWRITTEN;
	o->event = one_in(2) ? &o->made : NULL;
}

static void keep_event(cl_event event) {
	cl_event *slot = &PICK(self.events);
	if (*slot)
		CALL(clReleaseEvent(*slot));
	*slot = event;
}

static bool enqueued(struct ordering *o, bool succeeded) {
	NOTE("  event: %s\n", o->made == UNWRITTEN ? "unwritten" : o->made ? "written" : "NULL");
	if (succeeded && o->event)
		keep_event(o->made);
	if (succeeded && self.out_of_order)
		CALL(clEnqueueBarrierWithWaitList(self.queue, 0, NULL, NULL));
	return succeeded;
}

// ENQUEUE adds the queue, a random wait list and perhaps an event to the arguments. It is true if the call succeeds.
#define ENQUEUE(function, ...) ({ \
	struct ordering o; \
	choose_ordering(&o); \
	cl_int status = function(OR_NULL(self.queue), ##__VA_ARGS__, o.count, o.list, o.event); \
	enqueued(&o, note_status(#function, __FILE__, __LINE__, status)); \
})

// QUERY asks one of the names, with room that may be missing or too small. It notes all of the room,
// so that a write past the answer shows too.
#define QUERY(function, names, ...) ({ \
	unsigned char answer[2048]; \
	size_t size = POISON; \
	memset(answer, POISON, sizeof answer); \
	cl_uint name = OR_BAD(PICK(names), 0x7777); \
	CALL(function(__VA_ARGS__, name, OR_BAD(sizeof answer, 1), one_in(6) ? NULL : answer, one_in(3) ? NULL : &size)); \
	NOTE("  the answer to %#x has the size %zu\n", name, size); \
	note_bytes("answer", answer, sizeof answer); \
})

// QUERY_HANDLE asks for a handle. Addresses differ from run to run, so it notes only whether it is the expected one.
#define QUERY_HANDLE(function, object, name, expected) ({ \
	void *answer = NULL; \
	CALL(function(object, name, sizeof answer, &answer, NULL)); \
	NOTE("  %s is as expected: %d\n", #name, answer == (expected)); \
})

// settle waits for the thread's commands, and notes the host memory that they have used.
static void settle(void) {
	CALL(clFinish(self.queue));
	note_bytes("host memory", self.blocks, self.used_blocks * BLOCK_SIZE);
	self.used_blocks = 0;
}

// host_block returns random bytes that stay in place until the next settle.
static void *host_block(void) { return randomize(self.blocks[self.used_blocks++], BLOCK_SIZE); }
