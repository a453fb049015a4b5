//go:build linux

#include "go_asm.h"
#include "textflag.h"

#define TABLE_OF(handle) \
	CMPQ  handle, $4096; \
	JB    full;          \
	TESTQ $7, handle;    \
	JNZ   full;          \
	MOVQ  (handle), AX;  \
	CMPQ  AX, shortcut_table(R10); \
	JNE   full

// The stub's index is in R11. Only that, R10 and AX are free.
TEXT ·Shortcut(SB), NOSPLIT|NOFRAME, $0
	IMUL3Q $shortcut__size, R11, AX
	LEAQ   ·shortcuts(SB), R10
	ADDQ   AX, R10
	CMPQ   shortcut_table(R10), $0
	JEQ    full
	TABLE_OF(DI)
	CMPB   shortcut_peer(R10), $0
	JEQ    argument
	TABLE_OF(SI)

argument:
	CMPB shortcut_argument(R10), $0
	JEQ  list
	CMPQ DX, $8
	JNE  list
	CMPQ AX, ·checker(SB)                  // its SoleOwnerTable
	JNE  full

list:
	MOVBQZX shortcut_list(R10), AX
	TESTQ   AX, AX
	JZ      send
	CMPQ    (SP)(AX*8), $0
	JNE     full

send:
	MOVQ shortcut_target(R10), AX
	JMP  AX

full:
	JMP ·Entry(SB)
