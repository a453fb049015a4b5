//go:build linux

package shim_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func TestRunRepairsNewerCalls(t *testing.T) {
	t.Parallel()
	stories := clients.Build(t, "stories")
	for library, want := range map[string]string{mock.New(t, mock.NVIDIA).Path: "0\n", mock.Aged(t, PoCL.Path(t), "1.1"): "4\n"} {
		r := Must(t, Cleat(t, Only(t, library), "run", stories, "3+", ""))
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
	libraries := []string{empty.Path, mock.New(t, mock.ATIStream).Path, "libgone.so", SystemLoader(t), mock.New(t, mock.NVIDIA).Path, mock.New(t, mock.Modern).Path}
	for range 2 {
		slices.Reverse(libraries)
		r := Must(t, Cleat(t, append(Only(t, libraries...), "LD_DEBUG=files"), "run", Program(t, "clinfo"), "-l"))
		Contains(t, r.Stdout, "Platform #0: Modern", "Platform #1: NVIDIA CUDA", "Platform #2: ATI Stream", "Platform #3: Empty")
	}
	r := Must(t, Cleat(t, append(Only(t, libraries[0]), "LD_DEBUG=files"), "run", Program(t, "clinfo"), "-l"))
	if strings.Contains(r.Stderr, filepath.Join(filepath.Dir(SystemLoader(t)), "libOpenCL")) {
		t.Errorf("the system's loader was opened:\n%s", r.Stderr)
	}
	Contains(t, Must(t, Cleat(t, Only(t), "run", Program(t, "clinfo"), "-l")).Stderr, "no OpenCL driver works")
	for want, command := range map[int][]string{7: {"sh", "-c", "exit 7"}, 127: {"absent-program"}} {
		if r := Run(t, Cleat(t, nil, append([]string{"run"}, command...)...)); r.Exit != want {
			t.Errorf("want %d: %s", want, r)
		}
	}
}

func TestLoaderByHandWithICD2AndLayers(t *testing.T) {
	t.Parallel()
	modern, ati := mock.New(t, mock.Modern), mock.New(t, mock.ATIStream)
	directory, path := traced.WriteShim(t, Only(t, ati.Path, modern.Path)), filepath.Join(t.TempDir(), "t")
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
	r := Run(t, With(exec.Command(clients.Build(t, "mistakes"), "kernel argument", modern.Name, ati.Name), variables...))
	traced.Gets(t, r, api.CL_INVALID_MEM_OBJECT, "the layer libgone.so was skipped", strings.Repeat("<outer><inner>", 5)+"cleat: clSetKernelArg was refused")
	if s := traced.Summarize(t, path); s.Count("clSetKernelArg") != 5 || modern.Count(api.SetKernelArg) != 2 || s.Findings[0].Kind != "wrong-platform" {
		t.Errorf("%+v", s)
	}
}

func TestLayersAreEndedAfterTheProgramsLastCall(t *testing.T) {
	t.Parallel()
	layer := func(name string, flags ...string) string {
		return Compile(t, name+".so", append(flags, "-shared", "-fPIC", `-DNAME="`+name+`"`, "testdata/counting_layer.c")...)
	}
	layers := "OPENCL_LAYERS=" + layer("inner") + ":" + layer("old", "-DOLD") + ":" + layer("outer")
	r := Must(t, Cleat(t, append(Only(t, mock.New(t, mock.Config{}).Path), layers), "run", clients.Build(t, "client"), "start"))
	// The client calls clFinish from a destructor. Each layer that is ended calls it once more, through those below it.
	if want := "outer saw 1\ninner saw 2\n"; r.Stderr != want {
		t.Errorf("want %q: %s", want, r)
	}
}
