// Usage: plugins LIBRARY... Loads each library, calls its function work, and unloads it. Fails unless all have the same address.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv) {
	int (*first)(void) = NULL;
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		int (*work)(void) = dlsym(library, "work");
		if (work() || dlclose(library) || dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD))
			return 1;
		if (first && work != first)
			return 2;
		first = i > 1 ? work : NULL; // the first call loads more libraries
	}
	return 0;
}
