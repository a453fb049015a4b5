package mistakes_test

import (
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
)

// endIn ends the program some time after it has entered clFinish, on line 9.
func endIn(p *trace, later time.Duration, status int, flags ...string) {
	p.At(9).Enter(api.Finish, p.Queue)
	p.Now += later
	p.Exit(status, flags...)
}

// gated enqueues a launch behind a user event, which it returns.
func gated(p *trace) (gate uintptr) {
	gate = p.At(2).UserEvent()
	p.At(3).LaunchOn(p.Queue, p.Kernel("gated"), gate)
	return gate
}

func spin(p *trace) (event uintptr) { return p.At(4).LaunchOn(p.Queue, p.Kernel("spin")) }

func TestWaitsForUserEvents(t *testing.T) {
	blocked := []string{"warning: ", "a user event that nobody has set [hang]", "from clCreateUserEvent at main.c:2.", "clSetUserEventStatus"}
	tell(t, map[string]story{
		"a watchdog exits with 0": {func(p *trace) { gated(p); endIn(p, 1500*time.Millisecond, 0) }, append(blocked,
			"main.c:9: clFinish has waited 1.50 s", "site=main.c:9 count=1", `It waits for "gated" on [1], by clEnqueueNDRangeKernel at main.c:3,`, "exited with 0")},
		"SIGINT":  {func(p *trace) { gated(p); endIn(p, time.Millisecond, sigint) }, append(blocked, "stopped by SIGINT")},
		"SIGKILL": {func(p *trace) { gated(p); endIn(p, time.Minute, sigkill) }, append(blocked, "60.0 s", "died of SIGKILL")},
		"no run":  {func(p *trace) { gated(p); p.Enter(api.Finish, p.Queue) }, append(blocked, "at least", "or is still waiting")},
		"through two queues": {func(p *trace) {
			gated(p)
			last := p.At(5).LaunchOn(p.NewQueue(), p.Kernel("last"), spin(p))
			p.Enter(api.WaitForEvents, 1, p.Words(last))
		}, append(blocked, `It waits for "last"`, `which waits for "spin"`, `which is queued behind "gated"`)},
		"a blocking read": {func(p *trace) {
			gated(p)
			p.Enter(api.EnqueueReadBuffer, p.Queue, p.Buffer(8), api.CL_TRUE, 0, 8, p.Words(0))
		}, blocked},
		"a release": {func(p *trace) { gated(p); p.Enter(api.ReleaseCommandQueue, p.Queue) }, blocked},
		"behind a barrier": {func(p *trace) {
			p.Queue = p.OutOfOrderQueue()
			p.Enqueue(api.EnqueueBarrierWithWaitList, []uintptr{p.Queue}, p.At(2).UserEvent())
			p.Enter(api.WaitForEvents, 1, p.Words(spin(p)))
		}, append(blocked, "which waits for clEnqueueBarrierWithWaitList")},
		"amid thousands of launches": {func(p *trace) {
			kernel := p.Kernel("k")
			for i := range uintptr(6000) {
				if p.Launch(kernel, 1+i); i == 3000 {
					gated(p)
				}
			}
			endIn(p, time.Second, sigterm)
		}, blocked},
		"a long chain": {func(p *trace) {
			event, queue, kernel := p.At(2).UserEvent(), p.OutOfOrderQueue(), p.Kernel("k")
			for range 30 {
				p.Do(api.RetainEvent, event)
				event = p.LaunchOn(queue, kernel, event)
			}
			p.Enter(api.WaitForEvents, 1, p.Words(event))
		}, append(blocked, "through 21 more commands")},
		"calls are missing": {func(p *trace) { gated(p); p.File.CountLoss(record.DiskFull); endIn(p, time.Second, sigint) }, append(blocked, "Calls are missing")},

		"a worker waits while the program exits": {func(p *trace) { gated(p); endIn(p.On(7), time.Minute, 0) }, []string{"note: ", "[hang]"}},
		"it was set later": {func(p *trace) {
			gate := gated(p)
			wait := p.Enter(api.Finish, p.Queue)
			p.Now += time.Minute
			p.On(7).Do(api.SetUserEventStatus, gate)
			wait.Return(time.Millisecond, api.CL_SUCCESS, 0)
			p.Exit(0)
		}, nil},
		"it is being set": {func(p *trace) {
			p.On(7).Enter(api.SetUserEventStatus, gated(p))
			endIn(p.On(synthetic.PID), time.Minute, sigint)
		}, []string{`the kernel "gated" to finish`, "!nobody"}},
		"it holds back another command": {func(p *trace) {
			p.Queue = p.OutOfOrderQueue()
			gated(p)
			p.Enter(api.WaitForEvents, 1, p.Words(spin(p)))
			p.Now += time.Minute
			p.Exit(sigint)
		}, []string{`the kernel "spin" to finish`, "!gated"}},
	})
}

