//go:build linux && !cleat_portable

#include "go_asm.h"
#include "textflag.h"

// Each trampoline runs on the system stack, with its argument in R0. A callback can move
// the goroutine's stack, so after the call a frame there is either left alone or found again.

#define LOAD_REGISTERS(frame) \
	LDP  (Frame_Args+0)(frame), (R0, R1);  \
	LDP  (Frame_Args+16)(frame), (R2, R3); \
	LDP  (Frame_Args+32)(frame), (R4, R5); \
	LDP  (Frame_Args+48)(frame), (R6, R7); \
	MOVD Frame_Target(frame), R16

#define COPY_PAIR(frame, offset) \
	LDP (Frame_Args+64+offset)(frame), (R10, R11); \
	STP (R10, R11), offset(RSP)

#define LOAD_ALL(frame) \
	COPY_PAIR(frame, 0);  \
	COPY_PAIR(frame, 16); \
	COPY_PAIR(frame, 32); \
	COPY_PAIR(frame, 48); \
	LOAD_REGISTERS(frame)

#define OPEN \
	SUB $112, RSP;          \
	STP (R19, R20), 64(RSP); \
	STP (R21, R30), 80(RSP)

#define CLOSE \
	LDP 64(RSP), (R19, R20); \
	LDP 80(RSP), (R21, R30); \
	ADD $112, RSP;           \
	RET

TEXT short<>(SB), NOSPLIT|NOFRAME, $0
	MOVD R0, R9
	LOAD_REGISTERS(R9)
	JMP  (R16)

TEXT long<>(SB), NOSPLIT|NOFRAME, $0
	OPEN
	MOVD R0, R9
	LOAD_ALL(R9)
	CALL (R16)
	CLOSE

TEXT value<>(SB), NOSPLIT|NOFRAME, $0
	OPEN
	MOVD R0, R19
	CALL _cgo_topofstack(SB)
	SUB  R0, R19, R20
	MOVD ZR, 96(RSP)
	MOVD Frame_Result(R19), R1
	TBNZ $63, R1, call
	ADD  $96, RSP, R2
	ADD  R1<<3, R19, R1
	MOVD R2, Frame_Args(R1)

call:
	LOAD_ALL(R19)
	CALL (R16)
	MOVD R0, R21
	CALL _cgo_topofstack(SB)
	ADD  R20, R0
	MOVD R21, Frame_Result(R0)
	MOVW 96(RSP), R0
	CLOSE

// The frames are on the heap. The first one's Result counts the calls that succeeded.
TEXT batch<>(SB), NOSPLIT|NOFRAME, $0
	OPEN
	MOVD batch_next(R0), R19
	MOVD batch_left(R0), R20
	MOVD R19, R21
	MOVD ZR, Frame_Result(R21)

next:
	LOAD_ALL(R19)
	CALL  (R16)
	CBNZW R0, done
	MOVD  Frame_Result(R21), R1
	ADD   $1, R1
	MOVD  R1, Frame_Result(R21)
	ADD   $Frame__size, R19
	SUB   $1, R20
	CBNZ  R20, next

done:
	CLOSE

#define EXPORT(name, trampoline) \
	GLOBL name(SB), NOPTR|RODATA, $8; \
	DATA  name(SB)/8, $trampoline(SB)

EXPORT(·callShort, short<>)
EXPORT(·callLong, long<>)
EXPORT(·callValue, value<>)
EXPORT(·callBatch, batch<>)
