//go:build unix

package child

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/ccall"
)

// PassPipe makes a child inherit a pipe, and returns its descriptor there.
func PassPipe(cmd *exec.Cmd, pipe *os.File) uintptr {
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{pipe}, attributes()
	return 3
}

// Prepare runs in the child. It restores the default action of fault signals and turns core files off,
// so that the parent sees which signal a driver died of, and not a dump of goroutines.
func Prepare(pipe uintptr) {
	unix.CloseOnExec(int(pipe))
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	signal := ccall.Global.Symbol("signal")
	for _, fault := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGABRT, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP, unix.SIGSYS} {
		ccall.Call(signal, uintptr(fault), 0)
	}
}

// Kill kills a child, and the processes that it has started.
func Kill(child *os.Process) { _ = unix.Kill(-child.Pid, unix.SIGKILL) }

func crashCause(state *os.ProcessState, _ string) string {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	}
	return ""
}
