//go:build linux

package main

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

var waysToMix = map[string]api.Status{
	"device list": api.CL_INVALID_DEVICE, "context properties": api.CL_INVALID_DEVICE, "queue's device": api.CL_INVALID_DEVICE,
	"build's device": api.CL_INVALID_DEVICE, "query's device": api.CL_INVALID_DEVICE, "kernel argument": api.CL_INVALID_MEM_OBJECT,
	"kernel": api.CL_INVALID_KERNEL, "buffer": api.CL_INVALID_MEM_OBJECT, "copy": api.CL_INVALID_MEM_OBJECT,
	"wait list": api.CL_INVALID_EVENT_WAIT_LIST, "events": api.CL_INVALID_EVENT,
}

// mix has a program pass an object of platform b to platform a: traced, under --check, and under cleat run.
// The function forgive follows the run in which the drivers get the call.
func mix(t *testing.T, variables []string, way, a, b string, forgive func()) {
	command, both, status := []string{"--", clients.Build(t, "mistakes"), way, a, b}, []string{`"` + a + `"`, `"` + b + `"`}, waysToMix[way]
	traced.Of(t, variables, command...).Finds(t, "wrong-platform", "error", append(both, "mistakes.c:", ", from cl", "cleat run --platform")...)
	forgive()
	checked := traced.Of(t, variables, append([]string{"--check"}, command...)...)
	traced.Gets(t, checked.Result, status)
	checked.Finds(t, "wrong-platform", "error", append(both, "cleat refused the call with "+status.Error())...)
	traced.Gets(t, Run(t, Cleat(t, variables, append([]string{"run"}, command...)...)), status, append(both, "cannot be mixed")...)
}

func TestMixingRealDrivers(t *testing.T) {
	t.Parallel()
	a, b, mistakes := Drivers()[0], Drivers()[1], clients.Build(t, "mistakes")
	variables := slices.Clip(Only(t, a.Path(t), b.Path(t)))
	mix(t, variables, "kernel argument", a.Platform, b.Platform, func() {})
	mix(t, variables, "wait list", b.Platform, a.Platform, func() {})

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
	variables, names := slices.Clip(Only(t, nvidia.Path, ati.Path)), []string{nvidia.Name, ati.Name}
	for i, way := range slices.Sorted(maps.Keys(waysToMix)) {
		t.Run(way, func(t *testing.T) {
			mix(t, variables, way, names[i%2], names[1-i%2], func() {
				nvidia.TakeViolations()
				ati.TakeViolations()
			})
		})
	}
}

func TestFindingReadsLikeACompilersError(t *testing.T) {
	t.Parallel()
	a, b, mistakes := mock.New(t, mock.Config{Name: "One"}), mock.New(t, mock.Config{Library: "libtwo.so", Name: "Two", DeviceName: "Card"}), clients.Build(t, "mistakes")
	for _, mode := range traced.Attachments {
		d := traced.Of(t, Only(t, a.Path, b.Path), "--attach", mode, "--check", "--fail-on", "error", mistakes, "kernel argument", "One", "Two")
		d.Finds(t, "wrong-platform", "error",
			"error: "+clients.Place(t, "mistakes.c", "the mixed argument")+`: clSetKernelArg mixes "One" and "Two" [wrong-platform]`+"\n"+`  kernel is the kernel "fill" on "Mock device" of "One"`,
			"\n  arg_value is a buffer of 1.00 KiB (0x", `) on "Card" of "Two", from clCreateBuffer at `+clients.Place(t, "common.h", "the buffer"), "\n  fix: make the memory object")
		if twice := traced.Summarize(t, d.Path, synthetic.Twin(t, d.Path)); d.Exit != 1 || !strings.Contains(twice.Findings[0].Message, "(2 times)") || len(twice.Findings) != len(d.Findings) {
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
			checked := traced.Of(t, variables, append([]string{"--check"}, command...)...)
			traced.Gets(t, checked.Result, want.status)
			checked.Finds(t, "use-after-release", "error", want.text, "cleat refused")
		})
	}
	command := []string{mistakes, "released earlier argument", driver.Platform}
	traced.Of(t, variables, command...).Finds(t, "use-after-release", "error", "launches a kernel whose argument was released")
	traced.Gets(t, Run(t, Cleat(t, variables, append([]string{"run", "--check"}, command...)...)), api.CL_INVALID_KERNEL_ARGS, "has been released")
}

