//go:build linux

package shim_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func TestAwkwardProgramsRunAndEachCallIsRecordedOrCounted(t *testing.T) {
	program := clients.Build(t, "awkward")
	const mayLose, forks = 1, 2
	for way, allowed := range map[string]int{
		"signal handler": mayLose, "raw fork": forks, "busy fork": forks, "no memory": mayLose, "small stack": 0,
		"longjmp": 0, "deep nesting": mayLose, "coroutine": 0, "null name": 0,
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			variables := slices.Clip(Only(t, mock.New(t, mock.Config{}).Path))
			Must(t, With(exec.Command(program, way), variables...))
			Must(t, Cleat(t, variables, "run", program, way))
			Must(t, Cleat(t, variables, "run", "--check", program, way))
			for _, mode := range traced.Modes {
				r, path := traced.Record(t, mode, append(variables, "CLEAT_CHECK=1", "CLEAT_DEVICE_TIME=1"), program, way)
				s, asked := traced.Summarize(t, path), Got(strconv.ParseUint(strings.TrimSpace(r.Stdout), 10, 64))
				seen := s.Count("clGetDeviceInfo") + s.Dropped
				if way == "deep nesting" { // each level builds, and then asks
					seen, asked = seen+s.Count("clBuildProgram")-1, 2*asked
				}
				if seen != asked || s.Dropped != 0 && allowed != mayLose || len(s.InFlight)+len(s.Warnings) != 0 {
					t.Errorf("%s: of %d calls, %d are accounted for, %d as lost; in flight: %v; %v", mode, asked, seen, s.Dropped, s.InFlight, s.Warnings)
				}
				if allowed != forks { // real drivers do not survive a fork, so that gets a warning
					s.IsClean(t)
				}
			}
		})
	}
}

func TestExceptionsLeaveNoCallOpen(t *testing.T) {
	program := Compile(t, "throwing", "testdata/throwing.cc", SystemLoader(t), "-Wl,-rpath,"+filepath.Dir(SystemLoader(t)), "-lstdc++")
	traced.InEachMode(t, func(t *testing.T, mode string) {
		r, path := traced.Record(t, mode, Only(t, mock.New(t, mock.Config{}).Path), program)
		if s := traced.Summarize(t, path); r.Stdout != "100\n" || s.Count("clBuildProgram") != 100 || len(s.InFlight)+len(s.Findings) != 0 {
			t.Errorf("%s%+v", r, s)
		}
	})
}

func TestDriversStartOnASmallStack(t *testing.T) {
	program := Compile(t, "small", Write(t, t.TempDir(), "small.c", `#include "common.h"
		static void *count(void *n) { return (void *)(long)clGetPlatformIDs(0, NULL, n); }
		int main(void) {
			pthread_attr_t attributes;
			pthread_t thread;
			cl_uint platforms = 0;
			pthread_attr_init(&attributes);
			pthread_attr_setstacksize(&attributes, 32 << 10);
			return pthread_create(&thread, &attributes, count, &platforms) || pthread_join(thread, NULL) || platforms != 1;
		}`), SystemLoader(t), "-Wl,-rpath,"+filepath.Dir(SystemLoader(t)))
	variables := Only(t, PoCL.Path(t))
	Must(t, Cleat(t, variables, "run", program))
	traced.Record(t, "icd", variables, program)
}

func TestLoaderMayBeClosedAndOpenedAgain(t *testing.T) {
	program := Compile(t, "reloading", "testdata/reloading.c")
	for _, mode := range []string{"layer", "icd"} {
		o := traced.Of(t, Only(t, mock.New(t, mock.Config{}).Path), "--attach", mode, "--device-time", program, SystemLoader(t))
		if o.Exit != 0 || o.Count("clEnqueueBarrierWithWaitList") != 200 || o.Dropped != 0 {
			t.Errorf("%s: %s", mode, o.Result)
		}
	}
}

func TestCorrectUsesOfReleasedHandlesAreNotRefused(t *testing.T) {
	t.Parallel()
	program := clients.Build(t, "lookalikes")
	for _, driver := range slices.Compact([]Driver{Drivers()[0], PoCL}) {
		for _, options := range []string{"-cl-kernel-arg-info", "-w"} { // without the first, drivers do not describe parameters
			variables := Only(t, driver.Path(t))
			o := traced.Of(t, variables, "--check", program, driver.Platform, options)
			if o.IsClean(t); o.Exit != 0 {
				t.Errorf("%s with %s: %s", driver.Platform, options, o.Result)
			}
			Must(t, Cleat(t, variables, "run", "--check", program, driver.Platform, options))
		}
	}
}

func TestMessageToABrokenPipeDoesNotKill(t *testing.T) {
	reader, writer, err := os.Pipe()
	Check(t, errors.Join(err, reader.Close()))
	variables := append(Only(t, mock.New(t, mock.Config{}).Path), "CLEAT_TRACE=/absent/t", "LD_PRELOAD="+traced.WriteShim(t, nil)+"/libOpenCL.so.1")
	cmd := With(exec.Command(clients.Build(t, "client"), "start"), variables...)
	cmd.Stderr = writer
	Must(t, cmd)
	Check(t, writer.Close())
}
