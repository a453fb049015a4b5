//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/finding"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func speedClient(t testing.TB) string {
	return Compile(t, "speed", "testdata/speed.c", SystemLoader(t), "-Wl,-rpath,"+filepath.Dir(SystemLoader(t)))
}

// totals is the JSON of cleat report, but for the calls in flight.
type totals struct {
	report.Summary
	InFlight []struct{ Function string } `json:"in_flight"`
}

func totalsOf(t testing.TB, paths ...string) (s totals) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(Must(t, Cleat(t, nil, append([]string{"report", "--json"}, paths...)...)).Stdout), &s))
	return s
}

// finding returns the text of those of a kind.
func (s *totals) finding(kind string) string {
	return fmt.Sprint(slices.DeleteFunc(slices.Clone(s.Findings), func(f finding.Finding) bool { return f.Kind != kind }))
}

// tracedWith returns a command that records a program with some flags, and the path of its trace.
func tracedWith(t testing.TB, variables []string, flags string, command ...string) (*exec.Cmd, string) {
	path := filepath.Join(t.TempDir(), "test.trace")
	return Cleat(t, variables, slices.Concat([]string{"trace", "--quiet", "-o", path}, strings.Fields(flags), command)...), path
}

func TestReportAgreesWithTheProgramsOwnProfiling(t *testing.T) {
	program := speedClient(t)
	for _, d := range Drivers() {
		cmd, path := tracedWith(t, Only(t, d.Path(t)), "--device-time", program, "profile", "image", "rebuild=2")
		own := Must(t, cmd).Stdout
		s := totalsOf(t, path)
		if len(s.Kernels[0].Sizes) != 2 || s.Devices[0].PeakBytes != 8<<20 || s.Devices[0].Commands != 26 || s.Builds[0].Count != 3 || s.Builds[0].Kernel != "spin" {
			t.Errorf("%s: %+v, %+v and %+v", d.Platform, s.Kernels[0], s.Devices[0], s.Builds[0])
		}
		for _, size := range s.Kernels[0].Sizes {
			if size.Device != nil { // rusticl's clock may not run
				Contains(t, own, fmt.Sprintln(size.Global[0], int64(*size.Device)))
			} else if d != Rusticl {
				t.Errorf("%s: %+v was not timed", d.Platform, size)
			}
		}
		Contains(t, s.finding("rebuild"), "clBuildProgram at speed.c:", "spin 2 times over")
		Must(t, Cleat(t, nil, "report", "--fail-on=warning", path))
	}
}

func TestIdleDeviceAndDiff(t *testing.T) {
	program, variables := speedClient(t), Only(t, PoCL.Path(t))
	before, a := tracedWith(t, variables, "--device-time", program, "launch=2")
	after, b := tracedWith(t, variables, "--device-time", program, "dawdle=8")
	Must(t, before)
	Must(t, after)
	Contains(t, Must(t, Cleat(t, nil, "report", "--diff", a, b)).Stdout, "Only in B:", "enqueued at speed.c:26 [device-idle]", "2 -> 8")
	var d report.Diff
	Check(t, json.Unmarshal([]byte(Must(t, Cleat(t, nil, "report", "--diff", "--json", a, b)).Stdout), &d))
	if k := d.Kernels[0]; k.Name != "spin" || k.A.Count != 2 || k.B.Count != 8 || k.Percent == nil {
		t.Errorf("got %+v", k)
	}
	Contains(t, Run(t, Cleat(t, nil, "report", "--diff", a)).Stderr, "--diff compares two traces")
}

// A layer makes a real driver write images at 20 MB/s.
func TestSlowImageIsFoundWithoutDeviceTimes(t *testing.T) {
	layer := Library(t, "libslow.so", `#include <CL/cl_layer.h>
		#include <unistd.h>
		static cl_icd_dispatch below, table;
		static cl_int slow(cl_command_queue q, cl_mem m, cl_bool b, const size_t *o, const size_t *r, size_t x, size_t y, const void *p, cl_uint n, const cl_event *w, cl_event *e) {
			usleep(r[0] * r[1] * 4 / 20);
			return below.clEnqueueWriteImage(q, m, b, o, r, x, y, p, n, w, e);
		}
		cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *written) {
			return name == CL_LAYER_API_VERSION ? *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100, CL_SUCCESS : CL_INVALID_VALUE;
		}
		cl_int clInitLayer(cl_uint n, const cl_icd_dispatch *target, cl_uint *entries, const cl_icd_dispatch **own) {
			below.clEnqueueWriteImage = target->clEnqueueWriteImage;
			table.clEnqueueWriteImage = slow, *own = &table, *entries = 64;
			return CL_SUCCESS;
		}`)
	d := Drivers()[0]
	_, path := traced.Record(t, "preload", append(Only(t, d.Path(t)), "OPENCL_LAYERS="+layer), speedClient(t), "image")
	s, severity := totalsOf(t, path), map[Driver]string{PoCL: "note", NVIDIA: "warning"}[d]
	Contains(t, s.finding("slow-transfer"), severity+": clEnqueueWriteImage at speed.c:46 moved 12.0 MiB at ", " MB/s, in 3 transfers", "clEnqueueCopyBufferToImage")
}
