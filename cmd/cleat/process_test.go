//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

// countedUp checks that each of the client's threads counts up from 0 with no gap, and returns the sum.
func countedUp(t testing.TB, path string) (calls uint64, r *tracer.Reader) {
	t.Helper()
	var next [1000]uint64
	var tids [len(next)]int
	r = events(t, path, func(e *tracer.Event) {
		if e.Function != "clSetKernelArg" || e.Kind == tracer.InFlight {
			return
		}
		value := e.Arg("arg_value").Uint()
		thread := value >> 32
		if next[thread] == 0 {
			tids[thread] = e.TID
		}
		if value != thread<<32|next[thread] || e.TID != tids[thread] || e.TID == e.Process.PID || e.Status != 0 {
			t.Fatalf("call %d of thread %d has %#x: %+v", next[thread], thread, value, e)
		}
		next[thread]++
		calls++
	})
	return calls, r
}

func TestSixteenThreadsLoseNothing(t *testing.T) {
	for _, mode := range []string{"preload", byHand} {
		d := mock.New(t, mock.Config{})
		_, path := record(t, mode, Only(t, d.Path), client(t), "threads=1,16,1250000")
		if calls, r := countedUp(t, path); calls != 20_000_000 || calls != d.Count(api.SetKernelArg) || r.Dropped() != 0 {
			t.Errorf("%s: %d calls, and %d dropped", mode, calls, r.Dropped())
		}
		Check(t, os.Remove(path))
	}
}

func TestEndedThreadsHandOnTheirLanes(t *testing.T) {
	d := mock.New(t, mock.Config{})
	_, path := record(t, byHand, Only(t, d.Path), client(t), "threads=500,2,3")
	flushes := summarize(t, path).count("clFlush")
	if calls, _ := countedUp(t, path); calls != 3000 || flushes != 1000 || Got(os.Stat(path)).Size() > 6<<20 {
		t.Errorf("%d calls and %d from destructors, in %d bytes", calls, flushes, Got(os.Stat(path)).Size())
	}
}

func TestForkExecAndScriptsGiveOneTrace(t *testing.T) {
	program, variables := client(t), Only(t, mock.New(t, mock.Config{}).Path)
	inEachMode(t, func(t *testing.T, mode string) {
		cmd, path := traced(t, mode, variables, "sh", "-c", `"$0" fork; "$0" start; "$0" start & "$0" start; wait`, program)
		again := With(exec.Command(cmd.Path, cmd.Args[1:]...), cmd.Env...)
		again.Args[0] = cmd.Args[0]
		Must(t, cmd)
		wantOwnCounts(t, mode, Must(t, again).Stdout, path) // a second run replaces the first
		processes := events(t, path, func(e *tracer.Event) {
			if e.Function == "clSetKernelArg" && (e.Platform() == nil || e.Site() == nil || e.TID != e.Process.PID) {
				t.Fatalf("%+v", e)
			}
		}).Processes()
		if len(processes) != 6 || processes[1].Parent != processes[0] || processes[1].PID != processes[2].PID || processes[2].Parent != nil {
			t.Errorf("%d processes: %+v", len(processes), processes[1])
		}
	})
}

func TestFatalCallIsInFlight(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		for action, signal := range map[mock.Action]syscall.Signal{mock.Crash: unix.SIGSEGV, mock.Abort: unix.SIGABRT, mock.Kill: unix.SIGKILL} {
			d := mock.New(t, mock.Config{})
			d.Do(api.Finish, action)
			cmd, path := traced(t, mode, Only(t, d.Path), client(t), "threads=1,2,30000")
			r := Run(t, cmd)
			calls, _ := countedUp(t, path)
			if s := summarize(t, path); r.Exit != 128+int(signal) || calls != 60000 || fmt.Sprint(s.InFlight) != "[{clFinish Mock}]" {
				t.Errorf("%v: %d calls, and %v in flight; %s", signal, calls, s.InFlight, r)
			}
		}
	})
}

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

