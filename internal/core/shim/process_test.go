//go:build linux

package shim_test

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
	"github.com/cleat-cl/cleat/tracer"
)

func TestSixteenThreadsLoseNothing(t *testing.T) {
	for _, mode := range []string{"preload", traced.ByHand} {
		d := mock.New(t, mock.Config{})
		_, path := traced.Record(t, mode, Only(t, d.Path), clients.Build(t, "client"), "threads=1,16,200000")
		if calls, r := traced.CountedUp(t, path); calls != 3_200_000 || calls != d.Count(api.SetKernelArg) || r.Dropped() != 0 {
			t.Errorf("%s: %d calls, and %d dropped", mode, calls, r.Dropped())
		}
		Check(t, os.Remove(path))
	}
}

func TestEndedThreadsHandOnTheirLanes(t *testing.T) {
	d := mock.New(t, mock.Config{})
	_, path := traced.Record(t, traced.ByHand, Only(t, d.Path), clients.Build(t, "client"), "threads=500,2,3")
	flushes := traced.Summarize(t, path).Count("clFlush")
	if calls, _ := traced.CountedUp(t, path); calls != 3000 || flushes != 1000 || Got(os.Stat(path)).Size() > 6<<20 {
		t.Errorf("%d calls and %d from destructors, in %d bytes", calls, flushes, Got(os.Stat(path)).Size())
	}
}

func TestForkExecAndScriptsGiveOneTrace(t *testing.T) {
	program, variables := clients.Build(t, "client"), Only(t, mock.New(t, mock.Config{}).Path)
	traced.InEachMode(t, func(t *testing.T, mode string) {
		cmd, path := traced.Command(t, mode, variables, "sh", "-c", `"$0" fork; "$0" start; "$0" start & "$0" start; wait`, program)
		again := With(exec.Command(cmd.Path, cmd.Args[1:]...), cmd.Env...)
		Must(t, cmd)
		traced.HasOwnCounts(t, mode, Must(t, again).Stdout, path) // a second run replaces the first
		processes := traced.Events(t, path, func(e *tracer.Event) {
			if e.Function == "clSetKernelArg" && (e.Platform() == nil || e.Site() == nil || e.TID != e.Process.PID) {
				t.Fatalf("%+v", e)
			}
		}).Processes()
		if len(processes) != 6 || processes[1].Parent != processes[0] || processes[1].PID != processes[2].PID || processes[2].Parent != nil {
			t.Errorf("%d processes: %+v", len(processes), processes[1])
		}
	})
}

func TestFatalCallIsInFlight(t *testing.T) {
	traced.InEachMode(t, func(t *testing.T, mode string) {
		for action, signal := range map[mock.Action]syscall.Signal{mock.Crash: unix.SIGSEGV, mock.Abort: unix.SIGABRT, mock.Kill: unix.SIGKILL} {
			d := mock.New(t, mock.Config{})
			d.Do(api.Finish, action)
			cmd, path := traced.Command(t, mode, Only(t, d.Path), clients.Build(t, "client"), "threads=1,2,30000")
			r := Run(t, cmd)
			calls, _ := traced.CountedUp(t, path)
			if s := traced.Summarize(t, path); r.Exit != 128+int(signal) || calls != 60000 || fmt.Sprint(s.InFlight) != "[{clFinish Mock}]" {
				t.Errorf("%v: %d calls, and %v in flight; %s", signal, calls, s.InFlight, r)
			}
		}
	})
}
