//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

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
				traced.Of(t, variables, command...).Finds(t, "wrong-platform", "error", append(both, "mistakes.c:", ", from cl", "cleat run --platform")...)
				if forgive != nil {
					forgive()
				}
				checked := traced.Of(t, variables, append([]string{"--check"}, command...)...)
				traced.Gets(t, checked.Result, status)
				checked.Finds(t, "wrong-platform", "error", append(both, "cleat refused the call with "+status.Error())...)
				traced.Gets(t, Run(t, Cleat(t, variables, append([]string{"run"}, command...)...)), status, append(both, "cannot be mixed")...)
			})
		}
	}
}

func TestMixingRealDrivers(t *testing.T) {
	t.Parallel()
	a, b, mistakes := Drivers()[0], Drivers()[1], clients.Build(t, "mistakes")
	variables := slices.Clip(Only(t, a.Path(t), b.Path(t)))
	mixInEveryWay(t, mistakes, variables, a.Platform, b.Platform, nil)

	fetched := 0
	for _, names := range [][]string{{a.Platform, b.Platform}, {b.Platform, a.Platform}} {
		command := append([]string{"--", mistakes, "function"}, names...)
		d := traced.Of(t, variables, command...)
		if d.Exit == 77 { // that platform has no function to fetch
			continue
		}
		fetched++
		d.Finds(t, "wrong-platform", "error", fmt.Sprintf("was fetched for %q, but is called for %q", names[1], names[0]))
		for _, how := range [][]string{{"run"}, {"trace", "--check", "-o", d.Path}} {
			Contains(t, Must(t, Cleat(t, variables, append(how, command...)...)).Stderr, "was refused with CL_INVALID_", "the function was fetched for")
		}
	}
	if fetched == 0 {
		t.Error("neither platform has a function to fetch")
	}
}

func TestMixingOldDrivers(t *testing.T) {
	t.Parallel()
	nvidia, ati := mock.New(t, mock.NVIDIA), mock.New(t, mock.ATIStream)
	mixInEveryWay(t, clients.Build(t, "mistakes"), Only(t, nvidia.Path, ati.Path), nvidia.Name, ati.Name, func() {
		nvidia.TakeViolations()
		ati.TakeViolations()
	})
}

func TestFindingReadsLikeACompilersError(t *testing.T) {
	t.Parallel()
	a, b, mistakes := mock.New(t, mock.Config{Name: "One"}), mock.New(t, mock.Config{Library: "libtwo.so", Name: "Two", DeviceName: "Card"}), clients.Build(t, "mistakes")
	for _, mode := range traced.Attachments {
		d := traced.Of(t, Only(t, a.Path, b.Path), "--attach", mode, "--check", "--fail-on", "error", mistakes, "kernel argument", "One", "Two")
		d.Finds(t, "wrong-platform", "error",
			"error: "+clients.Place(t, "mistakes.c", "the mixed argument")+`: clSetKernelArg mixes "One" and "Two" [wrong-platform]`+"\n"+`  kernel is the kernel "fill" on "Mock device" of "One"`,
			"\n  arg_value is a buffer of 1.00 KiB (0x", `) on "Card" of "Two", from clCreateBuffer at `+clients.Place(t, "common.h", "the buffer"), "\n  fix: make the memory object")
		if twice := traced.Summarize(t, d.Path, d.Path); d.Exit != 1 || !strings.Contains(twice.Findings[0].Message, "(2 times)") || len(twice.Findings) != len(d.Findings) {
			t.Errorf("%s: exit %d, and twice: %v", mode, d.Exit, twice.Findings)
		}
	}
}

func TestReleasedHandles(t *testing.T) {
	t.Parallel()
	driver, mistakes := Drivers()[0], clients.Build(t, "mistakes")
	variables := slices.Clip(Only(t, driver.Path(t)))
	for way, want := range map[string]struct {
		status api.Status
		text   string
	}{
		"use":              {api.CL_INVALID_MEM_OBJECT, "It was released by clReleaseMemObject at " + clients.Place(t, "mistakes.c", "the release")},
		"release again":    {api.CL_INVALID_MEM_OBJECT, "releases a memory object that was already released"},
		"argument":         {api.CL_INVALID_MEM_OBJECT, "arg_value is a buffer of 1.00 KiB"},
		"earlier argument": {api.CL_INVALID_KERNEL_ARGS, `argument 0 of "fill", set by clSetKernelArg at common.h:`},
		"event":            {api.CL_INVALID_EVENT, "event_list[0] is an event"},
		"context":          {api.CL_INVALID_CONTEXT, "uses a context that was released"},
	} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			command := []string{mistakes, "released " + way, driver.Platform}
			traced.Of(t, variables, command...).Finds(t, "use-after-release", "error", want.text)
			checked := traced.Of(t, variables, append([]string{"--check"}, command...)...)
			traced.Gets(t, checked.Result, want.status)
			checked.Finds(t, "use-after-release", "error", want.text, "cleat refused")
			traced.Gets(t, Run(t, Cleat(t, variables, append([]string{"run", "--check"}, command...)...)), want.status, "has been released")
		})
	}
}