func TestProgramOutlivesCleat(t *testing.T) {
	variables := append(Only(t, mock.New(t, mock.Config{}).Path), "TMPDIR="+t.TempDir())
	cmd, path := traced(t, "preload", variables, "sh", "-c", `"$0" threads=1,2,200000 pause threads=1,0,0 threads=1,0,0 fork; "$0" start; echo over`, client(t))
	input, output := Got(cmd.StdinPipe()), bufio.NewScanner(Got(cmd.StdoutPipe()))
	Check(t, cmd.Start())
	awaitLine(t, output, "paused")
	Check(t, cmd.Process.Kill())
	Got(cmd.Process.Wait())
	Check(t, input.Close())
	awaitLine(t, output, "over")
	if s := summarize(t, path); s.count("clSetKernelArg") != 440_000 || s.count("clFinish") != 3 || s.Dropped != 0 || len(s.Warnings) != 0 {
		t.Errorf("got %+v", s)
	}
}

// inSmallDisk runs a command with a small file system of its own on a directory, and then copies out what is there.
func inSmallDisk(t *testing.T, cmd *exec.Cmd, directory, options string) (Result, string) {
	if Run(t, exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", directory)).Exit != 0 {
		t.Skip("this user cannot have a mount namespace")
	}
	kept := t.TempDir()
	script := `mount -t tmpfs -o "$1" none "$2" && (exec -a "$4" "${@:5}"); status=$?; cp -r "$2/." "$3"; exit $status`
	args := append([]string{"-rm", "bash", "-c", script, "-", options, directory, kept, cmd.Args[0], cmd.Path}, cmd.Args[1:]...)
	return Run(t, With(exec.Command("unshare", args...), cmd.Env...)), kept
}

func TestFullDiskLosesCallsAndCountsThem(t *testing.T) {
	for _, mode := range []string{"preload", byHand} {
		d := mock.New(t, mock.Config{Quirks: mock.Idle})
		cmd, path := traced(t, mode, Only(t, d.Path), client(t), "threads=1,2,3000000")
		r, kept := inSmallDisk(t, cmd, filepath.Dir(path), "size=8m")
		calls, reader := countedUp(t, filepath.Join(kept, filepath.Base(path)))
		s := summarize(t, filepath.Join(kept, filepath.Base(path)))
		if own := uint64(6_000_000 + 7 + 2 + 1); r.Exit != 0 || calls == 0 || reader.Dropped() == 0 || s.Calls-uint64(len(s.InFlight))+s.Dropped != own {
			t.Errorf("%s: %d calls and %d dropped; %s", mode, s.Calls, s.Dropped, r)
		}
		if mode != byHand {
			Contains(t, r.Stderr, "the disk was full")
		}
	}
}

func TestAwkwardTemporaryDirectories(t *testing.T) {
	spaced, variables := filepath.Join(t.TempDir(), "my files"), Only(t, mock.New(t, mock.Config{}).Path)
	Check(t, os.Mkdir(spaced, 0o700))
	path := filepath.Join(spaced, "100%% a.trace")
	r := Must(t, cleat(append(variables, "TMPDIR="+spaced), "trace", "-o", path, client(t), "start"))
	wantOwnCounts(t, "preload", r.Stdout, filepath.Join(spaced, "100% a.trace"))
	Contains(t, Run(t, cleat(nil, "shim", "-o", spaced)).Stderr, "holds a space")

	directory := t.TempDir()
	cmd, path := traced(t, "preload", append(variables, "TMPDIR="+directory), client(t), "start")
	r, _ = inSmallDisk(t, cmd, directory, "noexec")
	wantOwnCounts(t, "preload", r.Stdout, path)
	r, _ = inSmallDisk(t, cleat(nil, "shim", "-o", directory), directory, "noexec")
	Contains(t, r.Stderr, "noexec")
}

func TestFilesArePrivateAndCleanedUp(t *testing.T) {
	temporary := t.TempDir()
	r, path := record(t, "preload", []string{"TMPDIR=" + temporary}, "sh", "-c", `stat -c %a "$TMPDIR"/*`)
	if mode := Got(os.Stat(path)).Mode(); r.Stdout != "700\n" || mode != 0o600 || len(Got(os.ReadDir(temporary))) != 0 {
		t.Errorf("the shim's directory has mode %s, and the trace %o", r.Stdout, mode)
	}
	other := Write(t, t.TempDir(), "libOpenCL.so.1", "a real loader")
	Contains(t, Run(t, cleat(nil, "shim", "-o", filepath.Dir(other))).Stderr, "left alone")
}

func TestFilesAndStatusPassThrough(t *testing.T) {
	cmd, path := traced(t, "preload", nil, "sh", "-c", "cat; echo problem >&2; echo more >&3; exit 7")
	extra := Got(os.Create(filepath.Join(t.TempDir(), "three")))
	cmd.Stdin, cmd.ExtraFiles = strings.NewReader("input"), []*os.File{extra}
	if r := Run(t, cmd); r != (Result{Stdout: "input", Stderr: "problem\n", Exit: 7}) {
		t.Errorf("got %s", r)
	}
	Contains(t, Got(os.ReadFile(extra.Name())), "more")

	script := Write(t, t.TempDir(), "script", "exit 5\n")
	status := func(program string) int { return Run(t, cleat(nil, "trace", "-o", path, program)).Exit }
	absent, forbidden := status("no-such-program"), status(script)
	if Check(t, os.Chmod(script, 0o700)); absent != 127 || forbidden != 126 || status(script) != 5 {
		t.Errorf("statuses %d, %d and %d", absent, forbidden, status(script))
	}
}

const trapper = `trap 'echo caught; exit 9' TERM INT USR1; echo ready; while :; do sleep 0.05; done`

func TestSignalsReachTheProgram(t *testing.T) {
	for signal, want := range map[syscall.Signal]int{unix.SIGTERM: 9, unix.SIGINT: 9, unix.SIGUSR1: 9, unix.SIGHUP: 129} {
		cmd, _ := traced(t, "preload", nil, "sh", "-c", trapper)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		output := bufio.NewScanner(Got(cmd.StdoutPipe()))
		Check(t, cmd.Start())
		awaitLine(t, output, "ready")
		Check(t, cmd.Process.Signal(signal))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("after %v: %v", signal, cmd.ProcessState)
		}
	}
}

func TestProgramHasTheTerminal(t *testing.T) {
	keyboard := Got(os.OpenFile("/dev/ptmx", os.O_RDWR, 0))
	Check(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	terminal := Got(os.OpenFile(fmt.Sprint("/dev/pts/", Got(unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	cmd := cleat(nil, "trace", "-o", filepath.Join(t.TempDir(), "t"), "sh", "-c", `test -t 0 -a -t 1 && read word && echo "got $word"; `+trapper)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	Check(t, cmd.Start())
	Check(t, terminal.Close())
	screen := bufio.NewScanner(keyboard)
	Got(io.WriteString(keyboard, "hello\n"))
	awaitLine(t, screen, "got hello")
	awaitLine(t, screen, "ready")
	Got(io.WriteString(keyboard, "\x03"))
	awaitLine(t, screen, "caught")
	awaitLine(t, screen, "The trace is in")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
		t.Error(cmd.ProcessState)
	}
}

func TestFollowShowsEveryCallAndTheOneThatHangs(t *testing.T) {
	d := mock.New(t, mock.Config{})
	d.Do(api.Finish, mock.Hang)
	cmd := cleat(Only(t, d.Path), "trace", "--follow", "--quiet", "-o", filepath.Join(t.TempDir(), "t"), client(t), "threads=3,2,30000")
	lines := bufio.NewScanner(Got(cmd.StderrPipe()))
	Check(t, cmd.Start())
	sets, hung, last := 0, false, ""
	for lines.Scan() {
		if last = lines.Text(); strings.Contains(last, "clSetKernelArg") && !strings.Contains(last, "<in flight>") {
			sets++
		} else if strings.Contains(last, "clFinish") && !hung {
			Contains(t, last, "<in flight> on Mock at client.c:")
			hung = true
			d.Do(api.Finish, mock.Work)
		}
	}
	if Check(t, cmd.Wait()); sets != 180_000 {
		t.Errorf("%d calls were shown", sets)
	}
	Contains(t, last, "clFinish", "CL_SUCCESS")
}
