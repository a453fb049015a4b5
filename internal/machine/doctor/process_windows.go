package doctor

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

// prepareChild returns the handle under which the child will find a file.
func prepareChild(cmd *exec.Cmd, results *os.File) uintptr {
	handle := results.Fd()
	_ = windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT) // or else it will not start
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(handle)}}
	cmd.Env = append(cmd.Env, "GOTRACEBACK=none") // so that a crash does not bury what the driver printed
	return handle
}

func beginChild(results uintptr) { syscall.CloseOnExec(syscall.Handle(results)) }

// exitAsCWould has nothing to add, since the system itself tells the libraries.
func exitAsCWould([]ccall.Library) { os.Exit(0) }

// adoptOrphans puts this process into a job, so that all which it starts ends when it does.
func adoptOrphans() {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	job, _ := windows.CreateJobObject(nil, nil)
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

func endOrphans() {}

func kill(child *os.Process) { _ = child.Kill() }

// exception is how the runtime reports a fault on a thread of its own. On any other, the exception becomes the exit status.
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
