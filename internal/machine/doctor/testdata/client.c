// A program that makes the call CALL. It first creates the file that MARK names, to show that it was run.
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
	if (getenv("MARK"))
		fclose(fopen(getenv("MARK"), "w"));
	return !CALL;
}
