//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func shell(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

func TestRunRepairsNewerCalls(t *testing.T) {
	t.Parallel()
	stories := program(t, "stories")
	for library, want := range map[string]string{mock.New(t, mock.NVIDIA).Path: "0\n", mock.Aged(t, PoCL.Path(t), "1.1"): "4\n"} {
		r := Must(t, cleat(Only(t, library), "run", stories, "3+", ""))
		for _, repair := range []string{"clCreateImage is newer", "so clCreateCommandQueue does", "clRetainDevice is newer", "clEnqueueMarkerWithWaitList is", "clEnqueueBarrierWithWaitList is"} {
			if strings.Count(r.Stderr, repair) != 1 || r.Stdout != want {
				t.Errorf("%s: want %q once: %s", library, repair, r)
			}
		}
	}
}

func TestRunOrdersPlatformsAndNeedsNoOtherLoader(t *testing.T) {
	t.Parallel()
	empty := mock.New(t, mock.Config{Library: "libempty.so", Name: "Empty", Quirks: mock.NoDevices})
	libraries := []string{empty.Path, mock.New(t, mock.ATIStream).Path, "libgone.so", systemLoader(t), mock.New(t, mock.NVIDIA).Path, mock.New(t, mock.Modern).Path}
	for range 2 {
		slices.Reverse(libraries)
		r := Must(t, cleat(append(Only(t, libraries...), "LD_DEBUG=files"), "run", Program(t, "clinfo"), "-l"))
		Contains(t, r.Stdout, "Platform #0: Modern", "Platform #1: NVIDIA CUDA", "Platform #2: ATI Stream", "Platform #3: Empty")
	}
	r := Must(t, cleat(append(Only(t, libraries[0]), "LD_DEBUG=files"), "run", Program(t, "clinfo"), "-l"))
	if strings.Contains(r.Stderr, filepath.Join(filepath.Dir(systemLoader(t)), "libOpenCL")) {
		t.Errorf("the system's loader was opened:\n%s", r.Stderr)
	}
	Contains(t, Must(t, cleat(Only(t), "run", Program(t, "clinfo"), "-l")).Stderr, "no OpenCL driver works")
	for want, command := range map[int][]string{7: {"sh", "-c", "exit 7"}, 127: {"absent-program"}} {
		if r := Run(t, cleat(nil, append([]string{"run"}, command...)...)); r.Exit != want {
			t.Errorf("want %d: %s", want, r)
		}
	}
}

func TestLoaderByHandWithICD2AndLayers(t *testing.T) {
	t.Parallel()
	modern, ati := mock.New(t, mock.Modern), mock.New(t, mock.ATIStream)
	directory, path := writeShim(t, Only(t, ati.Path, modern.Path)), filepath.Join(t.TempDir(), "t")
	layer := func(name string) string {
		return Library(t, name+".so", `#include <CL/cl_layer.h>
			#include <stdio.h>
			#include <string.h>
			static cl_icd_dispatch table, *below;
			static cl_int set(cl_kernel k, cl_uint i, size_t n, const void *p) { fputs(NAME, stderr); return below->clSetKernelArg(k, i, n, p); }
			cl_int clGetLayerInfo(cl_layer_info name, size_t n, void *value, size_t *size) { *(cl_uint *)value = 100; return 0; }
			cl_int clInitLayer(cl_uint n, const cl_icd_dispatch *target, cl_uint *count, const cl_icd_dispatch **own) {
				below = (void *)target, table.clSetKernelArg = set, *count = 40, *own = &table;
				return target->clGetPlatformIDs(0, NULL, &n);
			}`, `-DNAME="<`+name+`>"`)
	}
	variables := []string{"LD_LIBRARY_PATH=" + directory + "/loader", "CLEAT_TRACE=" + path, "OPENCL_LAYERS=" + layer("inner") + ":libgone.so:" + layer("outer")}
	r := Run(t, With(exec.Command(program(t, "mistakes"), "kernel argument", modern.Name, ati.Name), variables...))
	gets(t, r, api.CL_INVALID_MEM_OBJECT, "the layer libgone.so was skipped", strings.Repeat("<outer><inner>", 5)+"cleat: clSetKernelArg was refused")
	if s := summarize(t, path); s.count("clSetKernelArg") != 5 || modern.Count(api.SetKernelArg) != 2 || s.Findings[0].Kind != "wrong-platform" {
		t.Errorf("%+v", s)
	}
}

