// Usage: inherited                       prints the state that this process has inherited
//        inherited SETTING... -- COMMAND changes that state, and executes the command
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// The C library hides the signals that it uses itself, so these go to the kernel.
struct action { unsigned long handler, flags, restorer, mask; };
static void sigaction_raw(int signal, struct action *set, struct action *get) { syscall(SYS_rt_sigaction, signal, set, get, 8); }
static void block(unsigned long set, unsigned long *get) { syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, get, 8); }

// The report goes to the file that REPORT names, since the standard output may be closed.
static int report(void) {
	int flags[64];
	for (int descriptor = 0; descriptor < 64; descriptor++)
		flags[descriptor] = fcntl(descriptor, F_GETFL);
	FILE *out = fopen(getenv("REPORT"), "a");
	for (int descriptor = 0; descriptor < 64; descriptor++)
		if (flags[descriptor] >= 0)
			fprintf(out, "descriptor %d has the flags %#x\n", descriptor, flags[descriptor]);
	unsigned long ignored = 0, blocked;
	for (int signal = 1; signal <= 64; signal++) {
		struct action action = {0};
		sigaction_raw(signal, NULL, &action);
		ignored |= action.handler << (signal - 1);
	}
	block(0, &blocked);
	fprintf(out, "ignored %lx\nblocked %lx\numask %o\n", ignored, blocked, umask(0));
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit limit;
		getrlimit(resource, &limit);
		fprintf(out, "limit %d is %ld of %ld\n", resource, (long)limit.rlim_cur, (long)limit.rlim_max);
	}
	return fclose(out) ? 1 : 7;
}

int main(int argc, char **argv) {
	if (argc == 1)
		return report();
	char **setting = argv + 1;
	for (; strcmp(*setting, "--"); setting++) {
		unsigned long n, value;
		struct rlimit limit;
		if (sscanf(*setting, "ignore=%lx", &n) == 1) {
			for (int signal = 1; signal <= 64; signal++)
				sigaction_raw(signal, &(struct action){n >> (signal - 1) & 1}, NULL);
		} else if (sscanf(*setting, "block=%lx", &n) == 1) {
			block(n, NULL);
		} else if (sscanf(*setting, "close=%lu", &n) == 1) {
			close(n);
		} else if (sscanf(*setting, "null=%lu", &n) == 1) { // just as Go's runtime fills a closed descriptor
			int null = open("/dev/null", O_RDWR | O_CLOEXEC);
			dup2(null, n);
		} else if (sscanf(*setting, "nonblocking=%lu", &n) == 1) {
			fcntl(n, F_SETFL, O_NONBLOCK);
		} else if (sscanf(*setting, "umask=%lo", &n) == 1) {
			umask(n);
		} else if (sscanf(*setting, "limit=%lu,%lu", &n, &value) == 2 && getrlimit(n, &limit) == 0) {
			limit.rlim_cur = value;
			setrlimit(n, &limit);
		} else {
			return 2;
		}
	}
	execvp(setting[1], setting + 1);
	return 127;
}
