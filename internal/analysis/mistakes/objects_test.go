package mistakes_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// released returns a buffer that was made on line 2, and released on line 3.
func released(p *trace) uintptr {
	buffer := p.At(2).Buffer(1024)
	p.At(3).Do(api.ReleaseMemObject, buffer)
	p.At(4)
	return buffer
}

// kernelTaking makes a kernel with one parameter from its source.
func kernelTaking(p *trace, parameter string) uintptr {
	program := p.Do(api.CreateProgramWithSource, p.Context, 1, p.Words(p.Text("kernel void k("+parameter+") {}")))
	p.Do(api.BuildProgram, program)
	kernel := p.NewHandle()
	const answerBytes, parameters = 4, 1
	p.Enter(api.CreateKernel, program, p.Text("k")).
		WithWords(record.EvidenceItem, uint64(kernel), 0, api.CL_KERNEL_NUM_ARGS|answerBytes<<32, parameters).Return(time.Microsecond, api.CL_SUCCESS, kernel)
	return kernel
}

func TestReleasedObjects(t *testing.T) {
	setReleased := func(parameter string, flags ...string) func(*trace) {
		return func(p *trace) {
			p.SetArgument(kernelTaking(p, parameter), 0, released(p))
			p.Exit(0, flags...)
		}
	}
	releaseAndLaunch := func(parameter string) func(*trace) {
		return func(p *trace) {
			kernel, buffer := kernelTaking(p, parameter), p.Buffer(4)
			p.At(5).SetArgument(kernel, 0, buffer)
			p.Do(api.ReleaseMemObject, buffer)
			p.Launch(kernel, 1)
			p.Exit(0)
		}
	}
	tell(t, map[string]story{
		"use": {func(p *trace) {
			buffer := released(p)
			p.Do(api.GetMemObjectInfo, buffer)
			p.Do(api.GetMemObjectInfo, buffer)
		}, []string{"error: main.c:4: clGetMemObjectInfo uses a memory object that was released (2 times) [use-after-release]", "a buffer of 1.00 KiB",
			"from clCreateBuffer at main.c:2", "released by clReleaseMemObject at main.c:3", "site=main.c:4 count=2 rule=" + check.Released.Rule()}},
		"release again": {func(p *trace) { p.Do(api.ReleaseMemObject, released(p)) }, []string{"error: ", "that was already released"}},
		"event": {func(p *trace) {
			event := spin(p)
			p.Do(api.ReleaseEvent, event)
			p.Wait(event)
		}, []string{"event_list[0] is an event"}},
		"argument":                    {setReleased("global int *p"), []string{"error: ", "arg_value is a buffer"}},
		"earlier argument":            {releaseAndLaunch("global int *p"), []string{"error: ", `argument 0 of "k", set by clSetKernelArg at main.c:5`}},
		"argument of an unknown type": {setReleased("T x"), []string{"note: ", "If it is a number"}},

		"number":                       {setReleased("ulong x"), nil},
		"earlier number":               {releaseAndLaunch("ulong x"), nil},
		"number that --check accepted": {setReleased("T x", "--check"), nil},
		"reused handle": {func(p *trace) {
			buffer := released(p)
			p.Reuse(buffer, api.CreateBuffer, p.Context, 0, 4)
			p.Do(api.GetMemObjectInfo, buffer)
		}, nil},
		"context that a queue holds": {func(p *trace) { p.Do(api.ReleaseContext, p.Context); p.Buffer(4) }, nil},
		"queue in the callback of clEnqueueSVMFree": {func(p *trace) {
			p.Do(api.EnqueueSVMFree, p.Queue, 1, p.Words(p.Do(api.SVMAlloc, p.Context, 0, 64)), callback)
			p.Do(api.ReleaseCommandQueue, p.Queue)
			p.On(7).Do(api.GetCommandQueueInfo, p.Queue)
		}, nil},
		"overlapping calls": {func(p *trace) {
			buffer := p.Buffer(4)
			query := p.On(7).Enter(api.GetMemObjectInfo, buffer)
			p.On(8).Do(api.ReleaseMemObject, buffer)
			query.Return(time.Microsecond, api.CL_SUCCESS, 0)
		}, nil},
		"lost calls": {func(p *trace) { p.File.CountLoss(record.NoMemory); p.Do(api.GetMemObjectInfo, released(p)) }, nil},
		"unrecorded function": {func(p *trace) {
			p.File.NoteUnrecorded([]byte("clCreateBufferWithPropertiesINTEL"), record.NoStub)
			p.Do(api.GetMemObjectInfo, released(p))
		}, nil},
	})
}

