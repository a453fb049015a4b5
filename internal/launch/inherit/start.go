//go:build linux

package inherit

import (
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Start runs the file at path as a child process. The child's environment is this process's,
// with the variables, each of the form NAME=VALUE, added or replaced. A failure to execute the file is a syscall.Errno.
func Start(path string, args, variables []string) (*os.Process, error) {
	file, fileErr := syscall.BytePtrFromString(path)
	argv, argvErr := syscall.SlicePtrFromStrings(args)
	envp, envpErr := syscall.SlicePtrFromStrings(environmentWith(variables))
	if err := errors.Join(fileErr, argvErr, envpErr); err != nil {
		return nil, err
	}
	// A successful exec closes the pipe. After a failed one, the child writes the error number into it.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	pid, err := forkWithSignalsBlocked(&child{file, &argv[0], &envp[0], writer.Fd()})
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return nil, err
	}
	if failure, _ := io.ReadAll(reader); len(failure) > 0 {
		_, _ = process.Wait()
		return nil, syscall.Errno(failure[0])
	}
	return process, nil
}

func environmentWith(variables []string) []string {
	environment := os.Environ()
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		environment = slices.DeleteFunc(environment, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		environment = append(environment, variable)
	}
	return environment
}

// child holds the arguments of execve, and the descriptor that takes its error.
type child struct {
	file       *byte
	argv, envp **byte
	failures   uintptr
}

// forkWithSignalsBlocked keeps Go's handlers from running in the child, where the runtime's other threads are gone.
func forkWithSignalsBlocked(c *child) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, usual := ^signalSet(0), signalSet(0)
	setMask(&all, &usual)
	pid, errno := c.forkAndExec()
	setMask(&usual, nil)
	if errno != 0 {
		return 0, errno
	}
	return int(pid), nil
}

//go:nosplit
//go:norace
//go:nocheckptr
func setMask(mask, previous *signalSet) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(mask)), uintptr(unsafe.Pointer(previous)), signalSetSize, 0, 0)
}

// forkAndExec returns only in the parent. The child has no working runtime, so after the fork
// this may call nothing but go:nosplit functions, and must not allocate.
//
//go:norace
//go:nocheckptr
func (c *child) forkAndExec() (pid uintptr, errno syscall.Errno) {
	pid, _, errno = syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for signal := range uintptr(lastSignal) { // this fails harmlessly for SIGKILL and SIGSTOP
		var original action
		if initial.ignored&(1<<signal) != 0 {
			original.handler = ignoreHandler
		}
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal+1, uintptr(unsafe.Pointer(&original)), 0, signalSetSize, 0, 0)
	}
	for descriptor, closed := range initial.closed {
		if closed {
			_, _, _ = syscall.RawSyscall(syscall.SYS_CLOSE, uintptr(descriptor), 0, 0)
		}
	}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRLIMIT64, 0, syscall.RLIMIT_NOFILE, uintptr(unsafe.Pointer(&initial.openFiles)), 0, 0, 0)
	setMask(&initial.blocked, nil)
	_, _, errno = syscall.RawSyscall(syscall.SYS_EXECVE, uintptr(unsafe.Pointer(c.file)), uintptr(unsafe.Pointer(c.argv)), uintptr(unsafe.Pointer(c.envp)))

	failure := byte(errno)
	_, _, _ = syscall.RawSyscall(syscall.SYS_WRITE, c.failures, uintptr(unsafe.Pointer(&failure)), 1)
	for {
		_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 127, 0, 0)
	}
}
