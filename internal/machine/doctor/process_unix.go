//go:build unix

package doctor

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/ccall"
)

// prepareChild returns the descriptor under which the child will find a file.
func prepareChild(cmd *exec.Cmd, results *os.File) uintptr {
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{results}, childAttributes()
	return 3
}

// beginChild lets a fault end the process by its signal, and not with Go's account of its goroutines or a core file.
func beginChild(results uintptr) {
	unix.CloseOnExec(int(results))
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	signal := ccall.Global.Symbol("signal")
	for _, fault := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGABRT, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS} {
		ccall.Call(signal, uintptr(fault), 0)
	}
}

func kill(child *os.Process) { _ = unix.Kill(-child.Pid, unix.SIGKILL) }

func crashCause(state *os.ProcessState, _ string) string {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	}
	return ""
}
