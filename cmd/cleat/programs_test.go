//go:build linux

package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/analysis/refusals"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

// sameWhenTraced runs a program with and without tracing, and compares what remains of its output without the noise.
func sameWhenTraced(t *testing.T, modes, variables []string, noise string, command ...string) (path string) {
	t.Helper()
	clean := func(r Result) Result {
		r.Stdout = regexp.MustCompile(cmp.Or(noise, `\z`)).ReplaceAllString(r.Stdout, "")
		return Result{Stdout: r.Stdout, Exit: r.Exit}
	}
	// PoCL takes its limits from the memory that is free at the moment, unless it is given one.
	variables = append(variables, "POCL_MEMORY_LIMIT=1")
	mistaken := strings.Contains(command[0], "piglit") // on purpose
	want := clean(Run(t, With(exec.Command(command[0], command[1:]...), variables...)))
	for _, mode := range modes {
		var cmd *exec.Cmd
		cmd, path = traced.Command(t, mode, variables, command...)
		got := clean(Run(t, cmd))
		if s := traced.Summarize(t, path); got != want || want.Stdout == "" || s.Calls == 0 || len(s.Warnings) != 0 {
			t.Errorf("%s: %d calls, %q (-plain +traced):\n%s", mode, s.Calls, s.Warnings, gocmp.Diff(want, got))
		} else if !mistaken {
			s.IsClean(t)
		}
	}
	return path
}

// repeatsAndIsSane sanitizes a correct program, and replays its capture.
func repeatsAndIsSane(t *testing.T, variables []string, command ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "capture")
	if r := Must(t, Cleat(t, variables, append([]string{"sanitize", "--from-source", "-o", path, "--"}, command...)...)); !regexp.MustCompile(`and [1-9]\d* of .* found no mistake`).MatchString(r.Stderr) {
		t.Error(r)
	}
	Contains(t, Must(t, Cleat(t, variables, "replay", path)).Stdout, "all match")
}

func TestClinfo(t *testing.T) {
	// NVIDIA leaves the buffer for a LUID unwritten, and clinfo prints what was in it.
	noise := map[bool]string{true: `(Device LUID|CL_DEVICE_LUID_KHR) +[0-9a-f]{4}-.*`}[Drivers()[0] == NVIDIA]
	sameWhenTraced(t, traced.Modes, append(Only(t, Libraries(t)...), "LD_LIBRARY_PATH="+filepath.Dir(SystemLoader(t))), noise, Program(t, "clinfo"))
	sameWhenTraced(t, []string{"preload", "icd"}, nil, noise, Program(t, "clinfo"), "--raw")
}

func TestClpeak(t *testing.T) {
	path := sameWhenTraced(t, traced.Modes[:1], Only(t, PoCL.Path(t)), `[\d.]+ us`, Program(t, "clpeak"), "--kernel-latency")
	s := traced.Summarize(t, path)
	if perCall := float64(Got(os.Stat(path)).Size()) / float64(s.Calls); s.Kernels[0].Count != 20002 || perCall > 12 {
		t.Errorf("%+v, at %.1f bytes per call", s.Kernels, perCall)
	} else {
		t.Logf("%d calls, at %.2f bytes each", s.Calls, perCall)
	}
}

func TestCLBlast(t *testing.T) {
	sameWhenTraced(t, traced.Modes[:1], Only(t, PoCL.Path(t)), "", Program(t, "clblast_test_xaxpy"))
	repeatsAndIsSane(t, Only(t, PoCL.Path(t)), "clblast_test_xaxpy")
}

func TestHashcat(t *testing.T) {
	home := t.TempDir()
	variables := append(Only(t, PoCL.Path(t)), "XDG_DATA_HOME="+home, "XDG_CACHE_HOME="+home)
	sameWhenTraced(t, traced.Attachments, variables, `Memory\.Free.*`, Program(t, "hashcat"), "-I")
}

func TestPyOpenCL(t *testing.T) {
	const python = "/usr/bin/python3"
	Need(t, "PyOpenCL", Run(t, exec.Command(Program(t, python), "-c", "import pyopencl")).Exit == 0)
	const script = `
import numpy, pyopencl, pyopencl.array
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
x = pyopencl.array.to_device(queue, numpy.arange(1000, dtype=numpy.int32))
for _ in range(7):
    x = x + x
print(x.get().sum())`
	variables := append(Only(t, PoCL.Path(t)), "PYOPENCL_NO_CACHE=1")
	repeatsAndIsSane(t, variables, python, "-c", script)
	path := sameWhenTraced(t, traced.Modes, variables, "", python, "-c", script)
	if s := traced.Summarize(t, path); s.Count("clEnqueueNDRangeKernel") != 7 {
		t.Errorf("%+v", s.Kernels)
	}
}

func TestPiglit(t *testing.T) {
	root := Got(filepath.Glob(cmp.Or(os.Getenv("CLEAT_TEST_PIGLIT"), "/") + "/usr/lib/*/piglit"))
	Need(t, "piglit", root != nil)
	variables := append(Only(t, PoCL.Path(t)), "PIGLIT_SOURCE_DIR="+root[0], "LD_LIBRARY_PATH="+root[0]+"/lib")
	programs := append(Got(filepath.Glob(root[0]+"/bin/cl-api-*")), Got(filepath.Glob(root[0]+"/bin/cl-custom-*"))...)
	tester := []string{root[0] + "/bin/cl-program-tester", root[0] + "/tests/cl/program/execute/"}
	repeatsAndIsSane(t, variables, tester[0], tester[1]+"sampler.cl")
	// This test's buffer is smaller than the struct that its kernel writes.
	Contains(t, Run(t, Cleat(t, variables, "sanitize", "--", tester[0], tester[1]+"pyrit-wpa-psk.cl")).Stderr, "[out-of-bounds]", "goes 8 bytes past")
	if len(programs) < 40 {
		t.Errorf("only %d programs", len(programs))
	}
	// These programs make invalid calls on purpose, and so show how much of the specification the rules cover.
	var refused, explained atomic.Int64
	t.Cleanup(func() {
		if t.Logf("%d of %d refused calls have a rule", explained.Load(), refused.Load()); 10*explained.Load() < 9*refused.Load() || refused.Load() < 100 {
			t.Error("at least 90% should, of at least 100")
		}
	})
	for _, program := range programs {
		t.Run(strings.TrimPrefix(filepath.Base(program), "cl-"), func(t *testing.T) {
			t.Parallel()
			path := sameWhenTraced(t, traced.Modes[:1], variables[:len(variables):len(variables)], `0x[0-9a-f]+`, program)
			for _, f := range traced.Summarize(t, path).Findings {
				if f.Kind == refusals.RefusedCall {
					if refused.Add(int64(f.Count)); f.Rule != "" {
						explained.Add(int64(f.Count))
					}
				}
			}
			const pass = `{"result": "pass"`
			if strings.Contains(Run(t, With(exec.Command(program), variables...)).Stdout, pass) {
				r := Run(t, Cleat(t, variables, "run", program))
				Contains(t, r.Stdout+r.Stderr, pass)
				if strings.Contains(program, "-enqueue-") {
					r = Run(t, Cleat(t, variables, "run", "--fast-transfers=always", program))
					Contains(t, r.Stdout+r.Stderr, pass)
				}
			}
		})
	}
}
