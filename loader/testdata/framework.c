// The part of a library like Apple's framework that has something to say. The test adds the other entry points.
#include <stdint.h>
#include <string.h>

typedef uintptr_t word;
int calls;

static word list(word handle, word *handles, unsigned *count) {
	calls++;
	if (handles)
		*handles = handle;
	if (count)
		*count = 1;
	return 0;
}

// The platform and the device are small numbers, of which the second is not even aligned.
word clGetPlatformIDs(unsigned room, word *platforms, unsigned *count) { return list(0x7fff0000, platforms, count); }
word clGetDeviceIDs(word platform, word type, unsigned room, word *devices, unsigned *count) { return list(0xffffffff, devices, count); }

word clEnqueueWriteBuffer(word queue, word buffer, word blocks, word offset, word size, word host, word waits, word wait_list, word *event) {
	return list(0x20000, event, NULL);
}

word clGetPlatformInfo(word platform, unsigned name, size_t room, char *value, size_t *size) {
	const char *text = name == 0x901 ? "OpenCL 1.2 opaque" : "Opaque";
	calls++;
	if (value)
		strcpy(value, text);
	if (size)
		*size = strlen(text) + 1;
	return 0;
}

word clGetExtensionFunctionAddress(void) { return calls++, 0; }
word clGetExtensionFunctionAddressForPlatform(void) { return calls++, 0; }
