//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

// byHand is preloading with no cleat process.
const byHand = "hand"

var modes = []string{"preload", "layer", "icd", byHand}

// systemLoader returns ocl-icd, even where CUDA's loader comes first.
func systemLoader(t testing.TB) string {
	paths := Got(filepath.Glob("/usr/lib/*-linux-gnu/libOpenCL.so.1"))
	Need(t, "ocl-icd", paths != nil)
	return Got(filepath.EvalSymlinks(paths[0]))
}

func client(t testing.TB, flags ...string) string {
	return Compile(t, "client", append([]string{"testdata/client.c", systemLoader(t), "-Wl,-rpath," + filepath.Dir(systemLoader(t))}, flags...)...)
}

func writeShim(t testing.TB, variables []string) string {
	directory := filepath.Join(t.TempDir(), "shim")
	Must(t, cleat(variables, "shim", "-o", directory))
	return directory
}

// traced returns a command that records a program in one of the modes, and the path of its trace.
func traced(t testing.TB, mode string, variables []string, command ...string) (*exec.Cmd, string) {
	path := filepath.Join(t.TempDir(), "test.trace")
	if mode == byHand {
		preload := "LD_PRELOAD=" + writeShim(t, nil) + "/libOpenCL.so.1"
		return With(exec.Command(command[0], command[1:]...), slices.Concat(variables, []string{preload, "CLEAT_TRACE=" + path})...), path
	}
	return cleat(variables, append([]string{"trace", "--quiet", "--attach", mode, "-o", path, "--"}, command...)...), path
}

func record(t testing.TB, mode string, variables []string, command ...string) (Result, string) {
	t.Helper()
	cmd, path := traced(t, mode, variables, command...)
	return Must(t, cmd), path
}

func events(t testing.TB, path string, use func(*tracer.Event)) *tracer.Reader {
	t.Helper()
	r := Got(tracer.Open(path))
	for e, err := r.Next(); !errors.Is(err, io.EOF); e, err = r.Next() {
		Check(t, err)
		use(e)
	}
	if Check(t, r.Close()); r.Warnings() != nil {
		t.Error(r.Warnings())
	}
	return r
}

// wantOwnCounts compares a trace with what the client printed.
func wantOwnCounts(t testing.TB, mode, stdout, path string) {
	t.Helper()
	want, got := map[string]uint64{}, map[string]uint64{}
	for line := range strings.Lines(stdout) {
		var name string
		var n uint64
		Got(fmt.Sscan(line, &name, &n))
		want[name] += n
	}
	for _, f := range summarize(t, path).Functions {
		got[f.Name] = f.Count
	}
	if mode == "icd" { // a driver does not see the loader's answers, and does see its questions
		for _, counts := range []map[string]uint64{want, got} {
			maps.DeleteFunc(counts, func(name string, _ uint64) bool {
				return strings.HasPrefix(name, "clGetPlatform") || name == "clGetDeviceIDs"
			})
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) < 6 {
		t.Errorf("counts (-program +trace):\n%s", diff)
	}
}

func inEachMode(t *testing.T, test func(t *testing.T, mode string)) {
	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) { test(t, mode) })
	}
}

func TestEachModeSeesEveryCallOnRealDrivers(t *testing.T) {
	program := client(t)
	source := strings.Split(string(Got(os.ReadFile("testdata/client.c"))), "\n")
	line := 1 + slices.IndexFunc(source, func(s string) bool { return strings.HasSuffix(s, "// the launch") })
	inEachMode(t, func(t *testing.T, mode string) {
		for _, d := range Drivers() {
			r, path := record(t, mode, Only(t, d.Path(t)), program, "compute")
			wantOwnCounts(t, mode, r.Stdout, path)
			Contains(t, Must(t, cleat(nil, "log", path)).Stdout, fmt.Sprintf("kernel one on %s at client.c:%d\n", d.Platform, line), "= NULL, CL_INVALID_BUFFER_SIZE")
			if s := summarize(t, path); s.Processes[0].Loader != systemLoader(t) || len(s.Platforms[0].Devices) == 0 || s.Platforms[0].Library != Got(filepath.EvalSymlinks(d.Path(t))) {
				t.Errorf("got %+v and %+v", s.Processes, s.Platforms)
			}
		}
	})
}

