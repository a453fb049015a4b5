package mistakes_test

import (
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
)

const callback = 0x4000

func TestCrashes(t *testing.T) {
	tell(t, map[string]story{
		"outside any call": {func(p *trace) { spin(p); p.Exit(sigsegv) }, []string{
			"error: the program died of SIGSEGV outside any OpenCL call [crash]", "The last calls of thread 100", "global_work_size=[1]",
			`"spin" on [1], by clEnqueueNDRangeKernel at main.c:4`, `Loaded: "Vendor" (OpenCL 3.0`, "cleat trace --check -- ./main", "cleat trace --sync -- ./main",
		}},
		"in a launch": {func(p *trace) {
			kernel := p.Kernel("k")
			p.SetArgument(kernel, 0, p.Buffer(64))
			p.At(5).Enter(api.EnqueueNDRangeKernel, p.Queue, kernel, 1, 0, p.Words(99))
			p.Exit(sigsegv)
		}, []string{"in clEnqueueNDRangeKernel at main.c:5", "global size [99]", "argument 0: a buffer of 64 bytes", "site=main.c:5 count=1"}},
		"a later command of an out-of-order queue has finished": {func(p *trace) {
			p.Queue = p.OutOfOrderQueue()
			gate := gated(p)
			p.Wait(spin(p))
			p.Do(api.SetUserEventStatus, gate)
			endIn(p, time.Millisecond, sigsegv)
		}, []string{`"gated" on [1]`, `!"spin" on`}},
		"exit in a call": {func(p *trace) { p.Enter(api.BuildProgram, newProgram(p)); p.Exit(0) }, []string{"warning: ", "in clBuildProgram", "[crash]"}},

		"an exception has left a call":  {func(p *trace) { p.Enter(api.BuildProgram, newProgram(p), 0, 0, 0, callback).Abandon(); p.Exit(1) }, nil},
		"and no later call has told so": {func(p *trace) { p.Enter(api.BuildProgram, newProgram(p), 0, 0, 0, callback); p.Exit(0) }, nil},
		"a worker is in a call at exit": {func(p *trace) { p.On(7).Enter(api.BuildProgram, newProgram(p)); p.Exit(0) }, nil},
	})
}

func TestAdviceFits(t *testing.T) {
	crash := func(flags ...string) func(*trace) { return func(p *trace) { spin(p); p.Exit(sigsegv, flags...) } }
	tell(t, map[string]story{
		"no flags":  {crash(), []string{"--platform Vendor", "--platform Portable", "!--platform Empty", "!install"}},
		"--check":   {crash("--check"), []string{"!--check", "fix: pin it on one launch: cleat trace --sync"}},
		"--sync":    {crash("--sync"), []string{"!--sync", "--check"}},
		"--attach":  {crash("--attach"), []string{"add --check to the flags of this run"}},
		"old trace": {func(p *trace) { syncedLaunch(p, "k", api.CL_SUCCESS); crash()(p) }, []string{"!--sync"}},
	}, synthetic.GPU, synthetic.Device{Platform: "Empty"}, synthetic.CPU)
	tell(t, map[string]story{
		"nothing is left to try": {crash("--check", "--sync"), []string{"!cleat ", "debugger"}},
	}, synthetic.Device{Platform: "Oclgrind", Name: "Simulator"})
}

func syncedLaunch(p *trace, name string, waited api.Status) {
	p.Enter(api.EnqueueNDRangeKernel, p.Queue, p.Kernel(name), 1, 0, p.Words(64)).
		WithWords(record.WaitedItem, uint64(uint32(waited))).Return(time.Microsecond, api.CL_SUCCESS, 0)
}

func TestFaultsOfDevices(t *testing.T) {
	tell(t, map[string]story{
		"a later call meets it": {func(p *trace) {
			p.LaunchOn(p.NewQueue(), p.Kernel("other"))
			p.Wait(p.LaunchOn(p.Queue, p.Kernel("good"), p.LaunchOn(p.NewQueue(), p.Kernel("good"))))
			spin(p)
			p.At(8).Fail(api.CL_INVALID_COMMAND_QUEUE, api.Finish, p.Queue)
			p.Fail(api.CL_OUT_OF_RESOURCES, api.EnqueueReadBuffer, p.Queue)
		}, []string{`error: main.c:8: clFinish meets`, `"Card" of "Vendor" failed during an earlier launch [kernel-fault]`, `"spin" on [1]`, `"other" on [1]`, `!"good"`,
			"cleat trace --sync -- ./main", `other card, "Large card": cleat trace --platform Vendor --device 1 -- ./main`}},
		"--sync pins it": {func(p *trace) {
			syncedLaunch(p, "good", api.CL_SUCCESS)
			syncedLaunch(p.At(6), "bad", api.CL_OUT_OF_RESOURCES)
		}, []string{`main.c:6: clEnqueueNDRangeKernel launches "bad"`, "global size [64]", "!--sync"}},
		"--sync cannot": {func(p *trace) { spin(p); syncedLaunch(p, "bad", api.CL_OUT_OF_RESOURCES) }, []string{"earlier launch [kernel-fault]", "!--sync"}},
	}, synthetic.GPU, synthetic.DiscreteGPU)
}

func TestForkedChildren(t *testing.T) {
	fork := func(p *trace) {
		p.File.Process = 2
		p.Note(record.ProcessNote, synthetic.Numbers{record.NumberField: 200, record.ParentField: 1}, nil)
		p.On(200).Do(api.GetPlatformIDs)
	}
	tell(t, map[string]story{
		"lists platforms": {fork, nil},
		"uses a device":   {func(p *trace) { fork(p); p.Do(api.GetDeviceInfo, 1); p.Do(api.Flush, p.Queue) }, []string{"warning: clGetDeviceInfo is called in a forked child"}},
	})
}

func newProgram(p *trace) uintptr {
	return p.Do(api.CreateProgramWithSource, p.Context, 1, p.Words(p.Text("kernel void k(void) {}")))
}
