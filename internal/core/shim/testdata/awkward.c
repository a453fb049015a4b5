// Usage: awkward WAY. Correct programs that are hard on code which is loaded into them.
// Each prints how many times it has called clGetDeviceInfo, which is how often ask has run.
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "common.h"

static struct side s;
static long *asked; // shared with children

static void ask(void) {
	size_t size = 0;
	MUST(clGetDeviceInfo(s.device, CL_DEVICE_NAME, 0, NULL, &size) == CL_SUCCESS && size > 0);
	__atomic_fetch_add(asked, 1, __ATOMIC_SEQ_CST);
}

static void ask_often(int times) {
	while (times--)
		ask();
}

static void run_thread(void *(*work)(void *), size_t stack, void (*meanwhile)(void)) {
	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	MUST(!pthread_attr_setstacksize(&attributes, stack) && !pthread_create(&thread, &attributes, work, NULL));
	if (meanwhile)
		meanwhile();
	pthread_join(thread, NULL);
}

static void await_child(void) {
	int status;
	MUST(wait(&status) > 0 && status == 0);
}

static void on_alarm(int signal) { ask(); }

static void ask_in_signal_handler(void) {
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
	ask_often(300000);
	signal(SIGALRM, SIG_IGN);
}

// The system call runs no fork handlers.
static void fork_without_handlers(void) {
	pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	ask_often(100000);
	if (child == 0)
		_exit(0);
	await_child();
}

static int forking = 1;

static void hold_and_drop(void) { OK(clRetainMemObject(s.buffer) | clReleaseMemObject(s.buffer)); }

static void *churn(void *unused) {
	while (__atomic_load_n(&forking, __ATOMIC_SEQ_CST))
		hold_and_drop(), sched_yield();
	return NULL;
}

// Under --check, the other thread holds a lock of cleat's at some of these forks.
static void fork_often(void) {
	for (int i = 0; i < 40; i++) {
		if (!fork())
			alarm(60), hold_and_drop(), ask(), _exit(0);
		await_child();
	}
	__atomic_store_n(&forking, 0, __ATOMIC_SEQ_CST);
}

static pthread_barrier_t limited;

static void *ask_after_limit(void *unused) {
	pthread_barrier_wait(&limited);
	ask_often(1000);
	return NULL;
}

static void forbid_mappings(void) {
	MUST(!setrlimit(RLIMIT_AS, &(struct rlimit){1 << 20, RLIM_INFINITY}));
	pthread_barrier_wait(&limited);
}

static void build_with(void (*callback)(cl_program, void *)) { OK(clBuildProgram(s.program, 0, NULL, NULL, callback, NULL)); }

static jmp_buf escape;

static void jump_out(cl_program program, void *unused) { ask(), longjmp(escape, 1); }

static void jump_out_of_callbacks(void) {
	for (volatile int i = 0; i < 5000; i++)
		if (!setjmp(escape))
			build_with(jump_out);
}

static void nest(cl_program program, void *unused) {
	if (ask(), *asked < 200)
		build_with(nest);
}

static ucontext_t caller, coroutine;

static void yield(cl_program program, void *unused) { ask(), swapcontext(&coroutine, &caller); }

static void build_in_coroutine(void) { build_with(yield); }

// A call stays open on another stack while this one makes calls, and then returns.
static void suspend_a_call(void) {
	static char stack[1 << 16];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){stack, 0, sizeof stack}, coroutine.uc_link = &caller;
	makecontext(&coroutine, build_in_coroutine, 0);
	swapcontext(&caller, &coroutine);
	ask();
	swapcontext(&caller, &coroutine);
	ask();
}

static void *start_and_ask(void *unused) {
	s = open_side("", 0);
	ask();
	return NULL;
}

int main(int argc, char **argv) {
	const char *way = argv[1];
	asked = mmap(NULL, sizeof *asked, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!strcmp(way, "small stack"))
		run_thread(start_and_ask, PTHREAD_STACK_MIN + 8192, NULL); // ocl-icd needs the extra room
	else
		s = open_side("", 0);

	if (!strcmp(way, "signal handler"))
		ask_in_signal_handler();
	if (!strcmp(way, "raw fork"))
		fork_without_handlers();
	if (!strcmp(way, "busy fork"))
		run_thread(churn, 1 << 20, fork_often);
	if (!strcmp(way, "no memory")) {
		pthread_barrier_init(&limited, NULL, 2);
		run_thread(ask_after_limit, 1 << 20, forbid_mappings);
		setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
	}
	if (!strcmp(way, "longjmp"))
		jump_out_of_callbacks();
	if (!strcmp(way, "deep nesting"))
		build_with(nest);
	if (!strcmp(way, "coroutine"))
		suspend_a_call();
	if (!strcmp(way, "null name"))
		ask(), MUST(!clGetExtensionFunctionAddressForPlatform(s.platform, NULL) && !clGetExtensionFunctionAddress(NULL));

	if (strcmp(way, "longjmp")) // there, the last call is left open
		close_side(s);
	printf("%ld\n", *asked);
	return 0;
}
