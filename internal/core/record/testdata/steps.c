// A program that takes the steps which its arguments name. Some do to its descriptors, its signals or the
// trace what real programs and their users do. NAMED is the trace's name. What it prints must not depend on cleat.
#include "common.h"
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { DESCRIPTORS = 64 };

static struct side side;
static int own_file = -1;
static sigjmp_buf after_fault;
static struct sigaction replaced;

static void limit(int resource, rlim_t value) { MUST(setrlimit(resource, &(struct rlimit){value, value}) == 0); }

// take_over puts a file of the program's on every descriptor above 2 that is open.
static void take_over(void) {
	own_file = memfd_create("own", 0);
	for (int fd = 3; fd < DESCRIPTORS; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			MUST(dup2(own_file, fd) == fd);
}

static void write_named(int flags, size_t size) {
	int fd = open(getenv("NAMED"), O_WRONLY | O_CREAT | flags, 0600);
	MUST(write(fd, memset(malloc(size + 1), 'x', size), size) == (ssize_t)size && close(fd) == 0);
}

static void recover(int signal, siginfo_t *info, void *context) { siglongjmp(after_fault, info->si_code == BUS_ADRERR ? 1 : 2); }

// pass_on does what crash reporters do: it reports, and lets the action before it have the signal.
static void pass_on(int signal, siginfo_t *info, void *context) {
	MUST(write(1, "reported\n", 9) == 9 && sigaction(SIGBUS, &replaced, NULL) == 0);
}

static void handle(void (*handler)(int, siginfo_t *, void *)) {
	MUST(sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, &replaced) == 0);
}

static void fault(int by_mapping) {
	volatile char *beyond_the_end = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
	int how = sigsetjmp(after_fault, 1);
	if (how == 0)
		by_mapping ? *beyond_the_end : raise(SIGBUS);
	printf("recovered %d\n", how);
}

static void take(const char *step) {
	long n;
	sigset_t all;
	struct sigaction action;
	struct stat file;
	cl_uint platforms;
#define STEP(name) if (!strcmp(step, name))
	STEP("open") side = open_side("Mock", 0);
	if (sscanf(step, "flush=%ld", &n) == 1)
		while (n--)
			OK(clFlush(side.queue));
	if (sscanf(step, "list=%ld", &n) == 1)
		while (n--)
			clGetPlatformIDs(0, NULL, &platforms);
	STEP("few-descriptors") limit(RLIMIT_NOFILE, DESCRIPTORS);
	STEP("close-standard") close(0), close(2);
	STEP("log") printf("log %d\n", write(2, "a line\n", 7) < 0 && errno == EBADF);
	STEP("next-descriptors") for (int i = 0; i < 8; i++) printf("%d\n", dup(1));
	STEP("close-all") for (int fd = 3; fd < DESCRIPTORS; fd++) close(fd);
	STEP("take-over") take_over();
	STEP("own-size") fstat(own_file, &file), printf("%ld bytes\n", (long)file.st_size);
	STEP("exhaust") while (dup(1) >= 0);
	STEP("no-memory") limit(RLIMIT_AS, 1 << 20);
	STEP("small-files") limit(RLIMIT_FSIZE, 100000);
	STEP("fork") if (fork() != 0) {
		int status;
		wait(&status), _exit(status != 0);
	}
	STEP("empty") write_named(O_TRUNC, 0);
	STEP("shorten") MUST(truncate(getenv("NAMED"), 5000) == 0);
	STEP("overwrite") write_named(O_TRUNC, 4 << 20);
	STEP("scribble") write_named(0, 4 << 20);
	STEP("remove") unlink(getenv("NAMED"));
	STEP("block-signals") sigfillset(&all), sigprocmask(SIG_BLOCK, &all, NULL);
	STEP("show-action") sigaction(SIGBUS, NULL, &action), printf("default %d\n", action.sa_handler == SIG_DFL);
	STEP("recover") handle(recover);
	STEP("pass-on") handle(pass_on);
	STEP("fault") fault(1);
	STEP("raise") fault(0);
}

int main(int argc, char **argv) {
	setbuf(stdout, NULL);
	limit(RLIMIT_CORE, 0);
	for (char **step = argv + 1; *step; step++)
		take(*step);
	puts("done");
}
