// Prints the size of a page. With an argument, it makes five calls that are right only if that is 4 KiB.
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv) {
	for (int i = 0; i < 3; i++)
		assert((size_t)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) % getpagesize() == 0);
	printf("%d\n", getpagesize());
	if (argc > 1) {
		char *inside = (char *)mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
		mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), 4096);
		mmap(inside, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		mprotect(inside, 4096, PROT_NONE);
		madvise(inside, 4096, MADV_DONTNEED);
		munmap(inside, 4096);
	}
	return 0;
}
