package hazards_test

import (
	"slices"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/hazards"
	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// findingsOf returns this package's.
func findingsOf(t *testing.T, p *synthetic.Trace) []finding.Finding {
	source := Got(report.Open(p.Close()))
	defer func() { Check(t, source.Close()) }()
	own := []string{hazards.Race, hazards.HostRace, hazards.SharedKernel, hazards.MappedUse, hazards.OverlappingMemory}
	return slices.DeleteFunc(Got(mistakes.Diagnose(source)).Findings, func(f finding.Finding) bool { return !slices.Contains(own, f.Kind) })
}

// scene is a program with two in-order queues, and a kernel that has a buffer of 64 bytes as its argument.
type scene struct {
	*synthetic.Trace
	other, buffer, kernel uintptr
}

const hostMemory, mappedAt, callback = 0x7000_0000, 0x6000_0000, 0x5000

func (s scene) write(queue, offset, size uintptr, waitFor ...uintptr) uintptr {
	return s.Enqueue(api.EnqueueWriteBuffer, []uintptr{queue, s.buffer, api.CL_FALSE, offset, size, hostMemory}, waitFor...)
}

func (s scene) read(queue, buffer, blocking uintptr) uintptr {
	return s.Enqueue(api.EnqueueReadBuffer, []uintptr{queue, buffer, blocking, 0, 64, hostMemory})
}

func (s scene) mapFor(flags, size uintptr) {
	s.Reuse(mappedAt, api.EnqueueMapBuffer, s.Queue, s.buffer, api.CL_TRUE, flags, 0, size)
}

func (s scene) part(origin uintptr) uintptr {
	return s.Do(api.CreateSubBuffer, s.buffer, 0, api.CL_BUFFER_CREATE_TYPE_REGION, s.Words(origin, 32))
}

func (s scene) fill(queue, buffer uintptr) {
	s.Enqueue(api.EnqueueFillBuffer, []uintptr{queue, buffer, s.Words(0), 8, 0, 32})
}

func (s scene) column(queue, x uintptr) {
	s.Enqueue(api.EnqueueWriteBufferRect, []uintptr{queue, s.buffer, api.CL_FALSE, s.Words(x, 0, 0), s.Words(0, 0, 0), s.Words(8, 4, 1), 16, 0, 0, 0, hostMemory})
}

func (s scene) onHost(flags, address uintptr) uintptr {
	return s.Do(api.CreateBuffer, s.Context, flags|api.CL_MEM_USE_HOST_PTR, 64, address)
}

func (s scene) set(thread int, value uintptr) { s.On(thread).SetArgument(s.kernel, 1, value) }
func (s scene) launch(thread int)             { s.On(thread).LaunchOn(s.Queue, s.kernel) }

func TestWhatTheCallsProve(t *testing.T) {
	for name, c := range map[string]struct {
		run  func(s scene)
		want []string // nil for no finding
	}{
		"a write and a launch": {func(s scene) { s.write(s.other, 0, 64); s.At(2).LaunchOn(s.Queue, s.kernel) },
			[]string{"warning: main.c:2", "k:1", "clEnqueueWriteBuffer at main.c:1", "64 bytes from byte 0", "different queues", "put the event of", "[race]"}},
		"with its event":           {func(s scene) { s.LaunchOn(s.Queue, s.kernel, s.write(s.other, 0, 64)) }, nil},
		"a wait on another thread": {func(s scene) { e := s.write(s.other, 0, 64); s.On(2).Wait(e); s.launch(1) }, nil},
		"a poll":                   {func(s scene) { s.Poll(s.write(s.other, 0, 64), api.CL_COMPLETE); s.launch(1) }, nil},
		"a poll too early":         {func(s scene) { s.Poll(s.write(s.other, 0, 64), api.CL_RUNNING); s.launch(1) }, []string{"[race]"}},
		"a callback": {func(s scene) {
			s.Do(api.SetEventCallback, s.write(s.other, 0, 64), api.CL_COMPLETE, callback)
			s.launch(1)
		}, nil},
		"a write of one half": {func(s scene) { s.write(s.other, 0, 32); s.launch(1) }, nil},
		"two launches":        {func(s scene) { s.LaunchOn(s.other, s.kernel); s.launch(1) }, nil},
		"a read and a launch": {func(s scene) { s.LaunchOn(s.other, s.kernel); s.read(s.Queue, s.buffer, api.CL_TRUE) }, nil},
		"an unknown event":    {func(s scene) { s.write(s.other, 0, 64); s.LaunchOn(s.Queue, s.kernel, s.NewHandle()) }, nil},
		"two sub-buffers":     {func(s scene) { s.fill(s.other, s.part(0)); s.fill(s.Queue, s.part(32)) }, nil},
		"that overlap":        {func(s scene) { s.fill(s.other, s.part(0)); s.fill(s.Queue, s.part(16)) }, []string{"16 bytes from byte 16", "[race]"}},
		"two columns":         {func(s scene) { s.column(s.other, 0); s.column(s.Queue, 8) }, nil},
		"that touch":          {func(s scene) { s.column(s.other, 0); s.column(s.Queue, 4) }, []string{"from byte 4", "[race]"}},
		"a gate that another thread opens late": {func(s scene) {
			gate := s.UserEvent()
			written := s.write(s.other, 0, 64, gate)
			opening := s.On(2).Enter(api.SetUserEventStatus, gate, api.CL_COMPLETE)
			s.On(1).Wait(written)
			s.launch(1)
			opening.Return(1, api.CL_SUCCESS, 0)
		}, nil},

		"a read that is never awaited": {func(s scene) { s.read(s.Queue, s.buffer, api.CL_FALSE) }, []string{"64 bytes", "never waits", "[host-race]"}},
		"a later blocking read":        {func(s scene) { s.read(s.Queue, s.buffer, api.CL_FALSE); s.read(s.Queue, s.buffer, api.CL_TRUE) }, nil},
		"two reads into one array": {func(s scene) {
			e := s.read(s.other, s.buffer, api.CL_FALSE)
			s.read(s.Queue, s.Buffer(64), api.CL_TRUE)
			s.Wait(e)
		},
			[]string{"host's memory at 0x70000000", "[host-race]"}},

		"a launch on a mapping": {func(s scene) { s.mapFor(api.CL_MAP_WRITE, 64); s.launch(1) }, []string{"mapped for writing", "[mapped-use]"}},
		"after its unmap": {func(s scene) {
			s.mapFor(api.CL_MAP_WRITE, 64)
			s.Enqueue(api.EnqueueUnmapMemObject, []uintptr{s.Queue, s.buffer, mappedAt})
			s.launch(1)
		}, nil},
		"on one for reading":   {func(s scene) { s.mapFor(api.CL_MAP_READ, 64); s.launch(1); s.read(s.Queue, s.buffer, api.CL_TRUE) }, nil},
		"a write to that":      {func(s scene) { s.mapFor(api.CL_MAP_READ, 32); s.write(s.Queue, 16, 48) }, []string{"mapped for reading", "16 bytes from byte 16"}},
		"a write beside a map": {func(s scene) { s.mapFor(api.CL_MAP_WRITE, 32); s.write(s.Queue, 32, 32) }, nil},

		"host pointers overlap": {func(s scene) { s.onHost(0, hostMemory); s.onHost(0, hostMemory-16) }, []string{"warning", "share 48 bytes", "[overlapping-memory]"}},
		"only for reading":      {func(s scene) { s.onHost(api.CL_MEM_READ_ONLY, hostMemory); s.onHost(api.CL_MEM_READ_ONLY, hostMemory) }, []string{"note"}},
		"they are neighbours":   {func(s scene) { s.onHost(0, hostMemory); s.onHost(0, hostMemory+64) }, nil},
		"one after the other":   {func(s scene) { s.Do(api.ReleaseMemObject, s.onHost(0, hostMemory)); s.onHost(0, hostMemory) }, nil},

		"threads share a kernel": {func(s scene) { s.set(1, 5); s.set(2, 6); s.launch(1); s.launch(2) }, []string{"warning", "Thread 1 set argument 1", "[shared-kernel]"}},
		"they take turns": {func(s scene) {
			s.set(1, 5)
			s.launch(1)
			s.set(2, 6)
			s.launch(2)
			s.set(1, 5)
			s.launch(1)
		}, nil},
		"a goroutine moves":    {func(s scene) { s.set(1, 5); s.launch(2); s.set(2, 6); s.launch(1) }, nil},
		"the values are equal": {func(s scene) { s.set(1, 5); s.set(2, 5); s.launch(1); s.launch(2) }, nil},
		"one only prepares":    {func(s scene) { s.set(1, 5); s.set(2, 6); s.launch(1) }, []string{"note"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := synthetic.NewProgram(t, synthetic.GPU)
			s := scene{p, p.NewQueue(), p.Buffer(64), p.Kernel("k")}
			s.SetArgument(s.kernel, 0, s.buffer)
			c.run(s)
			p.Exit(0)
			if findings := findingsOf(t, p); len(findings) != min(len(c.want), 1) {
				t.Errorf("want %q, got %s", c.want, findings)
			} else if c.want != nil {
				Contains(t, findings[0].String(), c.want...)
			}
		})
	}
}
