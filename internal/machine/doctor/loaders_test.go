//go:build linux

package doctor_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const systemVendors = "/etc/OpenCL/vendors/"

// oclICD returns the system's loader, in a directory of its own.
func oclICD(t *testing.T) string {
	link := filepath.Join(t.TempDir(), "libOpenCL.so.1")
	Check(t, os.Symlink(SystemLoader(t), link))
	return link
}

func searching(loaders ...string) string {
	for i, loader := range loaders {
		loaders[i] = filepath.Dir(loader)
	}
	return "LD_LIBRARY_PATH=" + strings.Join(loaders, ":")
}

// findsTheThreeFaults checks the diagnosis of a machine where only CUDA's loader, through a variable, sees NVIDIA.
func (d *diagnosis) findsTheThreeFaults() {
	d.in.Helper()
	d.finds("unregistered-driver", "warning", "NVIDIA's driver", "only loaders that read OCL_ICD_FILENAMES", "nvidia.icd")
	d.finds("loader-mismatch", "warning", "two loaders see different platforms", "ignores OCL_ICD_FILENAMES", "CUDA's", "ocl-icd", "NVIDIA CUDA")
	d.finds("environment", "warning", "platform 0 is the CPU", "export OCL_ICD_FILENAMES=libnvidia-opencl.so.1:")
	d.runs(NVIDIA.Platform, PoCL.Platform)
	if d.Exit != 0 {
		d.in.Errorf("there is an error:\n%s", d.findingsText())
	}
}

func TestOnTheGPUMachine(t *testing.T) {
	if _, err := os.Stat(systemVendors + "nvidia.icd"); !hasNVIDIA() || err == nil {
		t.Skip("this test needs NVIDIA's driver, named only by OCL_ICD_FILENAMES")
	}
	t.Log(Run(t, Cleat(t, nil, "doctor")))
	(&installation{T: t, root: "/", timeout: time.Minute}).diagnose().findsTheThreeFaults()
}

func TestOnAModelOfTheGPUMachine(t *testing.T) {
	in := newInstallation(t)
	cpu := vendor{Config: mock.Config{Name: PoCL.Platform, Library: PoCL.Library, DeviceType: api.CL_DEVICE_TYPE_CPU}}.path(t)
	in.register("pocl.icd", cpu)
	gpu := vendor{Config: mock.Config{Name: NVIDIA.Platform, Library: NVIDIA.Library}}.path(t)
	cuda := in.put("/usr/local/cuda/lib64/libOpenCL.so.1", string(Got(os.ReadFile(plainLoader(t, systemVendors, true)))))
	d := in.with(searching(cuda, oclICD(t), gpu, cpu), "OCL_ICD_FILENAMES=libpocl.so.2:"+NVIDIA.Library).diagnose()
	d.findsTheThreeFaults()
	if l := d.Loaders; !l[0].Wins || l[0].Path != cuda || l[0].Via != "LD_LIBRARY_PATH" || l[0].Platforms[1].Devices[0].Type != "GPU" ||
		l[1].Wins || l[1].Kind != "ocl-icd" || len(l[1].Platforms) != 1 {
		t.Errorf("loaders: %+v", l)
	}
	d.mends("environment", "warning", "platform 0 is the CPU")
	d = d.mends("unregistered-driver", "warning", "NVIDIA")
	d.lacks("loader-mismatch", "different platforms")
	d.mends("environment", "warning", "disagree about platform 0")
}

