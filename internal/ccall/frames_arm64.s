#include "textflag.h"

// The chain ends where it leaves the goroutine's stack, as it does below a callback from C.
// A frame pointer lies just below its function's stack pointer.
TEXT ·ReadReturns(SB), NOSPLIT|NOFRAME, $0-8
	MOVD to+0(FP), R0
	ADD  $(14*8), R0, R1
	MOVD 8(g), R2        // g.stack.hi
	SUB  $16, RSP, R3
	MOVD R29, R4

next:
	CMP    R3, R4
	BLS    done
	CMP    R2, R4
	BHS    done
	MOVD   8(R4), R5
	MOVD.P R5, 8(R0)
	MOVD   R4, R3
	MOVD   (R4), R4
	CMP    R1, R0
	BNE    next

done:
	RET

TEXT ·CurrentGoroutine(SB), NOSPLIT|NOFRAME, $0-8
	MOVD g, ret+0(FP)
	RET
