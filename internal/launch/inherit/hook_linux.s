//go:build amd64 || arm64

#include "textflag.h"

// Go offers no way to run code before its runtime starts. But the runtime's entry point first calls runtime.check,
// a self-test of the compiler that has no other effect. It calls it through a generated wrapper, which the linker
// allows to be defined more than once. This definition replaces that wrapper, so capture runs instead of the self-test.
// The linker keeps the largest definition, which is why this one is padded.
TEXT runtime·check(SB), DUPOK|NOSPLIT|NOFRAME, $0-0
	JMP	·capture(SB)
	PCALIGN	$128
	UNDEF
