//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// program compiles one of the C programs that share common.h.
func program(t testing.TB, name string) string {
	return Compile(t, name, "-O0", "testdata/"+name+".c", systemLoader(t), "-Wl,-rpath,"+filepath.Dir(systemLoader(t)))
}

// place returns the file and the line that end with a comment.
func place(t testing.TB, file, comment string) string {
	lines := strings.Split(string(Got(os.ReadFile("testdata/"+file))), "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// "+comment) })
	if i < 0 {
		t.Fatalf("%s has no line %q", file, comment)
	}
	return fmt.Sprintf("%s:%d", file, i+1)
}

// traceResult is what a user gets from cleat trace.
type traceResult struct {
	Result
	summary
	path string
}

func traceOf(t testing.TB, variables []string, flagsAndCommand ...string) traceResult {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t")
	r := Run(t, cleat(variables, append([]string{"trace", "-o", path}, flagsAndCommand...)...))
	return traceResult{r, summarize(t, path), path}
}

// finds checks that the first finding of a kind has a severity, and that the user reads the parts in it.
func (d traceResult) finds(t testing.TB, kind, severity string, parts ...string) finding.Finding {
	t.Helper()
	i := slices.IndexFunc(d.Findings, func(f finding.Finding) bool { return f.Kind == kind })
	if i < 0 || d.Findings[i].Severity != severity {
		t.Fatalf("want the %s %s: %s", severity, kind, d.Result)
	}
	Contains(t, d.Findings[i].String(), parts...)
	Contains(t, d.Stderr, d.Findings[i].String())
	return d.Findings[i]
}

func (s summary) isClean(t testing.TB) {
	t.Helper()
	for _, f := range s.Findings {
		if f.Severity != "note" {
			t.Errorf("a correct program gets %s", f)
		}
	}
}

// gets checks that a program has ended well, with the status that it printed.
func gets(t testing.TB, r Result, status api.Status, parts ...string) {
	t.Helper()
	if r.Exit != 0 || r.Stdout != fmt.Sprintln(int(status)) {
		t.Errorf("want %v: %s", status, r)
	}
	Contains(t, r.Stderr, parts...)
}

var waysToMix = map[string]api.Status{
	"device list": api.CL_INVALID_DEVICE, "context properties": api.CL_INVALID_DEVICE, "queue's device": api.CL_INVALID_DEVICE,
	"build's device": api.CL_INVALID_DEVICE, "query's device": api.CL_INVALID_DEVICE, "kernel argument": api.CL_INVALID_MEM_OBJECT,
	"kernel": api.CL_INVALID_KERNEL, "buffer": api.CL_INVALID_MEM_OBJECT, "copy": api.CL_INVALID_MEM_OBJECT,
	"wait list": api.CL_INVALID_EVENT_WAIT_LIST, "events": api.CL_INVALID_EVENT,
}

func mixInEveryWay(t *testing.T, mistakes string, variables []string, a, b string, forgive func()) {
	for way, status := range waysToMix {
		for _, names := range [][]string{{a, b}, {b, a}} {
			t.Run(way+"/"+names[0], func(t *testing.T) {
				if forgive == nil {
					t.Parallel()
				}
				command, both := append([]string{"--", mistakes, way}, names...), []string{`"` + a + `"`, `"` + b + `"`}
				traceOf(t, variables, command...).finds(t, "wrong-platform", "error", append(both, "mistakes.c:", ", from cl", "cleat run --platform")...)
				if forgive != nil {
					forgive()
				}
				checked := traceOf(t, variables, append([]string{"--check"}, command...)...)
				gets(t, checked.Result, status)
				checked.finds(t, "wrong-platform", "error", append(both, "cleat refused the call with "+status.Error())...)
				gets(t, Run(t, cleat(variables, append([]string{"run"}, command...)...)), status, append(both, "cannot be mixed")...)
			})
		}
	}
}

