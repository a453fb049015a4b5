// Usage: random PLATFORM FIRST_SEED COUNT
//
// Runs a random program for each seed, on the platform with that name. A program has several threads, and each thread
// takes random steps of valid and invalid calls. The output is each thread's transcript, with every status and a hash
// of every result. It depends on nothing but the seed and the driver.
#include <dlfcn.h>

#include "random/thread.h"
#include "random/memory.h"
#include "random/execution.h"

enum { MAX_THREADS = 4, STEPS = 100 };

// A step that is listed twice is taken twice as often.
static void (*const steps[])(void) = {
	new_buffer, new_buffer, read_or_write_buffer, read_or_write_buffer, read_or_write_buffer, move_rectangle, copy_buffer, fill_buffer,
	map_buffer, migrate_buffer, query_buffer, use_sub_buffer, use_host_memory, new_image, use_image, use_image, use_shared_virtual_memory,
	switch_queue, switch_queue, query_queue, flush_or_finish, launch, launch, launch, new_kernel, query_kernel, use_unbuilt_program, use_sampler,
	marker_or_barrier, wait_for_event, wait_for_event, set_event_callback, hold_back, retain_and_release, query_machine,
};

static void make_objects(void) {
	self.queue = shared.queue;
	switch_queue();
	for (int i = 0; i < BUFFERS; i++)
		replace_buffer(&self.buffers[i]);
	new_image();
	new_kernel();
}

static void release_objects(void) {
	settle();
	for (int i = 0; i < BUFFERS; i++) { // through a copy, because the host may not be allowed to read the buffer
		cl_mem copy = MAKE(clCreateBuffer, shared.context, 0, self.buffers[i].size, NULL);
		ENQUEUE(clEnqueueCopyBuffer, self.buffers[i].handle, copy, 0, 0, self.buffers[i].size);
		ENQUEUE(clEnqueueReadBuffer, copy, CL_TRUE, 0, self.buffers[i].size, host_block());
		CALL(clReleaseMemObject(copy)), CALL(clReleaseMemObject(self.buffers[i].handle));
	}
	settle();
	CALL(clReleaseMemObject(self.image)), CALL(clReleaseKernel(self.kernel));
	for (int i = 0; i < EVENTS; i++)
		CALL(clReleaseEvent(self.events[i]));
	for (int i = 0; i < QUEUES; i++)
		CALL(clReleaseCommandQueue(self.queues[i]));
	for (int milliseconds = 0; self.callbacks_due > 0 && milliseconds < 20000; milliseconds++)
		usleep(1000);
	NOTE("%d callbacks are missing\n", self.callbacks_due);
}

// run_thread takes its seed as its argument, and returns its transcript.
static void *run_thread(void *seed) {
	char *text;
	size_t size;
	self.transcript = open_memstream(&text, &size);
	self.random = (uintptr_t)seed * 0x9e3779b97f4a7c15;
	make_objects();
	for (int i = 0; i < STEPS; i++) {
		self.may_err = false;
		if (self.used_blocks > BLOCKS - 4)
			settle();
		self.may_err = !shared.is_fragile;
		PICK(steps)();
	}
	self.may_err = false;
	release_objects();
	fclose(self.transcript);
	return text;
}

static void run_program(uintptr_t seed) {
	pthread_t threads[MAX_THREADS];
	int count = 2 + seed % (MAX_THREADS - 1);
	for (int i = 0; i < count; i++)
		MUST(pthread_create(&threads[i], NULL, run_thread, (void *)(seed * MAX_THREADS + i)) == 0);
	for (int i = 0; i < count; i++) {
		void *transcript;
		pthread_join(threads[i], &transcript);
		printf("seed %lu, thread %d\n%s", seed, i, (char *)transcript);
		free(transcript);
	}
	fflush(stdout);
}

int main(int argc, char **argv) {
	MUST(argc == 4);
	shared.platform = platform_named(argv[1]);
	shared.is_fragile = strstr(argv[1], "NVIDIA");
	OK(clGetDeviceIDs(shared.platform, CL_DEVICE_TYPE_ALL, 1, &shared.device, NULL));
	MUST(shared.context = clCreateContext(NULL, 1, &shared.device, NULL, NULL, NULL));
	MUST(shared.other_context = clCreateContext(NULL, 1, &shared.device, NULL, NULL, NULL));
	MUST(shared.queue = clCreateCommandQueue(shared.context, shared.device, 0, NULL));
	MUST(shared.program = clCreateProgramWithSource(shared.context, 1, &program_source, NULL, NULL));
	OK(clBuildProgram(shared.program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
	MUST(shared.constants = clCreateBuffer(shared.context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BLOCK_SIZE, host_block(), NULL));
	MUST(shared.other_buffer = clCreateBuffer(shared.other_context, CL_MEM_COPY_HOST_PTR, BLOCK_SIZE, host_block(), NULL));
	MUST(shared.other_event = clCreateUserEvent(shared.other_context, NULL));
	OK(clSetUserEventStatus(shared.other_event, CL_COMPLETE));

	Dl_info loader;
	MUST(dladdr(dlsym(RTLD_DEFAULT, "clFinish"), &loader));
	fprintf(stderr, "the loader is %s\n", loader.dli_fname);
	for (uintptr_t seed = atol(argv[2]), end = seed + atol(argv[3]); seed < end; seed++)
		run_program(seed);
}
