#include "go_asm.h"
#include "textflag.h"

// guard_linux.go describes this handler. Another handler may call it, so it uses only registers that C lets a function change.

// DI is the signal, SI the siginfo, DX the context, and R8 the level.
TEXT handle<>(SB), NOSPLIT|NOFRAME, $0
	CMPL 8(SI), $const_busAddressError // si_code
	JNE  passOn
	LEAQ ·guard(SB), R10
	MOVQ guardState_used(R10), CX
	ADDQ $(guardState_slots-guardSlot__size), R10

nextSlot:
	SUBQ $1, CX
	JCS  passOn
	ADDQ $guardSlot__size, R10
	MOVQ guardSlot_pages(R10), AX
	MOVQ AX, R11
	ANDQ $~4095, AX                // the region's address
	ANDQ $4095, R11
	SHLQ $12, R11                  // and its size
	MOVQ 16(SI), R9                // si_addr
	SUBQ AX, R9
	CMPQ R9, R11
	JCC  nextSlot

	MOVQ  guardSlot_alarm(R10), CX
	TESTQ CX, CX
	JZ    replace
	MOVQ  $0, (CX)

replace:
	MOVQ AX, DI
	MOVQ R11, SI
	MOVL $const_readAndWrite, DX
	MOVL $const_zerosInPlace, R10
	MOVQ $-1, R8
	XORL R9, R9
	MOVL $const_sysMmap, AX
	SYSCALL
	CMPQ AX, DI
	JNE  fail
	RET

fail:
	LEAQ ·guard+guardState_replaced(SB), R9
	MOVL $const_busAddressError, R8
	JMP  stepAside

passOn:
	LEAQ  ·guard+guardState_replaced(SB), R9
	IMULQ $signalAction__size, R8
	ADDQ  R8, R9
	MOVL  8(SI), R8
	MOVQ  signalAction_handler(R9), AX
	CMPQ  AX, $const_signalIgnore
	JLS   stepAside
	BTQ   $31, signalAction_flags(R9)  // SA_RESETHAND
	JCS   stepAside
	JMP   AX

// Only the kernel can carry out the action in R9, so it is put back. R8 is si_code.
// A fault happens again after the return, and a signal that a process sent is sent again.
stepAside:
	MOVL  $const_sigbus, DI
	MOVQ  R9, SI
	XORL  DX, DX
	MOVL  $8, R10
	MOVL  $const_sysSigaction, AX
	SYSCALL
	TESTL R8, R8
	JGT   done
	MOVL  $const_sysGettid, AX
	SYSCALL
	MOVL  AX, DI
	MOVL  $const_sigbus, SI
	MOVL  $const_sysTkill, AX
	SYSCALL

done:
	RET

#define LEVEL(name, level) \
TEXT name(SB), NOSPLIT|NOFRAME, $0; \
	MOVL $level, R8; \
	JMP  handle<>(SB)

LEVEL(level0<>, 0)
LEVEL(level1<>, 1)
LEVEL(level2<>, 2)
LEVEL(level3<>, 3)

// Unwinders know a signal's frame by exactly these bytes.
TEXT restore<>(SB), NOSPLIT|NOFRAME, $0
	LONG $0x0fc0c748; WORD $0; BYTE $0 // MOVQ $SYS_RT_SIGRETURN, AX
	SYSCALL

GLOBL ·guardEntries(SB), NOPTR, $32
DATA  ·guardEntries+0(SB)/8, $level0<>(SB)
DATA  ·guardEntries+8(SB)/8, $level1<>(SB)
DATA  ·guardEntries+16(SB)/8, $level2<>(SB)
DATA  ·guardEntries+24(SB)/8, $level3<>(SB)
GLOBL ·guardRestorer(SB), NOPTR, $8
DATA  ·guardRestorer(SB)/8, $restore<>(SB)
