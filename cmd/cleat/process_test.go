//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

// awaitLine reads until a line has the text.
func awaitLine(t testing.TB, lines *bufio.Scanner, text string) {
	t.Helper()
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	t.Fatalf("no line has %q", text)
}

func isZombie(pid int) bool {
	return strings.Contains(string(Got(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "(zombie)")
}

func TestProgramOutlivesCleat(t *testing.T) {
	variables := append(Only(t, mock.New(t, mock.Config{}).Path), "TMPDIR="+t.TempDir())
	cmd, path := traced.Command(t, "preload", variables, "sh", "-c", `"$0" threads=1,2,200000 pause threads=1,0,0 threads=1,0,0 fork; "$0" start; echo over`, clients.Build(t, "client"))
	input, output := Got(cmd.StdinPipe()), bufio.NewScanner(Got(cmd.StdoutPipe()))
	Start(t, cmd)
	awaitLine(t, output, "paused")
	Check(t, cmd.Process.Kill())
	Eventually(t, "the end of cleat", func() bool { return isZombie(cmd.Process.Pid) })
	Check(t, input.Close())
	awaitLine(t, output, "over")
	if s := traced.Summarize(t, path); s.Count("clSetKernelArg") != 440_000 || s.Count("clFinish") != 3 || s.Dropped != 0 || len(s.Warnings) != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestFilesAndStatusPassThrough(t *testing.T) {
	cmd, path := traced.Command(t, "preload", nil, "sh", "-c", "cat; echo problem >&2; echo more >&3; exit 7")
	extra := Got(os.Create(filepath.Join(t.TempDir(), "three")))
	cmd.Stdin, cmd.ExtraFiles = strings.NewReader("input"), []*os.File{extra}
	if r := Run(t, cmd); r != (Result{Stdout: "input", Stderr: "problem\n", Exit: 7}) {
		t.Errorf("got %s", r)
	}
	Contains(t, Got(os.ReadFile(extra.Name())), "more")

	script := Write(t, t.TempDir(), "script", "exit 5\n")
	status := func(program string) int { return Run(t, Cleat(t, nil, "trace", "-o", path, program)).Exit }
	absent, forbidden := status("no-such-program"), status(script)
	if Check(t, os.Chmod(script, 0o700)); absent != 127 || forbidden != 126 || status(script) != 5 {
		t.Errorf("statuses %d, %d and %d", absent, forbidden, status(script))
	}
}

const trapper = `trap 'echo caught; exit 9' TERM INT USR1; echo ready; while :; do sleep 0.05; done`

func TestSignalsReachTheProgram(t *testing.T) {
	for signal, want := range map[syscall.Signal]int{unix.SIGTERM: 9, unix.SIGINT: 9, unix.SIGUSR1: 9, unix.SIGHUP: 129} {
		cmd, _ := traced.Command(t, "preload", nil, "sh", "-c", trapper)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		output := bufio.NewScanner(Got(cmd.StdoutPipe()))
		wait := Start(t, cmd)
		awaitLine(t, output, "ready")
		Check(t, cmd.Process.Signal(signal))
		if r := wait(); r.Exit != want {
			t.Errorf("after %v: %v", signal, r)
		}
	}
}

func TestProgramHasTheTerminal(t *testing.T) {
	keyboard := Got(os.OpenFile("/dev/ptmx", os.O_RDWR, 0))
	Check(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	terminal := Got(os.OpenFile(fmt.Sprint("/dev/pts/", Got(unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	cmd := Cleat(t, nil, "trace", "-o", filepath.Join(t.TempDir(), "t"), "sh", "-c", `test -t 0 -a -t 1 && read word && echo "got $word"; `+trapper)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	wait := Start(t, cmd)
	Check(t, terminal.Close())
	screen := bufio.NewScanner(keyboard)
	Got(io.WriteString(keyboard, "hello\n"))
	awaitLine(t, screen, "got hello")
	awaitLine(t, screen, "ready")
	Got(io.WriteString(keyboard, "\x03"))
	awaitLine(t, screen, "caught")
	awaitLine(t, screen, "The trace is in")
	if r := wait(); r.Exit != 9 {
		t.Error(r)
	}
}