func TestEnvironment(t *testing.T) {
	in, gpu := newInstallation(t), sound(t, "Sound")
	file := in.register("cpu.icd", cpuDriver(t, "Slow"))
	system := in.with(searching(oclICD(t)))
	system.with("OCL_ICD_DEFAULT_PLATFORM=1").diagnose().mends("environment", "warning", "OCL_ICD_DEFAULT_PLATFORM=1 is not a number below 1")
	system.with("OCL_ICD_DEFAULT_PLATFORM=0").diagnose().lacks("environment", "OCL_ICD_DEFAULT_PLATFORM")
	system.with("OCL_ICD_FILENAME="+gpu).diagnose().mends("environment", "warning", "no loader reads OCL_ICD_FILENAME:").runs("Sound", "Slow")
	system.with("OCL_ICD_VENDORS=/no/vendors").diagnose().finds("environment", "error", "names no directory", "unset OCL_ICD_VENDORS")
	system.with("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH="+file).diagnose().finds("environment", "error", "not a directory", "unset OPENCL_VENDOR_PATH")
	system.with("OPENCL_LAYERS=libm.so.6").diagnose().mends("environment", "error", "not an OpenCL layer")

	other := in.with(searching(plainLoader(t, "/opt/conda/etc/OpenCL/vendors/", true)))
	other.with("OCL_ICD_VENDORS="+in.vendors).diagnose().mends("environment", "warning", "lacks the final slash")
	other.with("OCL_ICD_VENDORS="+file).diagnose().finds("environment", "warning", "is not a directory")
	other.with("OCL_ICD_VENDORS=", "OPENCL_VENDOR_PATH="+in.vendors).diagnose().finds("environment", "warning", "OCL_ICD_VENDORS is empty")
	d := other.with("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH="+in.vendors).diagnose()
	d.finds("environment", "warning", "ignores OPENCL_VENDOR_PATH")
	if d = d.mends("environment", "warning", "looks for drivers in /opt/conda/etc/OpenCL/vendors/"); len(d.Loaders[0].Platforms) != 1 {
		t.Errorf("loaders: %+v", d.Loaders)
	}

	if d = system.with("OCL_ICD_FILENAMES="+gpu).diagnose().mends("environment", "warning", "ignores OCL_ICD_FILENAMES"); d.Loaders[0].Platforms[0].Name != "Sound" {
		t.Errorf("loaders: %+v", d.Loaders)
	}
}

// linkedProgram builds a program that is linked to the system's loader, and makes one call.
func linkedProgram(t *testing.T, name, call string, flags ...string) string {
	object := compileOnce(t, "client.o", "-g0", "-c", "-fPIC", "-DCALL="+call, "testdata/client.c")
	return Compile(t, name, slices.Concat([]string{Write(t, t.TempDir(), "client.o", string(object)), "-Wl,--as-needed", oclICD(t)}, flags)...)
}

func TestLoaderMismatch(t *testing.T) {
	in, old := newInstallation(t), plainLoader(t, systemVendors, true)
	in.register("a.icd", sound(t, "Sound"))
	in.with(searching(old, oclICD(t))).diagnose().finds("loader-mismatch", "note", old, "hides", "ocl-icd")

	modern := linkedProgram(t, "modern", "clCreateCommandQueueWithProperties(0, 0, 0, 0)")
	program := in.with(searching(old, oclICD(t))).forProgram(modern).throughCommand()
	d := program.diagnose()
	if p := d.Program; p.Loader != old || !slices.Equal(p.Missing, []string{"clCreateCommandQueueWithProperties@OPENCL_2.0"}) {
		t.Errorf("program: %+v", p)
	}
	Contains(t, Run(t, With(exec.Command(modern), searching(old))).Stderr, "OPENCL_2.0' not found")
	if p := d.mends("loader-mismatch", "error", "too old", "@OPENCL_2.0").Program; p.Via != "LD_PRELOAD" || len(p.Missing) > 0 {
		t.Errorf("program: %+v", p)
	}

	bare := in.with(searching(plainLoader(t, systemVendors, false), oclICD(t)))
	bare.diagnose().mends("loader-mismatch", "warning", "no symbol versions")
	d = bare.forProgram(linkedProgram(t, "plain", "clGetPlatformIDs(0, 0, 0)")).diagnose()
	d.finds("loader-mismatch", "warning", "no version information available")
	d.lacks("loader-mismatch", "too old")

	unnumbered := strings.TrimSuffix(old, ".1")
	d = in.forProgram(linkedProgram(t, "opener", `dlopen("`+unnumbered+`", RTLD_NOW)`)).diagnose()
	if d = d.mends("loader-mismatch", "error", "opens "+unnumbered, "ln -s"); d.Program.Platform0.Name != "Sound" {
		t.Errorf("program: %+v", d.Program)
	}

	broken := Library(t, "libOpenCL.so.1", "")
	in.with(searching(broken, oclICD(t))).diagnose().mends("loader-mismatch", "error", "is broken", "no clGetPlatformIDs")
	blind := Library(t, "libOpenCL.so.1", `const char *reads = "OCL_ICD_VENDORS"; int clGetPlatformIDs(void) { return -1001; }`)
	in.with(searching(blind)).diagnose().mends("loader-mismatch", "error", `"Sound" loads in cleat`)
}

