package ccall_test

import (
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/ccall"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestRepairLeavesOnlySIGFPE(t *testing.T) {
	if !Alone(t) {
		return
	}
	library := open(t)
	ask := func(function string, s syscall.Signal) uintptr {
		return ccall.Call(library.Symbol(function), uintptr(s))
	}
	original, saved := ask("handler_of", syscall.SIGSEGV), ccall.SaveSignals()
	ccall.Call(library.Symbol("take_signals"))
	saved.Repair()
	if ask("handler_of", syscall.SIGSEGV) != original || ask("handler_of", syscall.SIGUSR1) != original {
		t.Error("Go's handlers are not back")
	}
	if ask("handler_of", syscall.SIGFPE) == original || uint32(ask("is_on_stack", syscall.SIGFPE)) != 1 {
		t.Error("SIGFPE should stay with the driver, on the signal stack")
	}
}
