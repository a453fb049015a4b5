package testenv

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A child inherits the signals that this process ignores, as SIGHUP under nohup, but not its handlers.
// So each ignored signal gets a handler that does nothing.
func init() {
	status, _ := os.ReadFile("/proc/self/status")
	match := regexp.MustCompile(`SigIgn:\s*(\w+)`).FindSubmatch(status)
	if match == nil {
		return
	}
	ignored := Got(strconv.ParseUint(string(match[1]), 16, 64))
	for bit := range 64 {
		switch number := bit + 1; {
		case ignored&(1<<bit) == 0:
		case number >= 32 && number <= 34: // Go leaves these to the C library, so they get the default action
			var action [4]uint64
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
		default:
			signal.Notify(make(chan os.Signal, 1), syscall.Signal(number))
		}
	}
}

// startGroup starts a command in a process group of its own, with no signal blocked.
func startGroup(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	}
	runtime.LockOSThread() // a child inherits the mask of the thread that starts it
	defer runtime.UnlockOSThread()
	var none, blocked unix.Sigset_t
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &none, &blocked); err != nil {
		return err
	}
	return errors.Join(cmd.Start(), unix.PthreadSigmask(unix.SIG_SETMASK, &blocked, nil))
}

func killGroup(leader *os.Process) {
	_ = unix.Kill(-leader.Pid, unix.SIGKILL) // there is no group if the test gave its own SysProcAttr
	_ = leader.Kill()
}
