package inventory

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/cleat-cl/cleat/internal/ccall"
)

// passPipe makes the probe inherit a pipe, and returns its handle there.
func passPipe(cmd *exec.Cmd, pipe *os.File) uintptr {
	handle := pipe.Fd()
	_ = windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT) // on failure, Start reports the error
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(handle)}}
	cmd.Env = append(cmd.Env, "GOTRACEBACK=none") // so that a dump of goroutines does not push out what the driver printed
	return handle
}

func prepareProbe(pipe uintptr) { syscall.CloseOnExec(syscall.Handle(pipe)) }

// exitLikeC only exits, because Windows itself runs each DLL's cleanup.
func exitLikeC([]ccall.Library) { os.Exit(0) }

// adoptOrphans puts this process into a job object, so that every descendant is killed when it exits.
func adoptOrphans() {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	job, _ := windows.CreateJobObject(nil, nil)
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

func killOrphans() {}

func kill(child *os.Process) { _ = child.Kill() }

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