func TestLeaks(t *testing.T) {
	launchMany := func(p *trace, release api.ID) {
		kernel := p.Kernel("k")
		for range 200 {
			p.Do(release, p.At(7).LaunchOn(p.Queue, kernel))
		}
	}
	tell(t, map[string]story{
		"growing":  {func(p *trace) { launchMany(p, api.GetEventInfo) }, []string{"warning: main.c:7: clEnqueueNDRangeKernel has made 200 events", "pass NULL", "site=main.c:7 count=200"}},
		"released": {func(p *trace) { launchMany(p, api.ReleaseEvent) }, nil},
	})

	p := synthetic.NewProgram(t, synthetic.GPU)
	p.At(2).Buffer(1024)
	p.Enter(api.ReleaseMemObject, p.At(3).Buffer(4)).Abandon()
	found := fmt.Sprint(findingsOf(t, p.Close()))
	if Contains(t, found, "note: objects were still alive", "1 memory object of 1.00 KiB in all, from clCreateBuffer at main.c:2"); strings.Contains(found, "main.c:3") {
		t.Errorf("an abandoned release may have had its effect: %s", found)
	}
}

func TestTwoPlatforms(t *testing.T) {
	foreignBuffer := func(p *trace) uintptr {
		defer func() { p.Platform = 1 }()
		p.Platform = 2
		return p.At(2).Do(api.CreateBuffer, p.Do(api.CreateContext, 0, 1, p.Words(2)), 0, 8)
	}
	askForCPU := func(p *trace) {
		p.At(6).Fail(api.CL_DEVICE_NOT_FOUND, api.GetDeviceIDs, synthetic.PlatformHandle(1), api.CL_DEVICE_TYPE_CPU)
	}
	tell(t, map[string]story{
		"buffer": {func(p *trace) { p.Do(api.EnqueueReadBuffer, p.Queue, foreignBuffer(p)) },
			[]string{`error: main.c:2: clEnqueueReadBuffer mixes "Vendor" and "Portable" [wrong-platform]`, `on "Processor" of "Portable", from clCreateBuffer`}},
		"argument": {func(p *trace) { p.SetArgument(kernelTaking(p, "global int *p"), 0, foreignBuffer(p)) }, []string{"[wrong-platform]"}},
		"number":   {func(p *trace) { p.SetArgument(kernelTaking(p, "ulong x"), 0, foreignBuffer(p)) }, nil},
	}, synthetic.GPU, synthetic.CPU)

	p := synthetic.New(t, synthetic.GPU, synthetic.CPU)
	askForCPU(p)
	p.Exit(1)
	Contains(t, fmt.Sprint(findingsOf(t, p.Close())), `error: main.c:6: clGetDeviceIDs asks "Vendor" for a CPU`, "cleat run --platform Portable -- ./main")
}

func TestFindingsFoldAcrossTraces(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	p.Do(api.GetMemObjectInfo, released(p))
	once, twice := findingsOf(t, p.Close()), findingsOf(t, p.Path, synthetic.Twin(t, p.Path))
	if len(twice) != len(once) || twice[0].Count != 2 {
		t.Errorf("once: %s\ntwice: %s", once, twice)
	}
}