func TestHeldAndReusedObjectsAreNoFinding(t *testing.T) {
	t.Parallel()
	mistakes := clients.Build(t, "mistakes")
	for _, driver := range Drivers()[:2] {
		for _, flag := range []string{"--check=false", "--check"} {
			d := traced.Of(t, Only(t, driver.Path(t)), flag, "--fail-on=warning", mistakes, "borderline", driver.Platform)
			if d.Exit != 0 || len(d.Findings) != 1 || d.Findings[0].Kind != "null-platform" {
				t.Errorf("%s %s: %s", driver.Platform, flag, d.Result)
			}
		}
	}
}

func TestHostRanges(t *testing.T) {
	t.Parallel()
	driver, mistakes := Drivers()[0], clients.Build(t, "mistakes")
	for way, status := range map[string]api.Status{"write": api.CL_INVALID_VALUE, "read into constants": api.CL_INVALID_VALUE,
		"rectangle": api.CL_INVALID_VALUE, "image": api.CL_INVALID_HOST_PTR, "buffer": api.CL_INVALID_HOST_PTR} {
		d := traced.Of(t, Only(t, driver.Path(t)), "--check", mistakes, "host "+way, driver.Platform)
		traced.Gets(t, d.Result, status)
		d.Finds(t, "bad-host-pointer", "error", map[bool]string{false: "lead to 1024 bytes", true: "lead to 524 bytes"}[way == "rectangle"],
			map[bool]string{false: "the first 1000 are", true: "the first 500 are"}[way == "rectangle"])
	}
}

func TestOtherFindings(t *testing.T) {
	t.Parallel()
	driver, mistakes := Drivers()[0], clients.Build(t, "mistakes")
	commit := func(way string, flags ...string) traced.Outcome {
		return traced.Of(t, Only(t, driver.Path(t)), append(flags, mistakes, way, driver.Platform)...)
	}
	commit("nothing").Finds(t, "leak", "note", "1 memory object of 1.00 KiB in all, from clCreateBuffer at "+clients.Place(t, "common.h", "the buffer"))
	leak := commit("leak", "--fail-on", "error")
	leak.Finds(t, "leak", "warning", clients.Place(t, "mistakes.c", "the leak")+": clEnqueueNDRangeKernel has made 200 events", "keeps growing")
	if strict := commit("leak", "-q", "--fail-on", "Warning"); leak.Exit != 0 || strict.Exit != 1 || Run(t, Cleat(t, nil, "report", "--fail-on=warning", leak.Path)).Exit != 1 {
		t.Errorf("--fail-on: %d, %s", leak.Exit, strict.Result)
	}
	commit("build").Finds(t, "build-failed", "error", "CL_BUILD_PROGRAM_FAILURE", "options: -DX", "undeclared_name")
	commit("fork").Finds(t, "used-after-fork", "warning", "clGetDeviceInfo is called in a forked child")
	commit("crash").Finds(t, "crash", "error", "died of SIGSEGV outside any OpenCL call", "The last calls of thread", "global_work_size=[7]",
		`"fill" on [7], by clEnqueueNDRangeKernel at mistakes.c:`, `Loaded: "`+driver.Platform+`" (OpenCL `, "cleat trace --sync -- ")
}

func TestHistoryOfReleasedObjectsIsBounded(t *testing.T) {
	t.Parallel()
	driver := mock.New(t, mock.Config{})
	d := traced.Of(t, Only(t, driver.Path), clients.Build(t, "mistakes"), "many", "")
	driver.TakeViolations()
	d.Finds(t, "use-after-release", "error", clients.Place(t, "mistakes.c", "remembered"))
	if strings.Contains(d.Stderr, clients.Place(t, "mistakes.c", "forgotten")) {
		t.Errorf("all 60,000 were kept: %s", d.Stderr)
	}
}

func TestLongTraceHasTheSameReportOnManyCores(t *testing.T) {
	t.Parallel()
	driver := mock.New(t, mock.Config{})
	path := traced.Of(t, Only(t, driver.Path), "-q", clients.Build(t, "mistakes"), "many", "").Path
	driver.TakeViolations()
	paths := slices.Repeat([]string{path}, 1+1<<20/int(Got(os.Stat(path)).Size()))
	report := func(cores string) string {
		return Must(t, Cleat(t, []string{"GOMAXPROCS=" + cores}, append([]string{"report"}, paths...)...)).Stdout
	}
	if one, many := report("1"), report("4"); one != many || !strings.Contains(many, "[use-after-release]") {
		t.Errorf("on one core:\n%s\non four:\n%s", one, many)
	}
}
