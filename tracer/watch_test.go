package tracer_test

import (
	"path/filepath"
	"testing"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

func (s session) launch(t testing.TB, times int) {
	size := loader.Size(1)
	for range times {
		Check(t, loader.EnqueueNDRangeKernel(s.queue, s.kernel, 1, nil, &size, nil, 0, nil, nil))
	}
}

func TestDeviceTimesOfAQueueThatIsNeverFinished(t *testing.T) {
	driver, path := mock.New(t, mock.Config{}), filepath.Join(t.TempDir(), "t")
	Check(t, loader.Open(driver.Path))
	executed := func() (n int) {
		read(t, path, func(e *tracer.Event) {
			if x := e.Execution(); e.Kind == tracer.Executed && e.Kernel() == "fill" && x.Ended-x.Started == time.Microsecond {
				n += x.Every
			}
		})
		return n
	}
	Check(t, tracer.Start(path, tracer.DeviceTime(1)))
	s, device := newSession(t), loader.DeviceID(0)
	Check(t, loader.GetDeviceIDs(0, loader.CL_DEVICE_TYPE_ALL, 1, &device, nil))
	s.queue = Got(loader.CreateCommandQueue(s.context, device, 0))
	if flags := new(uint64); loader.GetCommandQueueInfo(s.queue, loader.CL_QUEUE_PROPERTIES, 8, unsafe.Pointer(flags), nil) != nil || *flags != 0 {
		t.Errorf("the queue shows the properties %#x", *flags)
	}
	// More than the driver has room for, were all their events kept.
	s.launch(t, 70_000)
	// The collector may overtake a reader, which then misses the last calls.
	Eventually(t, "the times of all launches", func() bool { return driver.Live(api.Event) == 0 && executed() == 70_000 })
	s.launch(t, 10)
	Check(t, tracer.Stop())
	if waits := driver.Count(api.Finish) + driver.Count(api.WaitForEvents); executed() != 70_010 || waits != 0 || driver.Live(api.Event) != 0 {
		t.Errorf("%d were timed, with %d waits and %d events left", executed(), waits, driver.Live(api.Event))
	}
}

func TestSyncWaitsForEachCommand(t *testing.T) {
	driver := mock.New(t, mock.Config{})
	Check(t, loader.Open(driver.Path))
	Check(t, tracer.Start(filepath.Join(t.TempDir(), "t"), tracer.Sync()))
	newSession(t).launch(t, 5)
	if Check(t, tracer.Stop()); driver.Count(api.WaitForEvents) != 5 || driver.Live(api.Event) != 0 {
		t.Errorf("%d waits, and %d events are left", driver.Count(api.WaitForEvents), driver.Live(api.Event))
	}
}

func TestCheckVariableRefusesReleasedHandles(t *testing.T) {
	if !Alone(t, "CLEAT_CHECK=on") {
		return
	}
	Check(t, loader.Open(mock.New(t, mock.Config{}).Path))
	s, size := newSession(t), loader.Size(1)
	buffer := Got(loader.CreateBuffer(s.context, 0, 4, nil))
	Check(t, loader.SetKernelArg(s.kernel, 0, 8, unsafe.Pointer(&buffer)))
	Fails(t, loader.EnqueueReadBuffer(s.queue, buffer, loader.CL_TRUE, 0, 1<<46, unsafe.Pointer(&size), 0, nil, nil), loader.CL_INVALID_VALUE, "only the first")
	Check(t, loader.ReleaseMemObject(buffer))
	Fails(t, loader.ReleaseMemObject(buffer), loader.CL_INVALID_MEM_OBJECT, "has been released")
	Fails(t, loader.EnqueueNDRangeKernel(s.queue, s.kernel, 1, nil, &size, nil, 0, nil, nil), loader.CL_INVALID_KERNEL_ARGS, "argument 0 is a memory object")
}