func TestSitesWithoutDebuggingInformation(t *testing.T) {
	variables := Only(t, mock.New(t, mock.Config{}).Path)
	for flag, want := range map[string]string{"-g0": " at finish+0x", "-s": " at client+0x", "-no-pie": " at client.c:"} {
		program := client(t, flag)
		_, path := record(t, "preload", variables, program, "start")
		Check(t, os.Remove(program)) // the trace must stand alone
		Contains(t, Must(t, cleat(nil, "log", path)).Stdout, want)
	}

	program := client(t)
	_, path := record(t, byHand, variables, program, "start")
	Must(t, exec.Command("cp", client(t, "-O0"), program))
	if log := Must(t, cleat(nil, "log", path)).Stdout; strings.Contains(log, "client.c") {
		t.Errorf("lines were taken from another build:\n%s", log)
	}
}

// moduleHost returns a program that loads its first argument, and passes the others to the main in that.
func moduleHost(t *testing.T) string {
	return Compile(t, "host", "-O0", Write(t, t.TempDir(), "host.c", `#include <dlfcn.h>
		int main(int n, char **args) { return ((int (*)())dlsym(dlopen(args[1], RTLD_NOW), "main"))(n - 1, args + 1); }`))
}

func TestSiteIsBeyondTheLoadersFrames(t *testing.T) {
	loader, path := Compile(t, "libOpenCL-debug.so", "-O0", "-shared", "-fPIC", "testdata/loader.c"), filepath.Join(t.TempDir(), "t")
	Must(t, With(exec.Command(moduleHost(t), loader, writeShim(t, nil)+"/libcleat-layer.so"), "CLEAT_TRACE="+path))
	if log := Must(t, cleat(nil, "log", path)).Stdout; strings.Count(log, " at host.c:2\n") != 6 {
		t.Error(log)
	}
}

func TestPreloadForwardsToTheProgramsOwnLoader(t *testing.T) {
	variables, original := Only(t, mock.New(t, mock.Config{}).Path), Got(os.ReadFile(systemLoader(t)))
	plain := Write(t, t.TempDir(), "libOpenCL.so.1", string(original))
	renamed := Write(t, t.TempDir(), "libOpenCL-abc1", string(bytes.ReplaceAll(original, []byte("libOpenCL.so.1\x00"), []byte("libOpenCL-abc1\x00"))))
	build := func(name, loader string, flags ...string) string {
		return Compile(t, name, append([]string{"testdata/client.c", loader, "-Wl,-rpath," + filepath.Dir(loader)}, flags...)...)
	}
	host := moduleHost(t)
	for want, commands := range map[string][][]string{
		plain: {
			{build("rpath", plain, "-Wl,--disable-new-dtags"), "start"},
			{build("runpath", plain, "-Wl,--enable-new-dtags"), "start"},
			{host, build("module.so", plain, "-shared", "-fPIC"), "start"},
			{"sh", "-c", `LD_LIBRARY_PATH=$1 exec "$0" start`, client(t), filepath.Dir(plain)},
		},
		renamed: {{build("bundled", renamed), "start"}, {host, build("wheel.so", renamed, "-shared", "-fPIC"), "start"}},
	} {
		for _, command := range commands {
			r, path := record(t, "preload", variables, command...)
			wantOwnCounts(t, "preload", r.Stdout, path)
			Contains(t, Must(t, cleat(nil, "report", path)).Stdout, "loader "+want+"\n")
		}
	}

	// With no path of its own, a program gets what the dynamic linker's cache has.
	for _, name := range []string{"libOpenCL.so", "libOpenCL.so.1"} {
		_, path := record(t, "preload", variables, Compile(t, "opener", "testdata/opener.c", `-DLOADER="`+name+`"`))
		linked := Must(t, exec.Command("ldd", Compile(t, "linked", "testdata/client.c", systemLoader(t)))).Stdout
		_, want, _ := strings.Cut(linked, "libOpenCL.so.1 => ")
		if got := summarize(t, path).Processes[0].Loader; got != Got(filepath.EvalSymlinks(strings.Fields(want)[0])) {
			t.Errorf("%s led to %s, not to %s", name, got, want)
		}
	}
}