func TestWaitsForDevices(t *testing.T) {
	waitOnAnotherQueue := func(p *trace, flush api.ID) {
		event := spin(p)
		p.Do(flush, p.Queue)
		p.Queue = p.NewQueue()
		p.At(5).LaunchOn(p.Queue, p.Kernel("next"), event)
		endIn(p, time.Minute, sigterm)
	}
	poll := func(p *trace, last int32) {
		event := spin(p)
		for range 30 {
			p.At(6).Poll(event, api.CL_QUEUED)
			p.Now += 100 * time.Millisecond
		}
		p.Poll(event, last)
		p.Exit(sigint)
	}
	tell(t, map[string]story{
		"an endless kernel": {func(p *trace) { spin(p); endIn(p, time.Minute, sigterm) },
			[]string{`warning: main.c:9: clFinish has waited 60.0 s for the kernel "spin" to finish [hang]`, "at main.c:4", "still running", "!--sync"}},
		"under timeout":    {func(p *trace) { spin(p); endIn(p, time.Minute, 124) }, []string{"warning: ", "[hang]", "status 124"}},
		"a short wait":     {func(p *trace) { spin(p); endIn(p, time.Millisecond, sigint) }, []string{"note: ", "1.00 ms", "[hang]"}},
		"a fault":          {func(p *trace) { spin(p); endIn(p, time.Minute, sigsegv) }, []string{"error: ", "[crash]"}},
		"the driver exits": {func(p *trace) { spin(p); endIn(p, time.Millisecond, 1) }, []string{"error: ", "[crash]"}},
		"an empty queue":   {func(p *trace) { endIn(p, time.Minute, sigint) }, []string{"for the driver [hang]"}},
		"under --sync": {func(p *trace) {
			p.Enter(api.EnqueueNDRangeKernel, p.Queue, p.Kernel("spin"), 1, 0, p.Words(8))
			p.Now += time.Minute
			p.Exit(sigint, "--sync")
		}, []string{`the kernel "spin" to finish [hang]`, `"spin" on [8]`}},
		"no flush": {func(p *trace) { waitOnAnotherQueue(p, api.GetCommandQueueInfo) },
			[]string{"a queue that nobody has flushed [hang]", `which waits for "spin"`, "Its queue is from clCreateCommandQueue at main.c:1", "fix: call clFlush"}},
		"a flush":            {func(p *trace) { waitOnAnotherQueue(p, api.Flush) }, []string{"2 kernels to finish [hang]", "cleat trace --sync -- ./main"}},
		"a release flushes":  {func(p *trace) { waitOnAnotherQueue(p, api.ReleaseCommandQueue) }, []string{"2 kernels to finish [hang]"}},
		"polling":            {func(p *trace) { poll(p, api.CL_QUEUED) }, []string{"main.c:6: clGetEventInfo has polled 3.00 s", "nobody has flushed [hang]"}},
		"polling that ended": {func(p *trace) { poll(p, api.CL_COMPLETE) }, []string{"stopped by SIGINT outside any OpenCL call [crash]"}},
	})
}
