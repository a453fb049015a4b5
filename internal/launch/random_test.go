//go:build linux

package launch_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

var (
	firstSeed = flag.Int("seed", 1, "the seed of the first random program")
	programs  = flag.Int("programs", 10, "how many random programs to run in each mode")
)

// seedsPerProcess bounds the size of a transcript. Programs share a process, because a driver takes long to start.
const seedsPerProcess = 50

// modes are the ways to run a program under cleat.
var modes = []string{
	"trace --attach=preload",
	"trace --attach=layer",
	"trace --attach=icd",
	"trace --attach=preload --device-time",
	"trace --attach=layer --device-time=3 --check",
	"trace --attach=icd --device-time --sync --check",
	"trace --attach=preload --sync",
	"trace --attach=preload --check",
	"trace --attach=preload --capture",
	"trace --attach=icd --capture --device-time",
	"run",
	"run --check",
	"run --fast-transfers=always",
	"trace --attach=layer --fast-transfers=always --device-time --capture",
}

// batch is one process of testdata/random.c, which runs the programs of consecutive seeds.
type batch struct{ command, variables []string }

func newBatch(t *testing.T, driver Driver, seed, count int) batch {
	return batch{
		[]string{clients.Build(t, "random"), driver.Platform, strconv.Itoa(seed), strconv.Itoa(count)},
		// Otherwise PoCL compiles the kernel again for each size of work-group.
		append(Only(t, driver.Path(t)), "POCL_WORK_GROUP_SPECIALIZATION=0"),
	}
}

func (b batch) bare(t *testing.T, variables ...string) Result {
	return Must(t, With(exec.Command(b.command[0], b.command[1:]...), slices.Concat(b.variables, variables)...))
}

// under runs the batch in a mode, and makes sure that its calls did pass through cleat.
func (b batch) under(t *testing.T, mode string) Result {
	args, trace := strings.Fields(mode), t.TempDir()+"/trace"
	if args[0] == "trace" {
		args = append(args, "--quiet", "--output", trace)
	}
	r := Run(t, Cleat(t, b.variables, slices.Concat(args, []string{"--"}, b.command)...))
	if args[0] == "run" {
		Contains(t, r.Stderr, "/cleat") // in the path of the loader
	} else if recorded, succeeded := callsIn(t, trace), strings.Count(r.Stdout, " = 0 at "); recorded < succeeded {
		t.Errorf("the trace has %d calls, but %d succeeded", recorded, succeeded)
	}
	return r
}

func callsIn(t *testing.T, trace string) (calls int) {
	reader := Got(tracer.Open(trace))
	for _, err := reader.Next(); !errors.Is(err, io.EOF); _, err = reader.Next() {
		Check(t, err)
		calls++
	}
	Check(t, reader.Close())
	return calls
}

// difference describes the first line in which two transcripts differ, or returns "".
func difference(want, got string) string {
	wantLines, gotLines := strings.Split(want+"(the end)", "\n"), strings.Split(got+"(the end)", "\n")
	var thread string
	for i := range min(len(wantLines), len(gotLines)) {
		if strings.HasPrefix(wantLines[i], "seed ") {
			thread = wantLines[i]
		}
		if wantLines[i] != gotLines[i] {
			return fmt.Sprintf("%s, after:\n%s\nwant: %s\ngot:  %s", thread, strings.Join(wantLines[max(i-8, 0):i], "\n"), wantLines[i], gotLines[i])
		}
	}
	return ""
}

func TestRandomProgramsBehaveTheSame(t *testing.T) {
	for _, driver := range Drivers() {
		if driver != PoCL && driver != NVIDIA { // the others lack functions of OpenCL 3.0 that the programs call
			continue
		}
		for seed, end := *firstSeed, *firstSeed+*programs; seed < end; seed += seedsPerProcess {
			t.Run(fmt.Sprintf("%s/seed %d", driver.Platform, seed), func(t *testing.T) {
				b := newBatch(t, driver, seed, min(seedsPerProcess, end-seed))
				want := b.bare(t).Stdout
				if diff := difference(want, b.bare(t).Stdout); diff != "" {
					t.Fatalf("two runs without cleat differ, so the program or the driver is at fault: %s", diff)
				}
				for _, mode := range modes {
					t.Run(mode, func(t *testing.T) {
						t.Parallel()
						r := b.under(t, mode)
						if diff := difference(want, r.Stdout); diff != "" {
							t.Error(diff)
						}
						if r.Exit != 0 {
							t.Errorf("exit %d\n%s", r.Exit, r.Stderr)
						}
					})
				}
			})
		}
	}
}

// meddler stands for a faulty tool. Once in a process, it does the harm that the variable HARM names.
const meddler = `
#include <dlfcn.h>
#include "common.h"
#define NEXT(function) ((typeof(&function))dlsym(RTLD_NEXT, #function))
static int done;
static int harms(const char *kind) { return !strcmp(getenv("HARM"), kind) && !__atomic_exchange_n(&done, 1, __ATOMIC_RELAXED); }

cl_int clEnqueueReadBuffer(cl_command_queue q, cl_mem m, cl_bool blocking, size_t at, size_t size, void *to, cl_uint n, const cl_event *list, cl_event *e) {
	cl_int status = NEXT(clEnqueueReadBuffer)(q, m, blocking, at, size, to, n, list, e);
	if (status == CL_SUCCESS && blocking && harms("byte"))
		*(char *)to ^= 1;
	return status != CL_SUCCESS && harms("status") ? CL_OUT_OF_RESOURCES : status;
}

cl_command_queue clCreateCommandQueue(cl_context c, cl_device_id d, cl_command_queue_properties properties, cl_int *status) {
	return NEXT(clCreateCommandQueue)(c, d, properties | (harms("profiling") ? CL_QUEUE_PROFILING_ENABLE : 0), status);
}`

func TestRandomProgramsNoticeHarm(t *testing.T) {
	b, preload := newBatch(t, PoCL, 1, 10), "LD_PRELOAD="+Library(t, "meddler.so", meddler, "-g0")
	want := b.bare(t, preload, "HARM=none").Stdout
	for harm, shown := range map[string]string{"byte": "hash", "status": "got:  clEnqueueReadBuffer = -5", "profiling": "want: "} {
		Contains(t, difference(want, b.bare(t, preload, "HARM="+harm).Stdout), shown)
	}

	// The comparison is only worth as much as the programs cover.
	distinct := func(pattern string) int {
		matches := regexp.MustCompile(pattern).FindAllString(want, -1)
		slices.Sort(matches)
		return len(slices.Compact(matches))
	}
	if functions, failures := distinct(`\w+ = 0 `), distinct(`\w+ = -\d+`); functions < 55 || failures < 100 {
		t.Errorf("only %d functions succeed, and calls fail in only %d ways", functions, failures)
	} else {
		t.Logf("%d functions succeed, and calls fail in %d ways", functions, failures)
	}
}
