//go:build linux

package shim_test

import (
	"bytes"
	"fmt"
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
	"github.com/cleat-cl/cleat/tracer"
)

func TestEachModeSeesEveryCallOnRealDrivers(t *testing.T) {
	program := clients.Build(t, "client")
	traced.InEachMode(t, func(t *testing.T, mode string) {
		for _, d := range Drivers() {
			r, path := traced.Record(t, mode, Only(t, d.Path(t)), program, "compute")
			traced.HasOwnCounts(t, mode, r.Stdout, path)
			Contains(t, traced.Log(t, path), fmt.Sprintf("kernel one on %s at %s\n", d.Platform, clients.Place(t, "client.c", "the launch")), "= NULL, CL_INVALID_BUFFER_SIZE")
			if s := traced.Summarize(t, path); s.Processes[0].Loader != SystemLoader(t) || len(s.Platforms[0].Devices) == 0 || s.Platforms[0].Library != Got(filepath.EvalSymlinks(d.Path(t))) {
				t.Errorf("got %+v and %+v", s.Processes, s.Platforms)
			}
		}
	})
}

func TestPreloadForwardsToTheProgramsOwnLoader(t *testing.T) {
	variables, original := Only(t, mock.New(t, mock.Config{}).Path), Got(os.ReadFile(SystemLoader(t)))
	plain := Write(t, t.TempDir(), "libOpenCL.so.1", string(original))
	renamed := Write(t, t.TempDir(), "libOpenCL-abc1", string(bytes.ReplaceAll(original, []byte("libOpenCL.so.1\x00"), []byte("libOpenCL-abc1\x00"))))
	build := func(name, loader string, flags ...string) string {
		return Compile(t, name, append([]string{clients.Source("client.c"), loader, "-Wl,-rpath," + filepath.Dir(loader)}, flags...)...)
	}
	host := moduleHost(t)
	for want, commands := range map[string][][]string{
		plain: {
			{build("rpath", plain, "-Wl,--disable-new-dtags"), "start"},
			{build("runpath", plain, "-Wl,--enable-new-dtags"), "start"},
			{host, build("module.so", plain, "-shared", "-fPIC"), "start"},
			{"sh", "-c", `LD_LIBRARY_PATH=$1 exec "$0" start`, clients.Build(t, "client"), filepath.Dir(plain)},
		},
		renamed: {{build("bundled", renamed), "start"}, {host, build("wheel.so", renamed, "-shared", "-fPIC"), "start"}},
	} {
		for _, command := range commands {
			r, path := traced.Record(t, "preload", variables, command...)
			traced.HasOwnCounts(t, "preload", r.Stdout, path)
			Contains(t, Must(t, Cleat(t, nil, "report", path)).Stdout, "loader "+want+"\n")
		}
	}

	// With no path of its own, a program gets what the dynamic linker's cache has.
	for _, name := range []string{"libOpenCL.so", "libOpenCL.so.1"} {
		_, path := traced.Record(t, "preload", variables, Compile(t, "opener", clients.Source("opener.c"), `-DLOADER="`+name+`"`))
		linked := Must(t, exec.Command("ldd", Compile(t, "linked", clients.Source("client.c"), SystemLoader(t)))).Stdout
		_, want, _ := strings.Cut(linked, "libOpenCL.so.1 => ")
		if got := traced.Summarize(t, path).Processes[0].Loader; got != Got(filepath.EvalSymlinks(strings.Fields(want)[0])) {
			t.Errorf("%s led to %s, not to %s", name, got, want)
		}
	}
}

