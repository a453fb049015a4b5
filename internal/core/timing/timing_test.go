//go:build linux

package timing_test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
	"github.com/cleat-cl/cleat/tracer"
)

// executed counts and totals the timed commands by kernel or direction, and checks that each has run after its enqueue.
func executed(t *testing.T, path string) (counts map[string]int, totals map[string]time.Duration) {
	t.Helper()
	counts, totals = map[string]int{}, map[string]time.Duration{}
	traced.Events(t, path, func(e *tracer.Event) {
		if direction, _ := e.Transfer(); e.Kind == tracer.Executed {
			x := e.Execution()
			counts[e.Kernel()+direction]++
			totals[e.Kernel()+direction] += x.Ended - x.Started
			if x.Queued < e.Start || x.Queued > e.Start+e.Duration || x.Submitted < x.Queued || x.Started < x.Submitted || x.Ended < x.Started || e.Device() == nil {
				t.Errorf("enqueued at %v for %v, and then %+v on %v", e.Start, e.Duration, x, e.Device())
			}
		}
	})
	return counts, totals
}

// timedDrivers leaves out rusticl and Oclgrind, whose times are not real.
func timedDrivers() []Driver {
	if Drivers()[0] == NVIDIA {
		return Drivers()
	}
	return Drivers()[:1]
}

func TestDeviceTimesEqualTheProgramsOwn(t *testing.T) {
	t.Parallel()
	commands := clients.Build(t, "commands")
	for _, driver := range timedDrivers() {
		for _, mode := range traced.Attachments {
			d := traced.Of(t, Only(t, driver.Path(t)), "--attach", mode, "--device-time", commands, "profile", driver.Platform)
			own := time.Duration(Got(strconv.Atoi(strings.TrimSpace(d.Stdout))))
			if counts, totals := executed(t, d.Path); totals["spin"] != own || own == 0 || counts["write"] != 1 || *d.Kernels[0].Device != own {
				t.Errorf("%s by %s: it measured %v, and the trace has %v of %v", driver.Platform, mode, own, totals, counts)
			}
		}
	}
}

func TestDeviceTimingStaysHidden(t *testing.T) {
	t.Parallel()
	commands := clients.Build(t, "commands")
	for _, driver := range timedDrivers() {
		variables := Only(t, driver.Path(t))
		want := Must(t, With(exec.Command(commands, "look", driver.Platform), variables...)).Stdout
		d := traced.Of(t, variables, "--device-time", commands, "look", driver.Platform)
		if counts, _ := executed(t, d.Path); d.Stdout != want || strings.Count(want, " -7\n") != 4 || counts["fill"] != 5 || d.Count("clRetainEvent") != 0 {
			t.Errorf("%s: untraced it sees\n%sand with %v timed:\n%s", driver.Platform, want, counts, d.Result)
		}
	}
}

func TestEveryCommandIsTimed(t *testing.T) {
	t.Parallel()
	commands, all := clients.Build(t, "commands"), map[string]int{"write": 1, "fill": 320, "spin": 320}
	for _, driver := range timedDrivers() {
		for args, want := range map[string]map[string]int{
			"--device-time unfinished": all, "--device-time unordered": all,
			"--device-time=32 plain": {"write": 1, "fill": 10, "spin": 10}, "--device-time gate": {"write": 1, "fill": 7},
		} {
			flag, way, _ := strings.Cut(args, " ")
			d := traced.Of(t, Only(t, driver.Path(t)), flag, commands, way, driver.Platform)
			if counts, _ := executed(t, d.Path); d.Exit != 0 || !maps.Equal(counts, want) {
				t.Errorf("%s %s: got %v: %s", driver.Platform, args, counts, d.Result)
			}
		}
	}
}

func TestDriftingClocksStayAlignedAndNoEventLeaks(t *testing.T) {
	t.Parallel()
	commands := clients.Build(t, "commands")
	for _, quirk := range []mock.Quirk{mock.FastClock, mock.SlowClock} {
		driver := mock.New(t, mock.Config{Quirks: quirk})
		d := traced.Of(t, Only(t, driver.Path), "--device-time", "--sync", commands, "long", "")
		if counts, _ := executed(t, d.Path); counts["spin"] != 320 || driver.Live(api.Event) != 0 {
			t.Errorf("%v, and %d events are left", counts, driver.Live(api.Event))
		}
		before := driver.Count(api.WaitForEvents) + driver.Count(api.Finish) + driver.Count(api.Flush)
		traced.Of(t, Only(t, driver.Path), "--device-time", commands, "plain", "")
		if added := driver.Count(api.WaitForEvents) + driver.Count(api.Finish) + driver.Count(api.Flush) - before; added != 1 || before < 640 {
			t.Errorf("%d waits with --sync, and %d without it, where the program makes one", before, added)
		}
	}
}

func TestSyncDoesNotDeadlock(t *testing.T) {
	t.Parallel()
	commands := clients.Build(t, "commands")
	for _, driver := range Drivers()[:2] {
		d := traced.Of(t, Only(t, driver.Path(t)), "--sync", commands, "gate", driver.Platform)
		if d.IsClean(t); d.Exit != 0 || d.Count("clEnqueueNDRangeKernel") != 7 {
			t.Errorf("%s: %s", driver.Platform, d.Result)
		}
	}
}

func TestGoProgramsAreWatchedToo(t *testing.T) {
	t.Parallel()
	driver, matmul := Drivers()[0], Build(t, "examples/matmul")
	d := traced.Of(t, Only(t, driver.Path(t)), "--device-time", "--sync", "--check", matmul, "-n", "40")
	path := filepath.Join(t.TempDir(), "t")
	Must(t, With(exec.Command(matmul, "-n", "40"), append(Only(t, driver.Path(t)), "CLEAT_TRACE="+path, "CLEAT_DEVICE_TIME=Yes")...))
	for _, path := range []string{d.Path, path} {
		if counts, _ := executed(t, path); d.Exit != 0 || !maps.Equal(counts, map[string]int{"write": 2, "matmul": 1, "read": 1}) {
			t.Errorf("%v: %s", counts, d.Result)
		}
	}
	d.IsClean(t)
}

func TestRepairedCallsAreTimed(t *testing.T) {
	t.Parallel()
	d := traced.Of(t, Only(t, mock.New(t, mock.NVIDIA).Path), "--device-time", Build(t, "cmd/cleat"), "run", clients.Build(t, "commands"), "look", "")
	if counts, _ := executed(t, d.Path); d.Exit != 0 || counts["fill"] != 5 || strings.Count(d.Stdout, " -7\n") != 4 {
		t.Errorf("%v: %s", counts, d.Result)
	}
}

func TestReferenceCountsOfEndedCommandsAreHidden(t *testing.T) {
	t.Parallel()
	commands, variables := clients.Build(t, "commands"), Only(t, PoCL.Path(t))
	want := Must(t, With(exec.Command(commands, "references", PoCL.Platform), variables...)).Stdout
	if o := traced.Of(t, variables, "--device-time", commands, "references", PoCL.Platform); o.Stdout != want || want == "" {
		t.Errorf("untraced it sees %sand traced: %s", want, o.Result)
	}
}
