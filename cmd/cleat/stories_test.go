//go:build linux

package main

import (
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

// oldMachine has the two drivers of 2010.
func oldMachine(t *testing.T) (nvidia, ati *mock.Driver, variables []string, stories string) {
	t.Parallel()
	nvidia, ati = mock.New(t, mock.NVIDIA), mock.New(t, mock.ATIStream)
	return nvidia, ati, Only(t, ati.Path, nvidia.Path), clients.Build(t, "stories")
}

// follow runs the command that a fix offers after some words.
func follow(t *testing.T, variables []string, fix, words string) Result {
	t.Helper()
	_, line, found := strings.Cut(fix, words+" cleat ")
	if !found {
		t.Fatalf("no command follows %q in: %s", words, fix)
	}
	line, _, _ = strings.Cut(line, "\n")
	args := Must(t, shell("printf '%s\\n' "+line)).Stdout
	cmd := Cleat(t, variables, strings.Split(strings.TrimSuffix(args, "\n"), "\n")...)
	cmd.Dir = t.TempDir()
	return Run(t, cmd)
}

func TestStoryOfTheRequestThatReachesTheWrongDriver(t *testing.T) {
	nvidia, _, variables, stories := oldMachine(t)
	f := traced.Of(t, variables, stories, "1").Finds(t, "wrong-platform", "error",
		clients.Place(t, "stories.c", "the search")+`: clGetDeviceIDs asks "NVIDIA CUDA" for a CPU`, `"ATI Stream" has the CPU "Intel Core i7"`, "CL_DEVICE_NOT_FOUND")
	Contains(t, follow(t, variables, f.Fix, "unchanged:").Stdout, "Intel Core i7, without libcuda")
	Contains(t, Run(t, Cleat(t, variables, "run", stories, "1")).Stderr, `found no such device on "NVIDIA CUDA", but "ATI Stream" has one`)

	nvidia.Do(api.CreateContext, mock.Crash)
	traced.Of(t, variables, stories, "1", "NVIDIA").Finds(t, "crash", "error", "died of SIGSEGV in clCreateContext at common.h:", `on "NVIDIA CUDA"`, "<in flight>",
		mock.NVIDIA.Version+", driver 260.19", mock.ATIStream.Version, "cleat trace --platform 'ATI Stream' -- ")
	nvidia.Do(api.GetDeviceIDs, mock.Crash)
	for _, mode := range traced.Attachments {
		d := traced.Of(t, variables, "--attach", mode, "--platform", "ati", stories, "1")
		d.IsClean(t)
		Contains(t, d.Stdout, "Intel Core i7, without libcuda")
	}
}

func TestStoryOfTheNullPlatform(t *testing.T) {
	_, _, variables, stories := oldMachine(t)
	d := traced.Of(t, variables, stories, "2")
	f := d.Finds(t, "null-platform", "error", clients.Place(t, "stories.c", "the old sample"), "No platform received the call", "CL_INVALID_PLATFORM (-32)")
	r := follow(t, variables, f.Fix, "the device:")
	if Contains(t, r.Stderr, `clCreateContextFromType was given no platform, so it went to "ATI Stream"`); d.Stdout != "-32\n" || r.Stdout != "Intel Core i7\n" {
		t.Errorf("traced: %s\nrun: %s", d.Stdout, r)
	}
}

func TestStoryOfTheTableThatEnds(t *testing.T) {
	_, _, variables, stories := oldMachine(t)
	const reason = "it needs OpenCL 1.2, and the platform has OpenCL 1.1"
	traced.Of(t, variables, stories, "3", "ATI").Finds(t, "missing-entry-point", "error",
		clients.Place(t, "stories.c", "the new call")+`: clCreateImage is missing from "ATI Stream"`, reason, "The call never returned.")
	traced.Gets(t, traced.Of(t, variables, "--check", stories, "3", "ATI").Result, api.CL_INVALID_OPERATION, reason)
	traced.Gets(t, Run(t, Cleat(t, variables, "run", stories, "3", "ATI")), api.CL_INVALID_OPERATION, reason)
}

func TestStoryOfTheSlowImage(t *testing.T) {
	nvidia, _, variables, stories := oldMachine(t)
	nvidia.Do(api.EnqueueWriteImage, mock.Dawdle)
	d := traced.Of(t, variables, stories, "4", "NVIDIA")
	d.Finds(t, "slow-transfer", "warning", clients.Place(t, "stories.c", "the slow write"), "clEnqueueWriteImage", "MB/s")
}

func TestStoryOfTheLateErrors(t *testing.T) {
	_, _, variables, stories := oldMachine(t)
	f := lateErrors(t, variables, stories, `"GeForce GTX 480" of "NVIDIA CUDA"`)
	if other := follow(t, variables, f, `other card, "GeForce GTX 480":`); !strings.Contains(f, "--device 1 -- ") || other.Exit != 0 {
		t.Errorf("%s\n%s", f, other)
	}
}

func TestFaultOnTheGPU(t *testing.T) {
	if Drivers()[0] != NVIDIA {
		t.Skip("this test needs an NVIDIA GPU")
	}
	lateErrors(t, Only(t, Libraries(t)...), clients.Build(t, "stories"), `of "NVIDIA CUDA"`)
}

func lateErrors(t *testing.T, variables []string, stories, device string) (fix string) {
	fault := clients.Place(t, "stories.c", "the fault")
	d := traced.Of(t, variables, stories, "5", "NVIDIA")
	f := d.Finds(t, "kernel-fault", "error", device+" failed during an earlier launch", `"fill" on [256]`, `"fault" on [1048576], by clEnqueueNDRangeKernel at `+fault,
		api.FaultCauses, "cleat trace --sync -- ")
	synced := traced.Of(t, variables, "--sync", stories, "5", "NVIDIA")
	one := synced.Finds(t, "kernel-fault", "error", fault+`: clEnqueueNDRangeKernel launches "fault"`, "global size [1048576], local size NULL",
		"argument 0: a buffer of 1024 bytes, from clCreateBuffer", "argument 1: 1048576")
	if strings.Contains(f.Message, "spin") || strings.Contains(one.Message, "fill") || strings.Count(d.Stderr+synced.Stderr, "[kernel-fault]") != 2 {
		t.Errorf("good launches are blamed:\n%s\n%s", d.Stderr, synced.Stderr)
	}
	t.Log(d.Stdout, f, "\n", one)
	return f.Fix
}
