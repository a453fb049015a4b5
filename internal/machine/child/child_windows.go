package child

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"

	"golang.org/x/sys/windows"
)

// PassPipe makes a child inherit a pipe, and returns its handle there.
func PassPipe(cmd *exec.Cmd, pipe *os.File) uintptr {
	handle := pipe.Fd()
	_ = windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT) // on failure, Start reports the error
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(handle)}}
	cmd.Env = append(cmd.Env, "GOTRACEBACK=none") // so that a dump of goroutines does not push out what the driver printed
	return handle
}

// Prepare runs in the child.
func Prepare(pipe uintptr) { syscall.CloseOnExec(syscall.Handle(pipe)) }

// Kill kills a child.
func Kill(child *os.Process) { _ = child.Kill() }

// exception matches Go's message for a fault on one of its own threads.
// After a fault on a driver's thread, the exception code is the exit status instead.
var exception = regexp.MustCompile(`(?m)^Exception (0x[0-9a-f]{8}) `)

func crashCause(state *os.ProcessState, output string) string {
	const lowestException = 0xc0000000
	if status := uint32(state.ExitCode()); status >= lowestException && status != ^uint32(0) {
		return fmt.Sprintf("exception %#x", status)
	} else if match := exception.FindStringSubmatch(output); match != nil {
		return "exception " + match[1]
	}
	return ""
}
