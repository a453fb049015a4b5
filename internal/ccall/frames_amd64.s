#include "textflag.h"

// The chain ends where it leaves the goroutine's stack, as it does below a callback from C.
TEXT ·ReadReturns(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ to+0(FP), DI
	LEAQ (14*8)(DI), SI
	MOVQ (TLS), DX
	MOVQ 8(DX), DX      // g.stack.hi
	MOVQ SP, BX
	MOVQ BP, AX

next:
	CMPQ AX, BX
	JLS  done
	CMPQ AX, DX
	JCC  done
	MOVQ 8(AX), CX
	MOVQ CX, (DI)
	MOVQ AX, BX
	MOVQ (AX), AX
	ADDQ $8, DI
	CMPQ DI, SI
	JNE  next

done:
	RET

TEXT ·CurrentGoroutine(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET
