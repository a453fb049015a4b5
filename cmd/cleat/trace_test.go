//go:build linux

package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func TestNothingTracedSaysWhy(t *testing.T) {
	variables, directory := Only(t, mock.New(t, mock.Config{}).Path), t.TempDir()
	empty := Write(t, directory, "empty.c", "int main(void) { return 0; }")
	byPath := Compile(t, "opener", clients.Source("opener.c"), `-DLOADER="`+SystemLoader(t)+`"`)
	byRPATH := Compile(t, "opener", clients.Source("opener.c"), `-DLOADER="libOpenCL.so"`, "-Wl,--disable-new-dtags,-rpath,"+filepath.Dir(SystemLoader(t)))
	setuid, sudo := Compile(t, "setuid", empty), Compile(t, "sudo", empty)
	Check(t, os.Chmod(setuid, os.ModeSetuid|0o755))
	narrow := Compile(t, "narrow", "-m32", "-nostdlib", "-static", Write(t, directory, "narrow.c", `__asm__(".globl _start; _start: mov $1, %eax; int $0x80");`))
	for program, want := range map[string]string{
		byPath:                                 "by the full path \"" + SystemLoader(t),
		byRPATH:                                "through its RPATH",
		Compile(t, "static", empty, "-static"): "linked statically",
		Compile(t, "inner", clients.Source("loader.c"), "-Dmain=other", Write(t, directory, "inner.c", "#undef main\nint main(void) { return 0; }")): "loader built in",
		setuid:                     "is setuid",
		sudo:                       "sudo removes",
		narrow:                     "32-bit",
		clients.Build(t, "client"): "did not use it",
		"false":                    "ended with status 1",
	} {
		path := filepath.Join(directory, "t")
		if r := Run(t, Cleat(t, variables, "trace", "-o", path, program)); program != narrow || r.Exit != 126 { // not every kernel runs it
			Contains(t, r.Stderr, want, "[nothing-traced]", "fix: ")
			Contains(t, traced.Summarize(t, path).Findings[0].Message, want)
		}
	}
	for _, program := range []string{byPath, byRPATH} {
		if _, path := traced.Record(t, "icd", variables, program); traced.Summarize(t, path).Calls == 0 {
			t.Error("the advice to use --attach icd does not help")
		}
	}
}

// inSmallDisk runs a command with a small file system of its own on a directory, and then copies out what is there.
func inSmallDisk(t *testing.T, cmd *exec.Cmd, directory, options string) (Result, string) {
	if Run(t, exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "none", directory)).Exit != 0 {
		t.Skip("this user cannot have a mount namespace")
	}
	kept := t.TempDir()
	script := `mount -t tmpfs -o "$1" none "$2" && "${@:4}"; status=$?; cp -r "$2/." "$3"; exit $status`
	args := append([]string{"-rm", "bash", "-c", script, "-", options, directory, kept}, cmd.Args...)
	return Run(t, With(exec.Command("unshare", args...), cmd.Env...)), kept
}

func TestFullDiskLosesCallsAndCountsThem(t *testing.T) {
	for _, mode := range []string{"preload", traced.ByHand} {
		d := mock.New(t, mock.Config{Quirks: mock.Idle})
		cmd, path := traced.Command(t, mode, Only(t, d.Path), clients.Build(t, "client"), "threads=1,2,3000000")
		r, kept := inSmallDisk(t, cmd, filepath.Dir(path), "size=8m")
		calls, reader := traced.CountedUp(t, filepath.Join(kept, filepath.Base(path)))
		s := traced.Summarize(t, filepath.Join(kept, filepath.Base(path)))
		if own := uint64(6_000_000 + 7 + 2 + 1); r.Exit != 0 || calls == 0 || reader.Dropped() == 0 || s.Calls-uint64(len(s.InFlight))+s.Dropped != own {
			t.Errorf("%s: %d calls and %d dropped; %s", mode, s.Calls, s.Dropped, r)
		}
		if mode != traced.ByHand {
			Contains(t, r.Stderr, "the disk was full")
		}
	}
}

func TestAwkwardTemporaryDirectories(t *testing.T) {
	spaced, variables := filepath.Join(t.TempDir(), "my files"), Only(t, mock.New(t, mock.Config{}).Path)
	Check(t, os.Mkdir(spaced, 0o700))
	path := filepath.Join(spaced, "100%% a.trace")
	r := Must(t, Cleat(t, append(variables, "TMPDIR="+spaced), "trace", "-o", path, clients.Build(t, "client"), "start"))
	traced.HasOwnCounts(t, "preload", r.Stdout, filepath.Join(spaced, "100% a.trace"))
	Contains(t, Run(t, Cleat(t, nil, "shim", "-o", spaced)).Stderr, "holds a space")

	directory := t.TempDir()
	cmd, path := traced.Command(t, "preload", append(variables, "TMPDIR="+directory), clients.Build(t, "client"), "start")
	r, _ = inSmallDisk(t, cmd, directory, "noexec")
	traced.HasOwnCounts(t, "preload", r.Stdout, path)
	r, _ = inSmallDisk(t, Cleat(t, nil, "shim", "-o", directory), directory, "noexec")
	Contains(t, r.Stderr, "noexec")
}

func TestFilesArePrivateAndCleanedUp(t *testing.T) {
	temporary := t.TempDir()
	r, path := traced.Record(t, "preload", []string{"TMPDIR=" + temporary}, "sh", "-c", `stat -c %a "$TMPDIR"/*`)
	if mode := Got(os.Stat(path)).Mode(); r.Stdout != "700\n" || mode != 0o600 || len(Got(os.ReadDir(temporary))) != 0 {
		t.Errorf("the shim's directory has mode %s, and the trace %o", r.Stdout, mode)
	}
	other := Write(t, t.TempDir(), "libOpenCL.so.1", "a real loader")
	Contains(t, Run(t, Cleat(t, nil, "shim", "-o", filepath.Dir(other))).Stderr, "left alone")
}

func TestFollowShowsEveryCallAndTheOneThatHangs(t *testing.T) {
	d := mock.New(t, mock.Config{})
	d.Do(api.Finish, mock.Hang)
	cmd := Cleat(t, Only(t, d.Path), "trace", "--follow", "--quiet", "-o", filepath.Join(t.TempDir(), "t"), clients.Build(t, "client"), "threads=3,2,30000")
	lines := bufio.NewScanner(Got(cmd.StderrPipe()))
	wait := Start(t, cmd)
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
	if r := wait(); r.Exit != 0 || sets != 180_000 {
		t.Errorf("%d calls were shown; %s", sets, r)
	}
	Contains(t, last, "clFinish", "CL_SUCCESS")
}
