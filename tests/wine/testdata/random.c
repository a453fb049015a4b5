// Go's runtime needs ProcessPrng from bcryptprimitives.dll, which Wine 8 lacks.
#include <windows.h>
#include <ntsecapi.h>

BOOL ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, size); }
