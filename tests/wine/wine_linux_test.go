package wine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestWindows(t *testing.T) {
	linux := commands{Build(t, "cmd/cleat"), Build(t, "examples/matmul")}
	m := newMachine(t)
	t.Run("mock drivers", m.mockSuites)
	t.Run("PoCL", m.realSuites)
	t.Run("traces", func(t *testing.T) { m.exchangeTraces(t, linux) })
	t.Run("commands", m.commands)
	t.Run("registry", m.registry)
	t.Run("layers", m.layers)
	t.Run("doctor", m.doctor)
	t.Run("system loader", m.systemLoader) // last, since it replaces Wine's OpenCL.dll
}

func (m machine) mockSuites(t *testing.T) {
	// These need a compiler, or a real driver.
	suite(t, m.command(`C:\bin\loader.test.exe`, "-test.skip=Opaque|RealDrivers|NativeKernel|NeverRunOut"), "loader")
	suite(t, m.command(`C:\bin\icd.test.exe`, "-test.skip=Layers"), "icd")
	suite(t, m.command(`C:\bin\tracer.test.exe`, "-test.skip=RealDrivers|Fuzz"), "tracer")
	suite(t, m.command(`C:\bin\cl.test.exe`, "-test.run=^Test", "-test.skip=^TestOn|OldDrivers|BySymbol|IsLeaked|NVIDIA|Upgrades|OutlastsTheFlush|SharedMemoryClosed|DroppedContextKeeps|WorkGroupMistakes"), "cl")
}

func (m machine) realSuites(t *testing.T) {
	// Wine's OpenCL.dll lacks shared virtual memory and clLinkProgram, and does not translate paths.
	suite(t, onPoCL(t, m.command(`C:\bin\cl.test.exe`, "-test.run=^TestOn", "-test.skip=SharedMemory|Linking|Cache")), "cl")
	suite(t, onPoCL(t, m.command(`C:\bin\tracer.test.exe`, "-test.run=RealDrivers")), "tracer")
}

type commands struct{ cleat, matmul string }

// exchangeTraces records a trace on each system. Both systems must print the same about each trace.
func (m machine) exchangeTraces(t *testing.T, linux commands) {
	directory := t.TempDir()
	for name, program := range map[string]*exec.Cmd{
		"windows": onPoCL(t, m.command(`C:\bin\matmul.exe`, "-n", "40")),
		"linux":   With(exec.Command(linux.matmul, "-n", "40"), Only(t, PoCL.Path(t))...),
	} {
		program.Dir = directory
		Contains(t, Must(t, With(program, "CLEAT_TRACE="+name, "CLEAT_DEVICE_TIME=1")).Stdout, "ok ")
		for _, args := range [][]string{{"log", "--device-time"}, {"log", "--json"}, {"report", "--json"}, {"export", "--format=csv", "-o-"}, {"export", "--format=chrome", "-o-"}} {
			here, there := exec.Command(linux.cleat, append(args, name)...), m.cleat(append(args, name)...)
			here.Dir, there.Dir = directory, directory
			want := Must(t, here)
			if diff := cmp.Diff(want, Must(t, there)); diff != "" || want.Stderr != "" {
				t.Errorf("%v of the trace from %s (-Linux +Windows):\n%s%s", args, name, diff, want.Stderr)
			}
			Contains(t, want.Stdout, "matmul", "clEnqueueNDRangeKernel")
		}
	}
}

func (m machine) commands(t *testing.T) {
	Contains(t, Must(t, onPoCL(t, m.cleat("info", "--list"))).Stdout, PoCL.Platform)
	_, driver := m.driver(t, "chosen")
	Contains(t, Must(t, With(m.cleat("info"), "OCL_ICD_VENDORS="+driver)).Stdout, "Platform 0: chosen", "CL_DEVICE_MAX_COMPUTE_UNITS")
	_, other := m.driver(t, "installed")
	m.register(t, vendorsKey, other, "REG_DWORD", "0")
	ignoring := Run(t, With(m.elevated(`C:\bin\matmul.exe`), "OCL_ICD_VENDORS="+driver, `CLEAT_TRACE=C:\t`)).Stderr
	Contains(t, ignoring, "(installed)", "CLEAT_TRACE is ignored")
	Contains(t, Run(t, onPoCL(t, m.cleat("doctor"))).Stdout, ": works", "libpocl.so.2", "is for another processor") // it sees the file meant for Linux too
	Contains(t, Must(t, onPoCL(t, m.cleat("bench", "--max-mib=1"))).Stdout, "1.00 MiB", "launch: ")
	for range 2 { // the second replaces the first
		Must(t, m.cleat("report", `--html=C:\bin\page.html`, root+"/tracer/testdata/v1.trace"))
	}
	Contains(t, Got(os.ReadFile(m.path(t, "bin")+"/page.html")), "clEnqueueNDRangeKernel")
	for _, args := range [][]string{{"trace", "-o", "x", "--", "program"}, {"run", "program"}, {"shim"}, {"doctor", "program"}} {
		r := Run(t, m.cleat(args...))
		if Contains(t, r.Stderr, "only on Linux"); r.Exit != 1 || strings.Count(r.Stderr, "\n") != 1 {
			t.Errorf("%v: %s", args, r)
		}
	}
}