func TestChoosingAPlatformOrADevice(t *testing.T) {
	t.Parallel()
	nvidia, twin := mock.New(t, mock.NVIDIA), mock.New(t, mock.Config{Name: "Twin", Platforms: 2, DeviceName: "Abacus", DeviceType: api.CL_DEVICE_TYPE_CPU})
	variables, clinfo, stories := Only(t, nvidia.Path, twin.Path), Program(t, "clinfo"), program(t, "stories")
	for _, how := range [][]string{{"run"}, {"trace", "--attach=preload"}, {"trace", "--attach=layer"}, {"trace", "--attach=icd"}} {
		if how[0] == "trace" {
			how = append(how, "-q", "-o", filepath.Join(t.TempDir(), "t"))
		}
		for flags, want := range map[string]string{
			"--platform=nvidia":       "Platform #0: NVIDIA CUDA\n +-- Device #0: GeForce GTX 480\n `-- Device #1: GeForce GTX 480\n",
			"--device=0:1":            "Platform #0: NVIDIA CUDA\n `-- Device #0: GeForce GTX 480\n",
			"--device=CPU":            "Platform #0: Twin\n `-- Device #0: Abacus\n",
			"--platform=twin 2":       "Platform #0: Twin 2\n `-- Device #0: Abacus\n",
			"--platform=" + twin.Path: "Platform #0: Twin\n `-- Device #0: Abacus\n",
		} {
			if r := Must(t, cleat(append(variables, "LD_LIBRARY_PATH="+filepath.Dir(systemLoader(t))), append(how, flags, clinfo, "-l")...)); r.Stdout != want {
				t.Errorf("%s %s: %s", how, flags, r)
			}
		}
	}
	Contains(t, Must(t, cleat(variables, "run", "--device", "abacus", stories, "2")).Stdout, "Abacus, without libcuda")
	r := Run(t, cleat(variables, "run", "--device", "radeon", stories))
	Contains(t, r.Stderr, `no device matches "radeon". The choices are:`, "0:1    GPU GeForce GTX 480", "2    Twin 2")
	Contains(t, Must(t, cleat(Only(t, Libraries(t)...), "run", "--device", "pocl", Build(t, "examples/matmul"), "-n", "8")).Stdout, "ok ")
}

func TestSendingAProgramToOclgrind(t *testing.T) {
	t.Parallel()
	if Drivers()[0] == NVIDIA {
		t.Skip("a machine with a GPU need not have Oclgrind")
	}
	Oclgrind.Path(t)
	r := Must(t, cleat(Only(t, PoCL.Path(t)), "run", "--platform", "oclgrind", program(t, "stories"), "5+", ""))
	Contains(t, r.Stderr, "Invalid write of size 4", "At line 1 ", "p[get_global_id(0)] = v")
}

func TestRepairedCallsAreTimed(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "cleat")
	Check(t, os.Symlink(Got(os.Executable()), link))
	d := traceOf(t, Only(t, mock.New(t, mock.NVIDIA).Path), "--device-time", link, "run", program(t, "commands"), "look", "")
	if counts, _ := executed(t, d.path); d.Exit != 0 || counts["fill"] != 5 || strings.Count(d.Stdout, " -7\n") != 4 {
		t.Errorf("%v: %s", counts, d.Result)
	}
}

func TestBadFlagsNameTheirCause(t *testing.T) {
	t.Parallel()
	variables := Only(t, mock.New(t, mock.Config{Quirks: mock.NoDevices}).Path)
	for flags, want := range map[string]string{
		"--device-time 32": "write --device-time=32", "--device-time=0": "between 1 and", "--fail-on note": "error or warning",
		"--platform mock": `"Mock" has no devices: cleat doctor`, "--platform 1 --device gpu": `no device matches "gpu" on a platform that matches "1"`,
	} {
		Contains(t, Run(t, cleat(variables, strings.Fields("trace -o "+t.TempDir()+"/t "+flags+" true")...)).Stderr, want)
	}
}
