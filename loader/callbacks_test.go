package loader_test

import (
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

func TestCallbacksNeverRunOut(t *testing.T) {
	Check(t, loader.Open(PoCL.Path(t)))
	o, before := calls.MakeObjects(t, PoCL.Platform), ccall.LiveCallbacks()
	const n = 5000 // purego can make 2,000
	gate, seen := Got(loader.CreateUserEvent(o.Context())), make(chan int, n)
	var marker loader.Event
	Check(t, loader.EnqueueMarkerWithWaitList(o.Queue(), 1, &gate, &marker))
	for i := range n {
		Check(t, loader.SetEventCallback(marker, loader.CL_COMPLETE, func(event loader.Event, status int32, data unsafe.Pointer) {
			if event != marker || status != loader.CL_COMPLETE || *(*int)(data) != i {
				t.Errorf("callback %d got %#x, %d, %d", i, event, status, *(*int)(data))
			}
			seen <- i
		}, unsafe.Pointer(new(i))))
	}
	runtime.GC()
	Check(t, loader.SetUserEventStatus(gate, loader.CL_COMPLETE))
	sum := 0
	for range n {
		sum += <-seen
	}
	if left := ccall.LiveCallbacks() - before; sum != n*(n-1)/2 || left != 0 {
		t.Errorf("the callbacks add up to %d, and %d are left", sum, left)
	}
}

func TestContextCallbackEndsWithItsContext(t *testing.T) {
	for _, config := range []mock.Config{{}, mock.NVIDIA} {
		d := mock.New(t, config)
		Check(t, loader.Open(d.Path))
		before := ccall.LiveCallbacks()
		for range 100 {
			notify := func(string, unsafe.Pointer, loader.Size, unsafe.Pointer) {}
			Check(t, loader.ReleaseContext(Got(loader.CreateContextFromType(nil, loader.CL_DEVICE_TYPE_GPU, notify, nil))))
		}
		if left := ccall.LiveCallbacks() - before; left > 1 {
			t.Errorf("%s: %d callbacks are left", d.Name, left)
		}
	}
}

func TestNativeKernelSeesItsBuffer(t *testing.T) {
	Check(t, loader.Open(PoCL.Path(t)))
	o := calls.MakeObjects(t, PoCL.Platform)
	type block struct {
		value  uint64
		buffer uintptr
	}
	args := &block{42, o[api.Mem]}
	run := func(p unsafe.Pointer) { *api.Pointer[uint64]((*block)(p).buffer) = (*block)(p).value }
	Check(t, loader.EnqueueNativeKernel(o.Queue(), run, unsafe.Pointer(args), 16, 1, new(o.Buffer()), new(unsafe.Pointer(&args.buffer)), 0, nil, nil))
	got := new(uint64)
	Check(t, loader.EnqueueReadBuffer(o.Queue(), o.Buffer(), loader.CL_TRUE, 0, 8, unsafe.Pointer(got), 0, nil, nil))
	if *got != 42 {
		t.Errorf("the buffer holds %d", *got)
	}
}

func TestHotCallsDoNotAllocate(t *testing.T) {
	if ccall.Path != "trampoline" {
		return // purego allocates
	}
	onOldMachine(t, func(t *testing.T, nvidia, _ *mock.Driver) {
		o := calls.MakeObjects(t, nvidia.Name)
		kernel, queue, buffer, size, event := o.Kernel(), o.Queue(), new(o.Buffer()), new(loader.Size(64)), new(loader.Event)
		hot := func() {
			Check(t, loader.SetKernelArg(kernel, 0, 8, unsafe.Pointer(buffer)))
			Check(t, loader.EnqueueNDRangeKernel(queue, kernel, 1, nil, size, nil, 0, nil, event))
			Check(t, loader.WaitForEvents(1, event))
			Check(t, loader.ReleaseEvent(*event))
			Got(loader.EnqueueMapBuffer(queue, *buffer, loader.CL_TRUE, 0, 0, 8, 0, nil, nil))
		}
		untraced := testing.AllocsPerRun(1000, hot)
		Check(t, tracer.Start(filepath.Join(t.TempDir(), "t")))
		traced := testing.AllocsPerRun(1000, hot)
		if Check(t, tracer.Stop()); untraced != 0 || traced != 0 {
			t.Errorf("five calls allocate %v times, and %v times when traced", untraced, traced)
		}
	})
}
