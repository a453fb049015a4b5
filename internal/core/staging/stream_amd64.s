#include "textflag.h"

TEXT streamLines<>(SB), NOSPLIT|NOFRAME, $0
line:
	MOVOU  0(BX), X0
	MOVOU  16(BX), X1
	MOVOU  32(BX), X2
	MOVOU  48(BX), X3
	MOVNTO X0, 0(AX)
	MOVNTO X1, 16(AX)
	MOVNTO X2, 32(AX)
	MOVNTO X3, 48(AX)
	ADDQ   $64, AX
	ADDQ   $64, BX
	SUBQ   $64, CX
	JNZ    line
	SFENCE
	RET

TEXT spin<>(SB), NOSPLIT|NOFRAME, $0
	PAUSE
	RET

// A func value points at a word that holds the code's address.
GLOBL streamClosure<>(SB), NOPTR, $8
DATA  streamClosure<>(SB)/8, $streamLines<>(SB)
GLOBL ·stream(SB), NOPTR, $8
DATA  ·stream(SB)/8, $streamClosure<>(SB)
GLOBL pauseClosure<>(SB), NOPTR, $8
DATA  pauseClosure<>(SB)/8, $spin<>(SB)
GLOBL ·pause(SB), NOPTR, $8
DATA  ·pause(SB)/8, $pauseClosure<>(SB)
