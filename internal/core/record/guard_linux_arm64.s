#include "go_asm.h"
#include "textflag.h"

// guard_linux.go describes this handler. Another handler may call it, so it uses only registers that C lets a function change.

// R0 is the signal, R1 the siginfo, R2 the context, and R9 the level.
TEXT handle<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $·guard(SB), R10
	MOVD $signalAction__size, R11
	MADD R11, R10, R9, R9
	ADD  $guardState_replaced, R9     // the action that this level replaced
	MOVW 8(R1), R15                   // si_code
	CMP  $const_busAddressError, R15
	BNE  passOn
	MOVD guardState_used(R10), R11
	ADD  $(guardState_slots-guardSlot__size), R10

nextSlot:
	CBZ  R11, passOn
	SUB  $1, R11
	ADD  $guardSlot__size, R10
	MOVD guardSlot_pages(R10), R12
	AND  $4095, R12, R13
	SUB  R13, R12                  // the region's address
	LSL  $12, R13                  // and its size
	MOVD 16(R1), R14               // si_addr
	SUB  R12, R14
	CMP  R13, R14
	BHS  nextSlot

	MOVD guardSlot_alarm(R10), R11
	CBZ  R11, replace
	MOVD ZR, (R11)

replace:
	MOVD R12, R0
	MOVD R13, R1
	MOVD $const_readAndWrite, R2
	MOVD $const_zerosInPlace, R3
	MOVD $-1, R4
	MOVD ZR, R5
	MOVD $const_sysMmap, R8
	SVC
	CMP  R12, R0
	BNE  stepAside
	RET

passOn:
	MOVD signalAction_handler(R9), R10
	CMP  $const_signalIgnore, R10
	BLS  stepAside
	MOVD signalAction_flags(R9), R11
	TBNZ $31, R11, stepAside           // SA_RESETHAND
	MOVD R10, R16                      // a function that is protected by BTI accepts a jump only through R16 or R17
	JMP  (R16)

// Only the kernel can carry out the action in R9, so it is put back.
// A fault happens again after the return, and a signal that a process sent is sent again.
stepAside:
	MOVD $const_sigbus, R0
	MOVD R9, R1
	MOVD ZR, R2
	MOVD $8, R3
	MOVD $const_sysSigaction, R8
	SVC
	CMP  $0, R15
	BGT  done
	MOVD $const_sysGettid, R8
	SVC
	MOVD $const_sigbus, R1
	MOVD $const_sysTkill, R8
	SVC

done:
	RET

#define LEVEL(name, level) \
TEXT name(SB), NOSPLIT|NOFRAME, $0; \
	MOVD $level, R9; \
	JMP  handle<>(SB)

LEVEL(level0<>, 0)
LEVEL(level1<>, 1)
LEVEL(level2<>, 2)
LEVEL(level3<>, 3)

// Unwinders know a signal's frame by exactly these instructions.
TEXT restore<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $139, R8 // SYS_RT_SIGRETURN
	SVC

GLOBL ·guardEntries(SB), NOPTR, $32
DATA  ·guardEntries+0(SB)/8, $level0<>(SB)
DATA  ·guardEntries+8(SB)/8, $level1<>(SB)
DATA  ·guardEntries+16(SB)/8, $level2<>(SB)
DATA  ·guardEntries+24(SB)/8, $level3<>(SB)
GLOBL ·guardRestorer(SB), NOPTR, $8
DATA  ·guardRestorer(SB)/8, $restore<>(SB)
