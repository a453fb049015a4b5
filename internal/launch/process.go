//go:build linux

package launch

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/launch/inherit"
)

// Ending is how a program ended.
type Ending struct {
	// Status is its exit status, or 128 plus the number of the Signal.
	Status int
	Signal syscall.Signal
	// Survivors is true if processes that the program started are still running.
	Survivors bool
}

// forwarded are the signals that may be meant for the program when they reach cleat.
var forwarded = append(realTimeSignals(), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
	unix.SIGALRM, unix.SIGWINCH, unix.SIGABRT, unix.SIGPWR)

// realTimeSignals returns the real-time signals that a Go program can catch. The C library reserves 32 to 34.
func realTimeSignals() (signals []os.Signal) {
	for s := syscall.Signal(35); s <= 64; s++ {
		signals = append(signals, s)
	}
	return signals
}

// keepIgnoring makes cleat itself survive each signal that was ignored when it started.
// Go's runtime has replaced most of those settings with a handler that ends the process.
func keepIgnoring() {
	for _, s := range forwarded {
		if inherit.Ignored(s.(syscall.Signal)) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

// supervise runs a program to its end, on this process's descriptors and terminal, and passes signals on to it.
func supervise(path string, command, variables []string) (Ending, error) {
	// A signal that the program starts out ignoring is passed on too, since it may install a handler later.
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, forwarded...)
	defer close(signals)
	defer signal.Stop(signals)
	// The program's orphans become this process's children, so that await can tell whether any are still running.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

	process, err := inherit.Start(path, command, variables)
	if errors.Is(err, unix.ENOEXEC) && isText(path) { // a shell would run a script that lacks its #! line
		process, err = inherit.Start("/bin/sh", append([]string{"sh", path}, command[1:]...), variables)
	}
	if err != nil {
		return Ending{}, err
	}
	go func() {
		for s := range signals {
			if !fromTerminal(s) {
				_ = process.Signal(s) // it may just have ended
			}
		}
	}()
	return await(process.Pid)
}

// onTermination makes SIGTERM call act instead of ending this process, until release is called.
func onTermination(act func()) (release func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM)
	go func() {
		for range signals {
			act()
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// fromTerminal guesses whether the terminal has sent a signal. A terminal sends it to the whole foreground
// process group, so the program has got it already.
func fromTerminal(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT && s != unix.SIGWINCH {
		return false
	}
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	foreground, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return errors.Join(err, unix.Close(terminal)) == nil && int(foreground) == unix.Getpgrp()
}

// await waits for the program's end, and reaps the orphans that end before it.
func await(program int) (e Ending, err error) {
	var status unix.WaitStatus
	for pid := 0; pid != program; {
		if pid, err = unix.Wait4(-1, &status, 0, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return e, err
		}
	}
	if e.Status = status.ExitStatus(); status.Signaled() {
		e.Status, e.Signal = 128+int(status.Signal()), status.Signal()
	}
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			e.Survivors = pid == 0
			return e, nil
		}
	}
}
