//go:build linux

#include "textflag.h"

// There is no shortcut here, since none could be measured.
TEXT ·Shortcut(SB), NOSPLIT|NOFRAME, $0
	JMP ·Entry(SB)