func TestOnAProgram(t *testing.T) {
	in, own, system := newInstallation(t), plainLoader(t, systemVendors, true), oclICD(t)
	in.register("a.icd", cpuDriver(t, "Slow"))
	in.register("b.icd", sound(t, "Sound"))
	mark := filepath.Join(t.TempDir(), "was-run")
	in = in.with("MARK=" + mark)
	const list = "clGetPlatformIDs(0, 0, 0)"
	path := "-rpath," + filepath.Dir(own)
	library := linkedProgram(t, "libclient.so", list, "-shared", "-fPIC", "-Wl,--enable-new-dtags,"+path)
	indirect := Compile(t, "indirect", Write(t, t.TempDir(), "main.c", "int main(void) { return 0; }"), "-Wl,--no-as-needed", library)
	runpath := linkedProgram(t, "runpath", list, "-Wl,--enable-new-dtags,"+path)
	for _, c := range []struct{ program, variable, loader, via, first string }{
		{linkedProgram(t, "rpath", list, "-Wl,--disable-new-dtags,"+path), searching(system), own, "the RPATH of rpath", "Slow"},
		{runpath, searching(system), system, "LD_LIBRARY_PATH", "Sound"},
		{runpath, "LD_LIBRARY_PATH", own, "the RUNPATH of runpath", "Slow"},
		{library, "LD_LIBRARY_PATH", own, "the RUNPATH of libclient.so", "Slow"},
		{indirect, "LD_LIBRARY_PATH", own, "the RUNPATH of libclient.so", "Slow"},
		{linkedProgram(t, "cached", list), "LD_LIBRARY_PATH", ldso.Cached("libOpenCL.so.1"), "the linker's cache", ""},
	} {
		p := in.with(c.variable).forProgram(c.program).diagnose().Program
		if p.Loader != c.loader || p.Via != c.via || c.first != "" && p.Platform0.Name != c.first || !slices.Equal(p.Imports, []string{"clGetPlatformIDs@OPENCL_1.0"}) || len(p.Missing) > 0 {
			t.Errorf("%+v: got %+v", c, p)
		}
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("a program was run")
	}
	Check(t, os.Remove(library))
	in.forProgram(indirect).diagnose().finds("missing-dependency", "error", indirect+" -> "+library)

	for program, note := range map[string]string{"bash": "interpreter", Write(t, t.TempDir(), "run.py", "import pyopencl\n"): "script", "true": "not linked to OpenCL"} {
		Contains(t, in.forProgram(program).diagnose().Program.Note, note, "loads OpenCL later", "cleat trace -- "+program)
	}
	Contains(t, Must(t, in.with(searching(system)).command("--", runpath)).Stdout,
		"loader      "+system, "1 OpenCL function, of which 0 missing", "platform 0  Sound (1 GPU)")
	for want, args := range map[string][]string{"no such file": {"absent"}, "nor a regular file": {in.root}, "give a positive one": {"--timeout", "0s"}} {
		Contains(t, Run(t, in.command(args...)).Stderr, want)
	}
}

func TestOnRealPrograms(t *testing.T) {
	in := newInstallation(t)
	in.register("a.icd", sound(t, "Sound"))
	for program, linked := range map[string]bool{"clinfo": true, "clpeak": true, "hashcat": false} {
		d := in.forProgram(Program(t, program)).diagnose()
		if p := d.Program; d.Exit != 0 || p.Platform0.Name != "Sound" || (len(p.Imports) > 5) != linked {
			t.Errorf("%s: %s", program, d.Result)
		}
	}
}

func TestLoaderListsCustomDevices(t *testing.T) {
	in := newInstallation(t).with(searching(oclICD(t)))
	in.register("a.icd", vendor{Config: mock.Config{Devices: 2, Quirks: mock.CustomDeviceNotInAll}}.path(t))
	if d := in.diagnose(); len(d.Loaders[0].Platforms[0].Devices) != 2 || len(d.Platforms[0].Devices) != 2 {
		t.Error(d.Result)
	}
}