func TestMixingRealDrivers(t *testing.T) {
	t.Parallel()
	a, b, mistakes := Drivers()[0], Drivers()[1], program(t, "mistakes")
	variables := slices.Clip(Only(t, a.Path(t), b.Path(t)))
	mixInEveryWay(t, mistakes, variables, a.Platform, b.Platform, nil)

	fetched := 0
	for _, names := range [][]string{{a.Platform, b.Platform}, {b.Platform, a.Platform}} {
		command := append([]string{"--", mistakes, "function"}, names...)
		d := traceOf(t, variables, command...)
		if d.Exit == 77 { // that platform has no function to fetch
			continue
		}
		fetched++
		d.finds(t, "wrong-platform", "error", fmt.Sprintf("was fetched for %q, but is called for %q", names[1], names[0]))
		for _, how := range [][]string{{"run"}, {"trace", "--check", "-o", d.path}} {
			Contains(t, Must(t, cleat(variables, append(how, command...)...)).Stderr, "was refused with CL_INVALID_", "the function was fetched for")
		}
	}
	if fetched == 0 {
		t.Error("neither platform has a function to fetch")
	}
}

func TestMixingOldDrivers(t *testing.T) {
	t.Parallel()
	nvidia, ati := mock.New(t, mock.NVIDIA), mock.New(t, mock.ATIStream)
	mixInEveryWay(t, program(t, "mistakes"), Only(t, nvidia.Path, ati.Path), nvidia.Name, ati.Name, func() {
		nvidia.TakeViolations()
		ati.TakeViolations()
	})
}

func TestFindingReadsLikeACompilersError(t *testing.T) {
	t.Parallel()
	a, b, mistakes := mock.New(t, mock.Config{Name: "One"}), mock.New(t, mock.Config{Library: "libtwo.so", Name: "Two", DeviceName: "Card"}), program(t, "mistakes")
	for _, mode := range modes[:3] {
		d := traceOf(t, Only(t, a.Path, b.Path), "--attach", mode, "--check", "--fail-on", "error", mistakes, "kernel argument", "One", "Two")
		d.finds(t, "wrong-platform", "error",
			"error: "+place(t, "mistakes.c", "the mixed argument")+`: clSetKernelArg mixes "One" and "Two" [wrong-platform]`+"\n"+`  kernel is the kernel "fill" on "Mock device" of "One"`,
			"\n  arg_value is a buffer of 1.00 KiB (0x", `) on "Card" of "Two", from clCreateBuffer at `+place(t, "common.h", "the buffer"), "\n  fix: make the memory object")
		if twice := summarize(t, d.path, d.path); d.Exit != 1 || !strings.Contains(twice.Findings[0].Message, "(2 times)") || len(twice.Findings) != len(d.Findings) {
			t.Errorf("%s: exit %d, and twice: %v", mode, d.Exit, twice.Findings)
		}
	}
}

func TestReleasedHandles(t *testing.T) {
	t.Parallel()
	driver, mistakes := Drivers()[0], program(t, "mistakes")
	variables := slices.Clip(Only(t, driver.Path(t)))
	for way, want := range map[string]struct {
		status api.Status
		text   string
	}{
		"use":              {api.CL_INVALID_MEM_OBJECT, "It was released by clReleaseMemObject at " + place(t, "mistakes.c", "the release")},
		"release again":    {api.CL_INVALID_MEM_OBJECT, "releases a memory object that was already released"},
		"argument":         {api.CL_INVALID_MEM_OBJECT, "arg_value is a buffer of 1.00 KiB"},
		"earlier argument": {api.CL_INVALID_KERNEL_ARGS, `argument 0 of "fill", set by clSetKernelArg at common.h:`},
		"event":            {api.CL_INVALID_EVENT, "event_list[0] is an event"},
		"context":          {api.CL_INVALID_CONTEXT, "uses a context that was released"},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			command := []string{mistakes, "released " + way, driver.Platform}
			traceOf(t, variables, command...).finds(t, "use-after-release", "error", want.text)
			checked := traceOf(t, variables, append([]string{"--check"}, command...)...)
			gets(t, checked.Result, want.status)
			checked.finds(t, "use-after-release", "error", want.text, "cleat refused")
			gets(t, Run(t, cleat(variables, append([]string{"run", "--check"}, command...)...)), want.status, "has been released")
		})
	}
}

