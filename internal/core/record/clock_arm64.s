#include "textflag.h"

TEXT counter<>(SB), NOSPLIT|NOFRAME, $0
	MRS CNTVCT_EL0, R0
	RET

// A func value points at a word that holds the code's address.
GLOBL closure<>(SB), NOPTR, $8
DATA  closure<>(SB)/8, $counter<>(SB)
GLOBL ·readCounter(SB), NOPTR, $8
DATA  ·readCounter(SB)/8, $closure<>(SB)