const (
	vendorsKey = `HKLM\SOFTWARE\Khronos\OpenCL\Vendors`
	classKey   = `HKLM\SYSTEM\CurrentControlSet\Control\Class\`
)

// wantSources compares the platforms of cleat info, and where each came from.
func (m machine) wantSources(t *testing.T, want ...string) (info inventory.Info) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(Must(t, m.cleat("info", "--list", "--json")).Stdout), &info))
	var got []string
	for _, p := range info.Platforms {
		got = append(got, fmt.Sprintf("%s has %d, from %s", p.Name, len(p.Devices), p.Source))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("platforms (-want +got):\n%s%+v", diff, info)
	}
	return info
}

func (m machine) registry(t *testing.T) {
	Contains(t, Run(t, m.cleat("info")).Stderr, "no OpenCL driver is registered in the display adapters, "+vendorsKey)
	library := func(name string) string { _, path := m.driver(t, name); return path }
	vendor := library("vendor é")
	m.register(t, vendorsKey, vendor, "REG_DWORD", "0")
	m.register(t, vendorsKey, library("off"), "REG_DWORD", "1")
	m.register(t, vendorsKey, library("text"), "REG_SZ", "0")
	m.register(t, vendorsKey, `C:\DRIVERS\ADAPTER.DLL`, "REG_DWORD", "0")
	mock.ForWindows(t, m.path(t, "windows/system32")+"/bare.dll", mock.Config{Name: "bare"})
	m.register(t, vendorsKey, "bare.dll", "REG_DWORD", "0")
	m.register(t, vendorsKey, `C:\windows\system32\bare.dll`, "REG_DWORD", "0")
	m.register(t, vendorsKey, `C:\gone.dll`, "REG_DWORD", "0")

	const display, component = "{4d36e968-e325-11ce-bfc1-08002be10318}", "{5c4c3332-344d-483c-8739-259e934c9cc8}"
	for i, c := range []struct{ class, kind, data string }{
		{display, "REG_SZ", library("adapter")},
		{component, "REG_MULTI_SZ", library("component") + `\0` + library("second")},
	} {
		device := fmt.Sprintf(`HKLM\SYSTEM\CurrentControlSet\Enum\ROOT\MOCK\%04d`, i)
		m.register(t, device, "ClassGUID", "REG_SZ", c.class)
		m.register(t, device, "Driver", "REG_SZ", c.class+`\0007`)
		m.register(t, classKey+c.class+`\0007`, "OpenCLDriverName", c.kind, c.data)
	}
	m.register(t, classKey+display+`\0008`, "OpenCLDriverName", "REG_SZ", library("removed")) // no device has this key

	info := m.wantSources(t, "adapter has 1, from "+classKey+display+`\0007`, "bare has 1, from "+vendorsKey, "component has 1, from "+classKey+component+`\0007`,
		"second has 1, from "+classKey+component+`\0007`, "vendor é has 1, from "+vendorsKey)
	if Contains(t, fmt.Sprint(info.Skipped), "gone.dll", "cannot load", "text.dll", "not a number"); len(info.Skipped) != 2 {
		t.Errorf("skipped: %v", info.Skipped)
	}
}

func (m machine) layers(t *testing.T) {
	d, driver := m.driver(t, "Mock")
	m.register(t, vendorsKey, driver, "REG_DWORD", "0")
	for name, order := range map[string]string{"a-outer": "20", "b-inner": "10"} {
		Compile(t, filepath.Join(m.path(t, "drivers"), name+".dll"), "-shared", "-static", `-DNAME="`+name+`"`, root+"/icd/testdata/layer.c")
		m.register(t, `HKLM\SOFTWARE\Khronos\OpenCL\Layers`, `C:\drivers\`+name+".dll", "REG_DWORD", order)
	}
	r := Must(t, With(m.command(`C:\bin\icd.test.exe`, "-test.run=TestLayersWrap"), "CLEAT_TEST_CHILD=1", "OPENCL_LAYERS="+driver))
	if Contains(t, r.Stderr, "a-outer sees 1\r\nb-inner sees 1\r\n"); d.Count(api.Flush) != 1 {
		t.Errorf("the driver was not flushed once: %s", r)
	}
}

func (m machine) doctor(t *testing.T) {
	for name, action := range map[string]mock.Action{"crashing": mock.Crash, "hanging": mock.Hang, "it's aborting": mock.Abort} {
		d, path := m.driver(t, name)
		d.Do(api.CreateContext, action)
		m.register(t, vendorsKey, path, "REG_DWORD", "0")
	}
	r := Run(t, m.cleat("doctor", "--timeout=3s"))
	Contains(t, r.Stdout, "crashed with exception 0xc0000005 while creating a context", "gave no answer for 3s while creating a context",
		"ended the process with status 3", "fix: reg delete '"+vendorsKey+`' /v 'C:\drivers\it''s aborting.dll' /f`)
	if r.Exit != 1 {
		t.Error(r)
	}
}

func (m machine) systemLoader(t *testing.T) {
	Compile(t, m.path(t, "windows/system32")+"/opencl.dll", "-shared", "-static", "testdata/loader.c")
	_, registered := m.driver(t, "registered")
	m.driver(t, "hidden")
	m.register(t, vendorsKey, registered, "REG_DWORD", "0")
	m.wantSources(t, "hidden has 1, from Windows", "registered has 1, from "+vendorsKey)

	log := Run(t, With(m.command(`C:\bin\matmul.exe`), "OCL_ICD_DEBUG=1")).Stderr // both are in one process here
	if Contains(t, log, `platform 0 is "hidden"`, `platform 1 is "registered"`); strings.Contains(log, "platform 2") {
		t.Error(log)
	}
}