func TestProgramLinksAgainstTheShim(t *testing.T) {
	directory, d := writeShim(t, nil), mock.New(t, mock.Config{})
	program := Compile(t, "client", "testdata/client.c", "-L"+directory, "-lOpenCL", "-Wl,--fatal-warnings,-rpath,"+directory)
	Must(t, With(exec.Command(program, "start"), Only(t, d.Path)...))
	path := filepath.Join(t.TempDir(), "t")
	wantOwnCounts(t, byHand, Must(t, With(exec.Command(program, "start"), append(Only(t, d.Path), "CLEAT_TRACE="+path)...)).Stdout, path)
	r := Must(t, With(exec.Command(program, "start"), append(Only(t, d.Path), "CLEAT_TRACE=/absent/t")...))
	Contains(t, r.Stderr, "cleat: cannot record to /absent/t: No such file or directory")
}

func TestBacktraceFromADriverReachesMain(t *testing.T) {
	gdb, d := Program(t, "gdb"), mock.New(t, mock.Config{})
	d.Do(api.CreateKernel, mock.Crash)
	inEachMode(t, func(t *testing.T, mode string) {
		cmd, _ := traced(t, mode, Only(t, d.Path), gdb, "-batch", "-ex", "run", "-ex", "backtrace", "--args", client(t, "-O0"), "start")
		Contains(t, Must(t, cmd).Stdout, "in thunk_CreateKernel", "in cleat_shim_Entry", "in start ()", "in main (argc=2")
	})
}

func TestLayerAndDriverServeAnyLoader(t *testing.T) {
	loader, d := Compile(t, "loader", "testdata/loader.c"), mock.New(t, mock.Modern)
	directory := writeShim(t, Only(t, d.Path))
	for library, want := range map[string]string{"libcleat-layer.so": strings.Repeat("clFlush;", 6), "libcleat-icd.so": "clGetDeviceIDs on Modern;clRetainDevice on Modern;"} {
		path, got := filepath.Join(t.TempDir(), "t"), ""
		Must(t, With(exec.Command(loader, filepath.Join(directory, library)), "CLEAT_TRACE="+path))
		events(t, path, func(e *tracer.Event) {
			if got += e.Function; e.Platform() != nil {
				got += " on " + e.Platform().Name
			}
			got += ";"
		})
		if got != want {
			t.Errorf("%s recorded %s", library, got)
		}
	}
}

func TestHookingStaysWithinEachTable(t *testing.T) {
	for _, config := range []mock.Config{mock.NVIDIA, mock.ATIStream, {Quirks: mock.ReadOnlyTable}, {Platforms: 2}, {Missing: []api.ID{api.Flush}}} {
		d := mock.New(t, config)
		r, path := record(t, "icd", Only(t, d.Path), client(t), "start")
		wantOwnCounts(t, "icd", r.Stdout, path)
	}
}

