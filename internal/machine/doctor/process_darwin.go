package doctor

import (
	"syscall"

	"github.com/cleat-cl/cleat/internal/ccall"
)

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// What leaves a child's group is out of reach here.
func adoptOrphans() {}
func endOrphans()   {}

func exitAsCWould([]ccall.Library) { ccall.Call(ccall.Global.Symbol("exit"), 0) }
