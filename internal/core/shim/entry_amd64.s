//go:build linux

#include "go_asm.h"
#include "textflag.h"

// The frame holds the arguments that go on the stack, and then a call.
#define CALL_AT 80
#define FRAME ((CALL_AT+call__size+15)/16*16+8)
#define FIELD(offset) (CALL_AT+offset)(SP)

#define COPY_PAIR(offset) \
	MOVQ FIELD(call_Call+48+offset), R10; \
	MOVQ FIELD(call_Call+56+offset), R11; \
	MOVQ R10, offset(SP);                 \
	MOVQ R11, (offset+8)(SP)

#define READ_COUNTER(to) \
	RDTSC;       \
	SHLQ $32, DX; \
	LEAQ (AX)(DX*1), to

// The stub's index is in R11. The unwind table of package launch describes the first seven instructions.
TEXT ·Entry(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BP
	MOVQ  SP, BP
	PUSHQ BX
	PUSHQ R12
	PUSHQ R13
	PUSHQ R14
	PUSHQ R15
	ADJSP $FRAME
	MOVQ  DI, FIELD(call_Call+0)
	MOVQ  SI, FIELD(call_Call+8)
	MOVQ  DX, FIELD(call_Call+16)
	MOVQ  CX, FIELD(call_Call+24)
	MOVQ  R8, FIELD(call_Call+32)
	MOVQ  R9, FIELD(call_Call+40)
	MOVQ  R11, BX
	MOVL  ·threadKey(SB), DI
	XORL  CX, CX
	CMPL  DI, $-1                // noKey, which musl would take for an index
	JEQ   enter
	MOVQ  ·Libc+Imports_GetSpecific(SB), AX
	CALL  AX

	MOVQ  AX, CX
	TESTQ AX, AX
	JZ    enter
	CMPB  thread_counter(AX), $0
	JEQ   enter
	MOVQ  thread_lane(AX), AX
	BYTE  $0x0f; BYTE $0x0d; BYTE $0x88; LONG $1024 // PREFETCHW 1024(AX), as the lane's clock does
	BYTE  $0x0f; BYTE $0x0d; BYTE $0x88; LONG $1088
	READ_COUNTER(R8)

enter:
	LEAQ  FIELD(0), AX
	MOVQ  8(BP), DI
	LEAQ  16(BP), SI
	LEAQ  ·ZeroG(SB), R14
	XORPS X15, X15
	MOVQ  ·Enter(SB), DX
	MOVQ  (DX), R12
	CALL  R12
	TESTQ AX, AX
	JZ    answered
	CMPQ  BX, $6
	JLE   registers
	COPY_PAIR(0)
	COPY_PAIR(16)
	COPY_PAIR(32)
	COPY_PAIR(48)
	COPY_PAIR(64)

registers:
	MOVQ FIELD(call_Call+0), DI
	MOVQ FIELD(call_Call+8), SI
	MOVQ FIELD(call_Call+16), DX
	MOVQ FIELD(call_Call+24), CX
	MOVQ FIELD(call_Call+32), R8
	MOVQ FIELD(call_Call+40), R9
	CALL AX

	MOVQ  AX, BX
	CMPB  FIELD(call_ending), $0
	JEQ   answered
	READ_COUNTER(CX)
	LEAQ  FIELD(0), AX
	XORPS X15, X15
	MOVQ  ·Leave(SB), DX
	MOVQ  (DX), R12
	CALL  R12
	MOVQ  AX, BX

answered:
	MOVQ  BX, AX
	ADJSP $-FRAME
	POPQ  R15
	POPQ  R14
	POPQ  R13
	POPQ  R12
	POPQ  BX
	POPQ  BP
	RET

// Go keeps the stack aligned to 8 bytes, and C wants 16. The bytes hide this from the assembler's bookkeeping.
TEXT toC<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BP
	MOVQ  SP, BP
	LONG  $0xf0e48348            // ANDQ $-16, SP
	MOVQ  DI, DX
	MOVQ  BX, DI
	XCHGQ CX, SI
	CALL  AX
	XORPS X15, X15
	BYTE  $0x48; WORD $0xec89 // MOVQ BP, SP
	POPQ  BP
	RET

// A func value points at a word that holds the code's address.
GLOBL closure<>(SB), NOPTR, $8
DATA  closure<>(SB)/8, $toC<>(SB)
GLOBL ·callC(SB), NOPTR, $8
DATA  ·callC(SB)/8, $closure<>(SB)

#define PUSH_ARGUMENT(offset) BYTE $0xff; BYTE $0x73; BYTE $offset // PUSHQ offset(BX)

// toCWithArgs passes the 14 arguments that the longest transfer takes.
TEXT toCWithArgs<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BP
	MOVQ  SP, BP
	LONG  $0xf0e48348            // ANDQ $-16, SP
	PUSH_ARGUMENT(104)
	PUSH_ARGUMENT(96)
	PUSH_ARGUMENT(88)
	PUSH_ARGUMENT(80)
	PUSH_ARGUMENT(72)
	PUSH_ARGUMENT(64)
	PUSH_ARGUMENT(56)
	PUSH_ARGUMENT(48)
	MOVQ  0(BX), DI
	MOVQ  8(BX), SI
	MOVQ  16(BX), DX
	MOVQ  24(BX), CX
	MOVQ  32(BX), R8
	MOVQ  40(BX), R9
	CALL  AX
	XORPS X15, X15
	BYTE  $0x48; WORD $0xec89 // MOVQ BP, SP
	POPQ  BP
	RET

GLOBL argsClosure<>(SB), NOPTR, $8
DATA  argsClosure<>(SB)/8, $toCWithArgs<>(SB)
GLOBL ·askC(SB), NOPTR, $8
DATA  ·askC(SB)/8, $argsClosure<>(SB)

// callOnStack leaves room above the new frame, where the callee may save its arguments.
TEXT switchStack<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BP
	MOVQ  SP, BP
	LONG  $0xc0678d48            // LEAQ -64(DI), SP
	MOVQ  AX, DX
	MOVQ  BX, AX
	MOVQ  CX, BX
	MOVQ  (DX), R12
	CALL  R12
	BYTE  $0x48; WORD $0xec89 // MOVQ BP, SP
	POPQ  BP
	RET

GLOBL switchClosure<>(SB), NOPTR, $8
DATA  switchClosure<>(SB)/8, $switchStack<>(SB)
GLOBL ·callOnStack(SB), NOPTR, $8
DATA  ·callOnStack(SB)/8, $switchClosure<>(SB)
