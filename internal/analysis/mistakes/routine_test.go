package mistakes_test

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// witness is an analysis. Diagnose skips no call when it is given one.
type witness struct{ calls int }

func (w *witness) Add(*model.Call) { w.calls++ }
func (w *witness) Finish()         {}

// loopingProgram writes loops of settings and launches. Between them it does things that may be mistakes.
func loopingProgram(t *testing.T, random *rand.Rand) string {
	p := synthetic.NewProgram(t, synthetic.GPU).On(synthetic.PID)
	pick := func(from ...uintptr) uintptr { return from[random.IntN(len(from))] }
	program := p.Do(api.CreateProgramWithSource, p.Context, 1, p.Words(p.Text("")))
	p.Do(api.BuildProgram, program)
	queues, kernels := []uintptr{p.Queue, p.Queue, p.NewQueue()}, []uintptr{p.Do(api.CreateKernel, program, p.Text("a")), p.Do(api.CreateKernel, program, p.Text("b"))}
	buffers := []uintptr{p.Buffer(64), p.Buffer(64), p.Buffer(64)}
	for range 12 {
		queue, kernel, size, pace := pick(queues...), pick(kernels...), pick(8, 16), 1+random.IntN(4)
		for i := range random.IntN(12) {
			p.At(1).SetArgument(kernel, 0, buffers[i/pace%len(buffers)])
			p.At(2).Do(api.SetKernelArg, kernel, 1, 4, p.Words(uintptr(i)))
			if random.IntN(10) > 0 {
				p.At(3).Do(api.EnqueueNDRangeKernel, queue, kernel, 1, 0, p.Words(size))
			}
			if random.IntN(4) == 0 {
				p.Ran(p.Now, time.Microsecond, 1)
			}
		}
		switch p.At(4); random.IntN(16) {
		case 0:
			p.Do(api.EnqueueReadBuffer, pick(queues...), pick(buffers...), 1, 0, 64, p.Words(0, 0, 0, 0, 0, 0, 0, 0))
		case 1:
			p.Do(api.EnqueueFillBuffer, pick(queues...), pick(buffers...), p.Words(0), 8, 0, 64)
		case 2:
			p.Do(api.ReleaseMemObject, pick(buffers...))
		case 3:
			p.At(1).SetArgument(kernel, 0, pick(buffers...))
			p.On(synthetic.PID+1).SetArgument(kernel, 0, pick(buffers...))
			p.On(synthetic.PID).At(4).Do(api.EnqueueNDRangeKernel, queue, kernel, 1, 0, p.Words(size))
		case 4:
			p.At(2).Fail(api.CL_INVALID_ARG_SIZE, api.SetKernelArg, kernel, 1, 2, p.Words(0))
		case 5, 6, 7:
			p.Wait(p.LaunchOn(queue, kernel))
		case 8, 9, 10:
			p.Do(api.Finish, pick(queues...))
		}
	}
	for range tracefile.FollowingCalls { // so that the other thread's settings can be routine
		p.On(synthetic.PID+1).Do(api.Flush, p.Queue)
	}
	if p.On(synthetic.PID); random.IntN(2) == 0 {
		p.Enter(api.Finish, p.Queue)
	}
	p.Exit(int(pick(0, sigsegv, sigterm)))
	return p.Close()
}

func TestSkippingRoutineCallsChangesNoReport(t *testing.T) {
	// Of launches that are alike, a race may name any.
	launchNumber := regexp.MustCompile(`(the launch \w):\d+`)
	read := func(path string, more ...model.Analysis) (string, *report.Summary) {
		source := Got(report.Open(path))
		defer func() { Check(t, source.Close()) }()
		summary := Got(mistakes.Diagnose(source, more...))
		return launchNumber.ReplaceAllString(string(Got(json.MarshalIndent(summary, "", " "))), "$1"), summary
	}
	kinds, all, seen := map[string]int{}, new(witness), new(witness)
	for seed := range uint64(300) {
		path := loopingProgram(t, rand.New(rand.NewPCG(seed, 1)))
		want, summary := read(path, all)
		if got, _ := read(path); got != want {
			t.Fatalf("seed %d: %s", seed, cmp.Diff(want, got))
		}
		for _, f := range summary.Findings {
			kinds[f.Kind]++
		}
		source := Got(report.Open(path))
		source.SkipRoutine()
		Got(report.Summarize(source, seen))
		Check(t, source.Close())
	}
	if t.Log(kinds, seen.calls, "of", all.calls); seen.calls > all.calls*2/3 {
		t.Error("too few calls are routine for this test to show anything")
	}
	for _, kind := range []string{"race", "shared-kernel", "use-after-release", "refused-call", "crash"} {
		if kinds[kind] == 0 {
			t.Errorf("no program has a finding of the kind %s", kind)
		}
	}
}
