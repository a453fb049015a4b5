#include "textflag.h"

TEXT ·assembly(SB), NOSPLIT, $0
	RET
