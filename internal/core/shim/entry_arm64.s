//go:build linux

#include "go_asm.h"
#include "textflag.h"

// The frame holds the arguments that go on the stack, a call, and the registers that C expects back.
#define CALL_AT 64
#define LOCALS ((CALL_AT+call__size+15)/16*16)
#define SAVED 160
#define FIELD(offset) (CALL_AT+offset)(RSP)

#define COPY_PAIR(offset) \
	LDP FIELD(call_Call+64+offset), (R10, R11); \
	STP (R10, R11), offset(RSP)

// The stub's index is in R17. The unwind table of package launch describes the first eight instructions.
TEXT ·Entry(SB), NOSPLIT|NOFRAME, $0
	SUB   $SAVED, RSP
	STP   (R29, R30), 144(RSP)
	STP   (R19, R20), 128(RSP)
	STP   (R21, R22), 112(RSP)
	STP   (R23, R24), 96(RSP)
	STP   (R25, R26), 80(RSP)
	STP   (R27, g), 64(RSP)
	ADD   $144, RSP, R29
	FSTPD (F8, F9), 48(RSP)
	FSTPD (F10, F11), 32(RSP)
	FSTPD (F12, F13), 16(RSP)
	FSTPD (F14, F15), 0(RSP)
	SUB   $LOCALS, RSP
	STP   (R0, R1), FIELD(call_Call+0)
	STP   (R2, R3), FIELD(call_Call+16)
	STP   (R4, R5), FIELD(call_Call+32)
	STP   (R6, R7), FIELD(call_Call+48)
	MOVD  R17, R19
	MOVWU ·threadKey(SB), R0
	MOVD  ZR, R2
	TBNZ  $31, R0, enter // noKey, which musl would take for an index
	MOVD  ·Libc+Imports_GetSpecific(SB), R16
	CALL  (R16)

	MOVD R0, R2

enter:
	ADD  $CALL_AT, RSP, R0
	MOVD R19, R1
	MOVD 8(R29), R3
	ADD  $16, R29, R4
	MRS  CNTVCT_EL0, R5
	MOVD $·ZeroG(SB), g
	MOVD ·Enter(SB), R26
	MOVD (R26), R16
	CALL (R16)
	MOVD R0, R16
	MOVD R1, R0
	CBZ  R16, answered

	// Go saves the frame pointer below the stack pointer, where a signal handler may overwrite it.
	ADD $(LOCALS+144), RSP, R29
	COPY_PAIR(0)
	COPY_PAIR(16)
	COPY_PAIR(32)
	COPY_PAIR(48)
	LDP  FIELD(call_Call+0), (R0, R1)
	LDP  FIELD(call_Call+16), (R2, R3)
	LDP  FIELD(call_Call+32), (R4, R5)
	LDP  FIELD(call_Call+48), (R6, R7)
	CALL (R16)

	MOVD R0, R1
	MRS  CNTVCT_EL0, R2
	ADD  $CALL_AT, RSP, R0
	MOVD ·Leave(SB), R26
	MOVD (R26), R16
	CALL (R16)

answered:
	ADD   $LOCALS, RSP
	FLDPD 0(RSP), (F14, F15)
	FLDPD 16(RSP), (F12, F13)
	FLDPD 32(RSP), (F10, F11)
	FLDPD 48(RSP), (F8, F9)
	LDP   64(RSP), (R27, g)
	LDP   80(RSP), (R25, R26)
	LDP   96(RSP), (R23, R24)
	LDP   112(RSP), (R21, R22)
	LDP   128(RSP), (R19, R20)
	LDP   144(RSP), (R29, R30)
	ADD   $SAVED, RSP
	RET

TEXT toC<>(SB), NOSPLIT|NOFRAME, $0
	SUB  $32, RSP
	STP  (R29, R30), 0(RSP)
	MOVD RSP, R29
	MOVD R0, R16
	MOVD R1, R0
	MOVD R2, R1
	MOVD R3, R2
	MOVD R4, R3
	MOVD R5, R4
	CALL (R16)
	LDP  0(RSP), (R29, R30)
	ADD  $32, RSP
	RET

// A func value points at a word that holds the code's address.
GLOBL closure<>(SB), NOPTR, $8
DATA  closure<>(SB)/8, $toC<>(SB)
GLOBL ·callC(SB), NOPTR, $8
DATA  ·callC(SB)/8, $closure<>(SB)

// toCWithArgs passes the 14 arguments that the longest transfer takes.
TEXT toCWithArgs<>(SB), NOSPLIT|NOFRAME, $0
	SUB  $80, RSP
	STP  (R29, R30), 48(RSP)
	ADD  $48, RSP, R29
	MOVD R0, R16
	MOVD R1, R17
	LDP  64(R17), (R0, R1)
	STP  (R0, R1), 0(RSP)
	LDP  80(R17), (R0, R1)
	STP  (R0, R1), 16(RSP)
	LDP  96(R17), (R0, R1)
	STP  (R0, R1), 32(RSP)
	LDP  0(R17), (R0, R1)
	LDP  16(R17), (R2, R3)
	LDP  32(R17), (R4, R5)
	LDP  48(R17), (R6, R7)
	CALL (R16)
	LDP  48(RSP), (R29, R30)
	ADD  $80, RSP
	RET

GLOBL argsClosure<>(SB), NOPTR, $8
DATA  argsClosure<>(SB)/8, $toCWithArgs<>(SB)
GLOBL ·askC(SB), NOPTR, $8
DATA  ·askC(SB)/8, $argsClosure<>(SB)

// callOnStack leaves room above the new frame, where the callee may save its arguments.
TEXT switchStack<>(SB), NOSPLIT|NOFRAME, $0
	MOVD RSP, R4
	STP  (R29, R30), -16(R3)
	MOVD R4, -24(R3)
	SUB  $16, R3, R29
	SUB  $96, R3
	MOVD R3, RSP
	MOVD R0, R26
	MOVD R1, R0
	MOVD R2, R1
	MOVD (R26), R16
	CALL (R16)
	LDP  80(RSP), (R29, R30)
	MOVD 72(RSP), R4
	MOVD R4, RSP
	RET

GLOBL switchClosure<>(SB), NOPTR, $8
DATA  switchClosure<>(SB)/8, $switchStack<>(SB)
GLOBL ·callOnStack(SB), NOPTR, $8
DATA  ·callOnStack(SB)/8, $switchClosure<>(SB)
