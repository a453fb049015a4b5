// What the mock driver asks of the system: the state that lies beside its library, and a page that ends at an unmapped one.
#ifdef _WIN32
// The driver has its own use for these three names.
#define CONTEXT WindowsContext
#define CreatePipe WindowsPipe
#include <windows.h>
#undef CONTEXT
#undef CreatePipe
#undef TEXT

static void *map_state(void *code, size_t size) {
	HMODULE self;
	wchar_t path[4200];
	GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, code, &self);
	GetModuleFileNameW(self, path, 4096);
	HANDLE file = CreateFileW(wcscat(path, L".state"), GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
	return MapViewOfFile(CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL), FILE_MAP_WRITE, 0, 0, size);
}

static char *make_cliff(void) { return (char *)VirtualAlloc(VirtualAlloc(NULL, 8192, MEM_RESERVE, PAGE_NOACCESS), 4096, MEM_COMMIT, PAGE_READWRITE) + 4096; }
static void seal_before(char *cliff) { VirtualProtect(cliff - 4096, 4096, PAGE_READONLY, &(DWORD){0}); }
static void kill_self(void) { TerminateProcess(GetCurrentProcess(), 137); }

#else
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

static void *map_state(void *code, size_t size) {
	Dl_info self;
	char path[4200];
	dladdr(code, &self);
	int fd = open(strcat(realpath(self.dli_fname, path), ".state"), O_RDWR);
	void *state = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return state;
}

static char *make_cliff(void) {
	size_t page = getpagesize();
	char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(memory + page, page, PROT_NONE);
	return memory + page;
}

static void seal_before(char *cliff) { mprotect(cliff - getpagesize(), getpagesize(), PROT_READ); }
static void kill_self(void) { raise(SIGKILL); }
#endif
