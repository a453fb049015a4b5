//go:build linux && !cleat_portable

#include "go_asm.h"
#include "textflag.h"

// Each trampoline runs on the system stack, with its argument in DI. A callback can move
// the goroutine's stack, so after the call a frame there is either left alone or found again.

#define LOAD_REGISTERS(frame) \
	MOVQ (Frame_Args+0)(frame), DI;  \
	MOVQ (Frame_Args+8)(frame), SI;  \
	MOVQ (Frame_Args+16)(frame), DX; \
	MOVQ (Frame_Args+24)(frame), CX; \
	MOVQ (Frame_Args+32)(frame), R8; \
	MOVQ (Frame_Args+40)(frame), R9

#define COPY_PAIR(frame, offset) \
	MOVUPS (Frame_Args+48+offset)(frame), X0; \
	MOVUPS X0, offset(SP)

#define LOAD_ALL(frame) \
	COPY_PAIR(frame, 0);  \
	COPY_PAIR(frame, 16); \
	COPY_PAIR(frame, 32); \
	COPY_PAIR(frame, 48); \
	COPY_PAIR(frame, 64); \
	LOAD_REGISTERS(frame)

TEXT short<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ DI, AX
	LOAD_REGISTERS(AX)
	MOVQ Frame_Target(AX), AX
	JMP  AX

TEXT long<>(SB), NOSPLIT|NOFRAME, $0
	ADJSP $88
	MOVQ  DI, AX
	LOAD_ALL(AX)
	CALL  Frame_Target(AX)
	ADJSP $-88
	RET

TEXT value<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BX
	PUSHQ R12
	ADJSP $88
	MOVQ  DI, BX
	CALL  _cgo_topofstack(SB)
	MOVQ  AX, R12
	MOVQ  $0, 80(SP)
	MOVQ  Frame_Result(BX), CX
	TESTQ CX, CX
	JS    call
	LEAQ  80(SP), AX
	MOVQ  AX, Frame_Args(BX)(CX*8)

call:
	LOAD_ALL(BX)
	CALL  Frame_Target(BX)
	SUBQ  R12, BX
	MOVQ  AX, R12
	CALL  _cgo_topofstack(SB)
	MOVQ  R12, Frame_Result(BX)(AX*1)
	MOVL  80(SP), AX
	ADJSP $-88
	POPQ  R12
	POPQ  BX
	RET

// The frames are on the heap. The first one's Result counts the calls that succeeded.
TEXT batch<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BX
	PUSHQ R12
	PUSHQ R13
	ADJSP $80
	MOVQ  batch_next(DI), BX
	MOVQ  batch_left(DI), R12
	MOVQ  BX, R13
	MOVQ  $0, Frame_Result(R13)

next:
	LOAD_ALL(BX)
	CALL  Frame_Target(BX)
	TESTL AX, AX
	JNZ   done
	INCQ  Frame_Result(R13)
	ADDQ  $Frame__size, BX
	DECQ  R12
	JNZ   next

done:
	ADJSP $-80
	POPQ  R13
	POPQ  R12
	POPQ  BX
	RET

#define EXPORT(name, trampoline) \
	GLOBL name(SB), NOPTR|RODATA, $8; \
	DATA  name(SB)/8, $trampoline(SB)

EXPORT(·callShort, short<>)
EXPORT(·callLong, long<>)
EXPORT(·callValue, value<>)
EXPORT(·callBatch, batch<>)
