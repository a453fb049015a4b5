package report_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
)

func TestSlowTransfer(t *testing.T) {
	const slow = 210 * ms // for 4 MiB at 20 MB/s
	fast := func(p *synthetic.Trace) {
		write(p, 1, 4*mib, 2*ms)
		p.Line = 2
	}
	crawl := func(p *synthetic.Trace, n int) {
		for range n {
			write(p, 1, 4*mib, slow)
		}
	}
	for name, c := range map[string]struct {
		on   synthetic.Device
		run  func(p *synthetic.Trace)
		want []string
	}{
		"beside a fast one": {gpu, func(p *synthetic.Trace) { fast(p); crawl(p, 1) },
			[]string{"warning: clEnqueueWriteBuffer at main.c:2 moved 4.00 MiB at 20.0 MB/s", "at main.c:1 reached 2.10 GB/s", "[slow-transfer]", "fix: "}},
		"again and again": {gpu, func(p *synthetic.Trace) { crawl(p, 3) }, []string{"warning: ", "12.0 MiB at 20.0 MB/s, in 3 transfers"}},
		"once":            {gpu, func(p *synthetic.Trace) { crawl(p, 1) }, []string{"note: "}},
		"on a CPU":        {cpu, func(p *synthetic.Trace) { fast(p); crawl(p, 9) }, []string{"note: "}},
		"not every time":  {gpu, func(p *synthetic.Trace) { crawl(p, 9); write(p, 1, 4*mib, 2*ms) }, []string{"note: "}},
		"far below":       {gpu, func(p *synthetic.Trace) { write(p, 1, 4*mib, 100*µs); p.Line = 2; write(p, 1, 8*mib, 8*ms) }, []string{"note: ", "1.05 GB/s"}},
		"in several sizes": {gpu, func(p *synthetic.Trace) { crawl(p, 3); write(p, 1, mib, slow/4); write(p, 1, 2*mib, slow/2) },
			[]string{"likewise for 2 more sizes"}},
		"waited for later": {gpu, func(p *synthetic.Trace) { write(p, 0, 4*mib, µs); p.Call(api.Finish, slow, p.Queue) }, []string{"20.0 MB/s"}},
		"waited for by its event": {gpu, func(p *synthetic.Trace) {
			p.Call(api.EnqueueWriteBuffer, µs, p.Queue, 0, 0, 0, 4*mib, 0, 0, 0, p.Words(77))
			p.Call(api.WaitForEvents, slow, 1, p.Words(77))
		}, []string{"20.0 MB/s"}},
		"by the device's clock": {gpu, func(p *synthetic.Trace) { write(p, 0, 4*mib, µs); p.Ran(p.Now, slow, 1) }, []string{"20.0 MB/s"}},
		"a map":                 {gpu, func(p *synthetic.Trace) { p.Call(api.EnqueueMapBuffer, slow, p.Queue, 0, 1, 0, 0, 4*mib) }, []string{"clEnqueueMapBuffer", "INVALIDATE"}},
		"a new buffer":          {gpu, func(p *synthetic.Trace) { p.Call(api.CreateBuffer, slow, p.Context, api.CL_MEM_COPY_HOST_PTR, 4*mib) }, []string{"clCreateBuffer"}},

		"small": {gpu, func(p *synthetic.Trace) { fast(p); write(p, 1, 4, slow) }, nil},
		"beside a free map": {gpu, func(p *synthetic.Trace) {
			fast(p)
			write(p, 1, 64*mib, 30*ms)
			p.Call(api.EnqueueMapBuffer, µs, p.Queue, 0, 1, 0, 0, 64*mib)
		}, nil},
		"behind a kernel":         {gpu, func(p *synthetic.Trace) { p.Launch(p.Kernel("k"), 1); crawl(p, 1) }, nil},
		"behind a command buffer": {gpu, func(p *synthetic.Trace) { p.Call(api.EnqueueCommandBufferKHR, µs); crawl(p, 1) }, nil},
		"behind an event": {gpu, func(p *synthetic.Trace) {
			p.Call(api.EnqueueWriteBuffer, slow, p.Queue, 0, 1, 0, 4*mib, 0, 1, p.Words(77))
		}, nil},
		"waited for too late": {gpu, func(p *synthetic.Trace) { write(p, 0, 4*mib, µs); p.Now += slow; p.Call(api.Finish, µs, p.Queue) }, nil},
		"beside another queue's kernel": {gpu, func(p *synthetic.Trace) {
			p.Launch(p.Kernel("k"), 1)
			p.Queue = p.Call(api.CreateCommandQueue, µs, p.Context, 1)
			crawl(p, 3)
		}, nil},
		"on a queue that is out of order": {gpu, func(p *synthetic.Trace) {
			p.Queue = p.Call(api.CreateCommandQueue, µs, p.Context, 1, api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
			p.Launch(p.Kernel("k"), 1)
			crawl(p, 3)
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := synthetic.NewProgram(t, c.on)
			c.run(p)
			wantFinding(t, summarize(t, p), c.want...)
		})
	}
}

func TestOrdinaryMemoryToADiscreteGPU(t *testing.T) {
	write := func(on synthetic.Device, pinned bool) *synthetic.Trace {
		p, host := synthetic.NewProgram(t, on), uintptr(0x7000_0000_0000)
		if mapped := p.Call(api.EnqueueMapBuffer, µs, p.Queue, 5, 1, 0, 0, 128*mib); pinned {
			host = mapped + mib
		}
		p.Call(api.EnqueueWriteBuffer, 10*ms, p.Queue, 0, 1, 0, 64*mib, host)
		return p
	}
	wantFinding(t, summarize(t, write(discrete, false)), "note: 64.0 MiB moved between ordinary memory and Large card", "at main.c:1", "CL_MEM_ALLOC_HOST_PTR")
	wantFinding(t, summarize(t, write(discrete, true)))
	wantFinding(t, summarize(t, write(gpu, false)))
}

func TestCPUFallback(t *testing.T) {
	run := func(devices ...synthetic.Device) *synthetic.Trace {
		p := synthetic.NewProgram(t, devices...)
		p.Launch(p.Kernel("k"), 1)
		return p
	}
	wantFinding(t, summarize(t, run(cpu, gpu), run(cpu, gpu)), "note: 2 launches ran on the CPU Processor", "main.c:1", "the GPU Card", "[cpu-fallback]")
	wantFinding(t, summarize(t, run(cpu, synthetic.Device{Platform: "Oclgrind", Name: "Simulator", Type: 0xf})))
	wantFinding(t, summarize(t, run(cpu, gpu), run(gpu, cpu)))
	wantFinding(t, summarize(t, synthetic.NewProgram(t, cpu, gpu)))
}

func TestRebuild(t *testing.T) {
	p, other := synthetic.NewProgram(t, gpu), synthetic.NewProgram(t, gpu)
	for _, source := range []string{"a", "b", "c", "a"} {
		for _, options := range []string{"-Dx=1", "-Dx=2", "-Dx=3"} {
			build(p, source, options, ms)
			build(other, source, options, ms)
		}
	}
	s := summarize(t, p, other)
	wantFinding(t, s, "note: clBuildProgram at main.c:1", "2 times over", "[rebuild]", "likewise for 2 more programs")
	if b := s.Builds[0]; len(s.Builds) != 9 || b.Count != 4 || b.Total != 4*ms || b.Kernel != "k" || b.Options != "-Dx=1" {
		t.Errorf("the first of %d builds is %+v", len(s.Builds), b)
	}
	wantFinding(t, summarize(t, p))
}

func TestDeviceIdle(t *testing.T) {
	run := func(device, host, latency time.Duration) *synthetic.Trace {
		p := synthetic.NewProgram(t, gpu)
		k, free := p.Kernel("k"), p.Now
		for range 20 {
			p.Line, p.Now = 3, p.Now+host
			for range 2 {
				p.Launch(k, 1)
				free = max(free, p.Now) + latency
				p.Ran(free, device, 1)
				free, p.Line = free+device, 4
			}
		}
		return p
	}
	wantFinding(t, summarize(t, run(ms, 10*ms, 0)), "note: Card was busy for 21% of the 192 ms", "enqueued at main.c:3 [device-idle]")
	wantFinding(t, summarize(t, run(4*ms, 10*ms, 0)))
	wantFinding(t, summarize(t, run(µs, 10*µs, 0)))
	wantFinding(t, summarize(t, run(ms, 0, 10*ms)))
}

// steps launches a kernel of 10 ms ten times. Before each the host does something, and the device then waits for some time.
func steps(t *testing.T, before func(p *synthetic.Trace, step int) (delay time.Duration)) *synthetic.Trace {
	p := synthetic.NewProgram(t, gpu)
	k := p.Kernel("k")
	for step := range 10 {
		delay := before(p, step)
		p.Launch(k, 1)
		p.Ran(p.Now+delay, 10*ms, 1)
		p.Call(api.Finish, delay+10*ms, p.Queue)
	}
	return p
}

func TestIdleTimeIsNotBlamedOnALaunchThatIsNotItsCause(t *testing.T) {
	wantFinding(t, summarize(t, steps(t, func(p *synthetic.Trace, step int) time.Duration {
		build(p, fmt.Sprint("source ", step), "", time.Second)
		return 0
	})), "for 9.00 s it waited for programs to be compiled [device-idle]")

	wantFinding(t, summarize(t, steps(t, func(_ *synthetic.Trace, step int) time.Duration {
		return time.Duration(max(1-step, 0)) * time.Second
	})), "most likely because the driver compiles then", `"k" at main.c:1 was held up for 1.00 s [late-compile]`)

	startingAt := func(start time.Duration) *synthetic.Trace {
		return steps(t, func(p *synthetic.Trace, _ int) time.Duration {
			p.Now = max(p.Now, start)
			return 0
		})
	}
	wantFinding(t, summarize(t, startingAt(0), startingAt(time.Minute)))
}

func TestSharedDevice(t *testing.T) {
	run := func(from time.Duration, index uintptr, devices ...synthetic.Device) *synthetic.Trace {
		p := synthetic.NewProgram(t, devices...)
		p.Queue, p.Now = p.Call(api.CreateCommandQueue, µs, p.Context, 1+index), p.Now+from
		p.Launch(p.Kernel("k"), 1)
		p.Call(api.Finish, time.Second, p.Queue)
		return p
	}
	wantFinding(t, summarize(t, run(0, 0, gpu, gpu), run(ms, 0, gpu, gpu)), "note: 2 processes", "shared GPU 0 (Card)", "main.c:1", "GPU 1 (Card) stood idle [shared-device]")
	wantFinding(t, summarize(t, run(0, 0, gpu, gpu), run(ms, 0, gpu, gpu), run(ms, 1, gpu, gpu)))
	wantFinding(t, summarize(t, run(0, 0, gpu, gpu), run(2*time.Second, 0, gpu, gpu)))
	wantFinding(t, summarize(t, run(0, 0, gpu, cpu), run(ms, 0, gpu, cpu)))
}