func TestProgramLinksAgainstTheShim(t *testing.T) {
	directory, d := traced.WriteShim(t, nil), mock.New(t, mock.Config{})
	program := Compile(t, "client", clients.Source("client.c"), "-L"+directory, "-lOpenCL", "-Wl,--fatal-warnings,-rpath,"+directory)
	Must(t, With(exec.Command(program, "start"), Only(t, d.Path)...))
	path := filepath.Join(t.TempDir(), "t")
	traced.HasOwnCounts(t, traced.ByHand, Must(t, With(exec.Command(program, "start"), append(Only(t, d.Path), "CLEAT_TRACE="+path)...)).Stdout, path)
	r := Must(t, With(exec.Command(program, "start"), append(Only(t, d.Path), "CLEAT_TRACE=/absent/t")...))
	Contains(t, r.Stderr, "cleat: cannot record to /absent/t: No such file or directory")
}

func TestBacktraceFromADriverReachesMain(t *testing.T) {
	gdb, d := Program(t, "gdb"), mock.New(t, mock.Config{})
	d.Do(api.CreateKernel, mock.Crash)
	traced.InEachMode(t, func(t *testing.T, mode string) {
		cmd, _ := traced.Command(t, mode, Only(t, d.Path), gdb, "-batch", "-ex", "run", "-ex", "backtrace", "--args", clients.Build(t, "client", "-O0"), "start")
		Contains(t, Must(t, cmd).Stdout, "in thunk_CreateKernel", "in cleat_shim_Entry", "in start ()", "in main (argc=2")
	})
}

func TestLayerAndDriverServeAnyLoader(t *testing.T) {
	loader, d := Compile(t, "loader", clients.Source("loader.c")), mock.New(t, mock.Modern)
	directory := traced.WriteShim(t, Only(t, d.Path))
	for library, want := range map[string]string{"libcleat-layer.so": strings.Repeat("clFlush;", 6), "libcleat-icd.so": "clGetDeviceIDs on Modern;clRetainDevice on Modern;"} {
		path, got := filepath.Join(t.TempDir(), "t"), ""
		Must(t, With(exec.Command(loader, filepath.Join(directory, library)), "CLEAT_TRACE="+path))
		traced.Events(t, path, func(e *tracer.Event) {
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
		r, path := traced.Record(t, "icd", Only(t, d.Path), clients.Build(t, "client"), "start")
		traced.HasOwnCounts(t, "icd", r.Stdout, path)
	}
}

func TestExtensionFunctionsAreTracedPerPlatform(t *testing.T) {
	traced.InEachMode(t, func(t *testing.T, mode string) {
		first := mock.New(t, mock.Config{Name: "First", Devices: 2, Extensions: mock.AllExtensions()})
		second := mock.New(t, mock.Config{Name: "Second", Extensions: mock.AllExtensions()})
		_, path := traced.Record(t, mode, Only(t, first.Path, second.Path), clients.Build(t, "client"), "extensions")
		got := ""
		traced.Events(t, path, func(e *tracer.Event) {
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
	traced.InEachMode(t, func(t *testing.T, mode string) {
		_, path := traced.Record(t, mode, variables, matmul)
		if got, want := traced.Summarize(t, path), traced.Summarize(t, own); got.Calls != want.Calls || len(got.Processes) != 1 {
			t.Errorf("%d calls in %d processes, want %d", got.Calls, len(got.Processes), want.Calls)
		}
	})
}

func TestRefusedCallsDoNotCrashTheShim(t *testing.T) {
	for _, library := range []string{mock.New(t, mock.Config{}).Path, PoCL.Path(t)} { // NVIDIA reads before it checks, and crashes by itself
		r, path := traced.Record(t, "preload", Only(t, library), clients.Build(t, "client"), "misuse")
		traced.HasOwnCounts(t, "preload", r.Stdout, path)
	}
}

// Like PoCL 7, this driver is tagged as ICD 2, and fills its table too, for loaders that do not know the tag.
func TestICD2DriverUnderAnOlderLoader(t *testing.T) {
	d := mock.New(t, mock.Config{Quirks: mock.ICD2 | mock.FilledTable})
	r, path := traced.Record(t, "icd", Only(t, d.Path), clients.Build(t, "client"), "start")
	traced.HasOwnCounts(t, "icd", r.Stdout, path)
}