func TestExtensionFunctionsAreTracedPerPlatform(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		first := mock.New(t, mock.Config{Name: "First", Devices: 2, Extensions: mock.AllExtensions()})
		second := mock.New(t, mock.Config{Name: "Second", Extensions: mock.AllExtensions()})
		_, path := record(t, mode, Only(t, first.Path, second.Path), client(t), "extensions")
		got := ""
		events(t, path, func(e *tracer.Event) {
			if e.Function == "clHostMemAllocINTEL" || e.Function == "clRetainDeviceEXT" {
				got += fmt.Sprint(e.Function, " ", e.Arg("size"), " ", e.Platform().Name, ";")
			}
		})
		want := "clHostMemAllocINTEL 100 First;clHostMemAllocINTEL 101 Second;clRetainDeviceEXT NULL First;"
		if got != want || first.Count(api.HostMemAllocINTEL) != 1 || second.Count(api.HostMemAllocINTEL) != 1 {
			t.Errorf("got %s", got)
		}
	})
}

func TestGoProgramIsTracedOnce(t *testing.T) {
	matmul, variables := Build(t, "examples/matmul"), Only(t, PoCL.Path(t))
	own := filepath.Join(t.TempDir(), "t")
	Must(t, With(exec.Command(matmul), append(variables, "CLEAT_TRACE="+own)...))
	inEachMode(t, func(t *testing.T, mode string) {
		_, path := record(t, mode, variables, matmul)
		if got, want := summarize(t, path), summarize(t, own); got.Calls != want.Calls || len(got.Processes) != 1 {
			t.Errorf("%d calls in %d processes, want %d", got.Calls, len(got.Processes), want.Calls)
		}
	})
}

func TestRefusedCallsDoNotCrashTheShim(t *testing.T) {
	for _, library := range []string{mock.New(t, mock.Config{}).Path, PoCL.Path(t)} { // NVIDIA reads before it checks, and crashes by itself
		r, path := record(t, "preload", Only(t, library), client(t), "misuse")
		wantOwnCounts(t, "preload", r.Stdout, path)
	}
}

func TestNothingTracedSaysWhy(t *testing.T) {
	variables, directory := Only(t, mock.New(t, mock.Config{}).Path), t.TempDir()
	empty := Write(t, directory, "empty.c", "int main(void) { return 0; }")
	byPath := Compile(t, "opener", "testdata/opener.c", `-DLOADER="`+systemLoader(t)+`"`)
	byRPATH := Compile(t, "opener", "testdata/opener.c", `-DLOADER="libOpenCL.so"`, "-Wl,--disable-new-dtags,-rpath,"+filepath.Dir(systemLoader(t)))
	setuid, sudo := Compile(t, "setuid", empty), Compile(t, "sudo", empty)
	Check(t, os.Chmod(setuid, os.ModeSetuid|0o755))
	narrow := Compile(t, "narrow", "-m32", "-nostdlib", "-static", Write(t, directory, "narrow.c", `__asm__(".globl _start; _start: mov $1, %eax; int $0x80");`))
	for program, want := range map[string]string{
		byPath:                                 "by the full path \"" + systemLoader(t),
		byRPATH:                                "through its RPATH",
		Compile(t, "static", empty, "-static"): "linked statically",
		Compile(t, "inner", "testdata/loader.c", "-Dmain=other", Write(t, directory, "inner.c", "#undef main\nint main(void) { return 0; }")): "loader built in",
		setuid:    "is setuid",
		sudo:      "sudo removes",
		narrow:    "32-bit",
		client(t): "did not use it",
		"false":   "ended with status 1",
	} {
		path := filepath.Join(directory, "t")
		if r := Run(t, cleat(variables, "trace", "-o", path, program)); program != narrow || r.Exit != 126 { // not every kernel runs it
			Contains(t, r.Stderr, want, "[nothing-traced]", "fix: ")
			Contains(t, summarize(t, path).Findings[0].Message, want)
		}
	}
	for _, program := range []string{byPath, byRPATH} {
		if _, path := record(t, "icd", variables, program); summarize(t, path).Calls == 0 {
			t.Error("the advice to use --attach icd does not help")
		}
	}
}
