package report_test

import (
	"cmp"
	"fmt"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const (
	µs  = time.Microsecond
	ms  = time.Millisecond
	mib = 1 << 20
)

// device is one of a synthetic machine.
type device struct {
	platform, name string
	kind           uint64
}

var (
	discrete = device{"Vendor", "Large card", api.CL_DEVICE_TYPE_GPU}
	gpu      = device{"Vendor", "Card", api.CL_DEVICE_TYPE_GPU}
	cpu      = device{"Portable", "Processor", api.CL_DEVICE_TYPE_CPU}
)

// program writes a trace whose times are exactly as a test says. It has a context and a queue on its first device.
type program struct {
	path           string
	file           *record.File
	lane           *record.Lane
	now            time.Duration
	line           uintptr // of the calls in main.c
	handles        uintptr
	ticket         uint64
	context, queue uintptr
	pinner         runtime.Pinner
}

func newProgram(t testing.TB, devices ...device) *program {
	h := record.Header{Version: record.Version}
	copy(h.Magic[:], record.Magic)
	h.Check = h.Expected()
	h.End.Store(uint64(record.HeaderSize))
	p := &program{path: Write(t, t.TempDir(), "t", string(record.Bytes(&h))), now: time.Second, line: 1, handles: 0x10000}
	p.file = &record.File{Monotonic: func(uintptr) uint64 { return uint64(p.now) }}
	if problem, errno := p.file.Open([]byte(p.path), record.Join); problem != record.NoProblem {
		t.Fatal(problem, errno)
	}
	p.file.Announce(0)
	p.lane = &record.Lane{File: p.file, Thread: 1}
	t.Cleanup(func() {
		p.lane.Close()
		p.file.Close()
		p.pinner.Unpin()
	})

	number := uint64(0)
	for i, d := range devices {
		if i == 0 || d.platform != devices[i-1].platform {
			number++
			p.note(record.PlatformNote, map[record.Field]uint64{record.NumberField: number}, record.NameField, d.platform)
		}
		if d.name != "" {
			p.note(record.DeviceNote, map[record.Field]uint64{record.PlatformField: number, record.HandleField: uint64(i + 1), record.TypeField: d.kind, record.DiscreteField: map[bool]uint64{true: 1}[d == discrete]}, record.NameField, d.name)
		}
	}
	for line := uint64(1); line < 10; line++ {
		p.note(record.SiteNote, map[record.Field]uint64{record.HandleField: line}, record.PathField, "main")
		p.note(record.PlaceNote, map[record.Field]uint64{record.HandleField: line, record.LineField: line}, record.PathField, "main.c")
	}
	p.context = p.call(api.CreateContext, µs, 0, 1, p.words(1))
	p.queue = p.call(api.CreateCommandQueue, µs, p.context, 1)
	return p
}

func (p *program) note(kind record.ChunkKind, numbers map[record.Field]uint64, field record.Field, text string) {
	var n record.Note
	for field, value := range numbers {
		n.Number(field, value)
	}
	n.Text(field, []byte(text))
	p.file.Write(kind, &n)
}

func pointer[T any](p *program, values []T) uintptr {
	p.pinner.Pin(&values[0])
	return uintptr(unsafe.Pointer(&values[0]))
}

func (p *program) words(words ...uintptr) uintptr { return pointer(p, words) }
func (p *program) text(s string) uintptr          { return pointer(p, []byte(s+"\x00")) }

var noPlatforms dispatch.Registry

// call records a call that succeeds, and returns a new handle as its result. An enqueue gets a ticket.
func (p *program) call(id api.ID, took time.Duration, raw ...uintptr) uintptr {
	var args api.Args
	copy(args[:], raw)
	f := &api.Funcs[id]
	if p.handles += 0x1000000; f.Traits&api.Direct != 0 { // its first argument has to lead to a table
		args[0] = cmp.Or(args[0], p.words(0))
	}
	p.lane.Enter(id, &args, p.line, uint64(p.now), &noPlatforms)
	p.lane.Inputs(f, &args, 1)
	if p.now += took; f.Event != api.None {
		p.ticket++
		p.lane.RemarkWord(id, record.TicketItem, p.ticket, uint64(p.now))
	}
	result := p.handles
	if f.Creates != api.NoObject {
		result = p.words(0)
	}
	p.lane.Return(id, &args, api.CL_SUCCESS, result, uint64(p.now))
	return result
}

// ran gives device times to the last enqueue, which has just returned.
func (p *program) ran(start, took time.Duration, every uint32) {
	p.lane.Executed(&record.Times{Ticket: p.ticket, Queued: uint64(p.now), Submitted: uint64(p.now), Start: uint64(start), End: uint64(start + took)}, every)
}

func (p *program) kernel(name string) uintptr { return p.call(api.CreateKernel, µs, 0, p.text(name)) }

func (p *program) launch(kernel uintptr, global ...uintptr) {
	p.call(api.EnqueueNDRangeKernel, 0, p.queue, kernel, uintptr(len(global)), 0, p.words(global...))
}

func (p *program) write(blocking, bytes uintptr, took time.Duration) {
	p.call(api.EnqueueWriteBuffer, took, p.queue, 0, blocking, 0, bytes, 0x7000_0000_0000)
}

func (p *program) build(source, options string, took time.Duration) {
	made := p.call(api.CreateProgramWithSource, µs, p.context, 1, p.words(p.text(source)))
	p.call(api.BuildProgram, took, made, 0, 0, p.text(options))
	p.call(api.CreateKernel, µs, made, p.text("k"))
}

func summarize(t testing.TB, programs ...*program) *report.Summary {
	t.Helper()
	var paths []string
	for _, p := range programs {
		paths = append(paths, p.path)
	}
	s := summarizeFiles(t, paths...)
	if len(s.Warnings) > 0 {
		t.Error(s.Warnings)
	}
	return s
}

// wantFinding wants exactly one finding, with all the parts in its text, or none if there are no parts.
func wantFinding(t testing.TB, s *report.Summary, parts ...string) {
	t.Helper()
	if len(s.Findings) != min(len(parts), 1) {
		t.Fatalf("want %q, got %s", parts, s.Findings)
	}
	Contains(t, fmt.Sprint(s.Findings), parts...)
}
