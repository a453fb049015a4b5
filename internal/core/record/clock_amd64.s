#include "textflag.h"

TEXT counter<>(SB), NOSPLIT|NOFRAME, $0
	BYTE $0x0f; BYTE $0x0d; BYTE $0x88; LONG $1024 // PREFETCHW 1024(AX)
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	RET

// A func value points at a word that holds the code's address.
GLOBL closure<>(SB), NOPTR, $8
DATA  closure<>(SB)/8, $counter<>(SB)
GLOBL ·readCounter(SB), NOPTR, $8
DATA  ·readCounter(SB)/8, $closure<>(SB)