func TestHeldAndReusedObjectsAreNoFinding(t *testing.T) {
	t.Parallel()
	mistakes := program(t, "mistakes")
	for _, driver := range Drivers()[:2] {
		for _, flag := range []string{"--check=false", "--check"} {
			d := traceOf(t, Only(t, driver.Path(t)), flag, "--fail-on=warning", mistakes, "borderline", driver.Platform)
			if d.Exit != 0 || len(d.Findings) != 1 || d.Findings[0].Kind != "null-platform" {
				t.Errorf("%s %s: %s", driver.Platform, flag, d.Result)
			}
		}
	}
}

func TestHostRanges(t *testing.T) {
	t.Parallel()
	driver, mistakes := Drivers()[0], program(t, "mistakes")
	for way, status := range map[string]api.Status{"write": api.CL_INVALID_VALUE, "read into constants": api.CL_INVALID_VALUE,
		"rectangle": api.CL_INVALID_VALUE, "image": api.CL_INVALID_HOST_PTR, "buffer": api.CL_INVALID_HOST_PTR} {
		d := traceOf(t, Only(t, driver.Path(t)), "--check", mistakes, "host "+way, driver.Platform)
		gets(t, d.Result, status)
		d.finds(t, "bad-host-pointer", "error", map[bool]string{false: "lead to 1024 bytes", true: "lead to 524 bytes"}[way == "rectangle"],
			map[bool]string{false: "the first 1000 are", true: "the first 500 are"}[way == "rectangle"])
	}
}

func TestOtherFindings(t *testing.T) {
	t.Parallel()
	driver, mistakes := Drivers()[0], program(t, "mistakes")
	commit := func(way string, flags ...string) traceResult {
		return traceOf(t, Only(t, driver.Path(t)), append(flags, mistakes, way, driver.Platform)...)
	}
	commit("nothing").finds(t, "leak", "note", "1 memory object of 1.00 KiB in all, from clCreateBuffer at "+place(t, "common.h", "the buffer"))
	leak := commit("leak", "--fail-on", "error")
	leak.finds(t, "leak", "warning", place(t, "mistakes.c", "the leak")+": clEnqueueNDRangeKernel has made 200 events", "keeps growing")
	if strict := commit("leak", "-q", "--fail-on", "Warning"); leak.Exit != 0 || strict.Exit != 1 || Run(t, cleat(nil, "report", "--fail-on=warning", leak.path)).Exit != 1 {
		t.Errorf("--fail-on: %d, %s", leak.Exit, strict.Result)
	}
	commit("build").finds(t, "build-failed", "error", "CL_BUILD_PROGRAM_FAILURE", "options: -DX", "undeclared_name")
	commit("fork").finds(t, "used-after-fork", "warning", "clGetDeviceInfo is called in a forked child")
	commit("crash").finds(t, "crash", "error", "died of SIGSEGV outside any OpenCL call", "The last calls of thread", "global_work_size=[7]",
		`"fill" on [7], by clEnqueueNDRangeKernel at mistakes.c:`, `Loaded: "`+driver.Platform+`" (OpenCL `, "cleat trace --sync -- ")
}

func TestHistoryOfReleasedObjectsIsBounded(t *testing.T) {
	t.Parallel()
	driver := mock.New(t, mock.Config{})
	d := traceOf(t, Only(t, driver.Path), program(t, "mistakes"), "many", "")
	driver.TakeViolations()
	d.finds(t, "use-after-release", "error", place(t, "mistakes.c", "remembered"))
	if strings.Contains(d.Stderr, place(t, "mistakes.c", "forgotten")) {
		t.Errorf("all 60,000 were kept: %s", d.Stderr)
	}
}

func TestLongTraceHasTheSameReportOnManyCores(t *testing.T) {
	t.Parallel()
	driver := mock.New(t, mock.Config{})
	path := traceOf(t, Only(t, driver.Path), "-q", program(t, "mistakes"), "many", "").path
	driver.TakeViolations()
	paths := slices.Repeat([]string{path}, 1+1<<20/int(Got(os.Stat(path)).Size()))
	report := func(cores string) string {
		return Must(t, cleat([]string{"GOMAXPROCS=" + cores}, append([]string{"report"}, paths...)...)).Stdout
	}
	if one, many := report("1"), report("4"); one != many || !strings.Contains(many, "[use-after-release]") {
		t.Errorf("on one core:\n%s\non four:\n%s", one, many)
	}
}