func TestHeldAndReusedObjectsAreNoFinding(t *testing.T) {
	t.Parallel()
	mistakes := clients.Build(t, "mistakes")
	for _, driver := range Drivers()[:2] {
		for _, flag := range []string{"--check=false", "--check"} {
			d := traced.Of(t, Only(t, driver.Path(t)), flag, "--fail-on=warning", mistakes, "borderline", driver.Platform)
			isAboutObjects := func(f finding.Finding) bool { return f.Kind == "leak" || f.Kind == "use-after-release" }
			if d.Finds(t, "null-platform", "note"); d.Exit != 0 || slices.ContainsFunc(d.Findings, isAboutObjects) {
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
	leak := commit("leak", "--fail-on", "error")
	leak.Finds(t, "leak", "warning", clients.Place(t, "mistakes.c", "the leak")+": clEnqueueNDRangeKernel has made 200 events", "keeps growing")
	if strict := commit("leak", "-q", "--fail-on", "Warning"); leak.Exit != 0 || strict.Exit != 1 || Run(t, Cleat(t, nil, "report", "--fail-on=warning", leak.Path)).Exit != 1 {
		t.Errorf("--fail-on: %d, %s", leak.Exit, strict.Result)
	}
	commit("build").Finds(t, "build-failed", "error", "CL_BUILD_PROGRAM_FAILURE", "options: -DX", "undeclared_name")
	commit("fork").Finds(t, "used-after-fork", "warning", "clGetDeviceInfo is called in a forked child")
	crash := commit("crash", "--check").Finds(t, "crash", "error", "died of SIGSEGV outside any OpenCL call", "The last calls of thread", "global_work_size=[7]",
		`"fill" on [7], by clEnqueueNDRangeKernel at mistakes.c:`, `Loaded: "`+driver.Platform+`" (OpenCL `, "cleat trace --sync -- ")
	if strings.Contains(crash.Fix, "--check") {
		t.Errorf("a flag that is in use is suggested: %s", crash)
	}
}

// The programs are idle for ten seconds, beside the other tests.
func TestHangIsToldOfLiveAndInTheReport(t *testing.T) {
	t.Parallel()
	driver := Drivers()[0]
	chain := []string{"clFinish has waited ", "a user event that nobody has set [hang]", "from clCreateUserEvent at " + clients.Place(t, "mistakes.c", "the gate")}
	var checks []func()
	for _, flag := range []string{"--quiet", "--summary-only"} {
		path := t.TempDir() + "/t"
		cmd := Cleat(t, Only(t, driver.Path(t)), "trace", flag, "-o", path, clients.Build(t, "mistakes"), "hang", driver.Platform)
		lines := bufio.NewScanner(Got(cmd.StderrPipe()))
		wait := Start(t, cmd)
		checks = append(checks, func() {
			var live string
			for !strings.Contains(live, "fix: ") && lines.Scan() {
				live += lines.Text() + "\n"
			}
			Contains(t, live, append(chain, "is still waiting")...)
			Check(t, cmd.Process.Signal(syscall.SIGTERM))
			for lines.Scan() { // the summary
			}
			wait()
			found := traced.Summarize(t, path).Findings
			if Contains(t, fmt.Sprint(found), append(chain, "stopped by SIGTERM")...); len(found) != 1 || strings.Contains(live, "missing") {
				t.Errorf("%s: %s\n%s", flag, live, found)
			}
		})
	}
	for _, check := range checks {
		check()
	}
}
