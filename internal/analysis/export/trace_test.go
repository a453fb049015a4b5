package export

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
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

const µs = time.Microsecond

// hostile would do harm in a page, a terminal or a spreadsheet.
const hostile = "=1+1\"</script><img src=x onerror=harm()>\x1b[2J\n\u202e\xff"

// recorder writes a trace whose times the test chooses.
type recorder struct {
	path    string
	file    *record.File
	lanes   map[int]*record.Lane
	now     time.Duration
	tickets uint64
	pins    runtime.Pinner
	device  uintptr
	none    dispatch.Registry
}

const site, origin = 0x1234, time.Second

// newRecorder begins a trace of one process, which has the name in every place that takes one.
func newRecorder(t testing.TB, name string) *recorder {
	r := &recorder{path: filepath.Join(t.TempDir(), "test.trace"), lanes: map[int]*record.Lane{}}
	start := record.Snapshot{Ticks: uint64(origin), Nanos: uint64(origin)}
	h := &record.Header{Magic: [8]byte([]byte(record.Magic)), Version: record.Version, Start: start, Soon: record.Snapshot{Ticks: start.Ticks + 1, Nanos: start.Nanos + 1}}
	h.Check = h.Expected()
	h.End.Store(uint64(record.HeaderSize))
	Check(t, os.WriteFile(r.path, record.Bytes(h), 0o600))
	r.file = &record.File{Monotonic: r.clock, Process: 1}
	if problem, errno := r.file.Open([]byte(r.path), record.Join); problem != record.NoProblem {
		t.Fatal(problem, errno)
	}
	t.Cleanup(r.pins.Unpin)
	r.device = r.handle()
	type numbers = map[record.Field]uint64
	note := func(kind record.ChunkKind, values numbers, texts ...record.Field) {
		var n record.Note
		for field, value := range values {
			n.Number(field, value)
		}
		for _, field := range texts {
			n.Text(field, []byte(name))
		}
		r.file.Write(kind, &n)
	}
	note(record.ProcessNote, numbers{record.NumberField: 100}, record.HostField, record.CommandField)
	note(record.LoaderNote, nil, record.PathField)
	note(record.PlatformNote, numbers{record.NumberField: 1}, record.NameField, record.VersionField, record.PathField)
	note(record.DeviceNote, numbers{record.PlatformField: 1, record.HandleField: uint64(r.device)}, record.NameField, record.VersionField)
	note(record.SiteNote, numbers{record.HandleField: site}, record.PathField)
	note(record.PlaceNote, numbers{record.HandleField: site, record.LineField: 7}, record.NameField, record.PathField)
	return r
}

func (r *recorder) clock(uintptr) uint64 { return uint64(origin + r.now) }

func address[T any](r *recorder, values ...T) uintptr {
	r.pins.Pin(&values[0])
	return uintptr(unsafe.Pointer(&values[0]))
}

func (r *recorder) handle() uintptr       { return address[uint64](r, 0) }
func (r *recorder) text(s string) uintptr { return address(r, []byte(s+"\x00")...) }

func (r *recorder) lane(thread int) *record.Lane {
	if r.lanes[thread] == nil {
		r.lanes[thread] = &record.Lane{File: r.file, Thread: uint32(thread)}
	}
	return r.lanes[thread]
}

// enter begins a call now. The function that it returns ends the call some time later.
func (r *recorder) enter(thread int, id api.ID, values ...uintptr) func(later time.Duration, status api.Status, result uintptr) {
	l, args := r.lane(thread), new(api.Args)
	copy(args[:], values)
	l.Enter(id, args, site, r.clock(0), &r.none)
	l.Inputs(&api.Funcs[id], args, 1)
	return func(later time.Duration, status api.Status, result uintptr) {
		r.now += later
		l.Return(id, args, status, result, r.clock(0))
	}
}

func (r *recorder) create(id api.ID, values ...uintptr) uintptr {
	handle := r.handle()
	r.enter(1, id, values...)(µs, api.CL_SUCCESS, handle)
	return handle
}

func (r *recorder) queue() uintptr { return r.create(api.CreateCommandQueue, 0, r.device) }

// enqueue records a call of 10 µs. The function that it returns records the command, which runs after a wait.
func (r *recorder) enqueue(thread int, wait, length time.Duration, id api.ID, values ...uintptr) (done func(every uint32)) {
	r.tickets++
	const deviceClock = 77 * time.Hour
	at := func(later time.Duration) uint64 { return uint64(deviceClock + r.now + later) }
	times := record.Times{Ticket: r.tickets, Queued: at(0), Submitted: at(wait / 4), Start: at(wait), End: at(wait + length)}
	leave := r.enter(thread, id, values...)
	r.lane(thread).Remark(id, record.TicketItem, record.Bytes(&times.Ticket), r.clock(0))
	leave(10*µs, api.CL_SUCCESS, 0)
	return func(every uint32) { r.lane(thread).Executed(&times, every) }
}

func (r *recorder) finish() string {
	for _, l := range r.lanes {
		l.Close()
	}
	r.file.Close()
	return r.path
}

// sample records 11 calls on two threads, of which one nests, one fails and one is in flight, and 4 commands, of which two overlap.
func sample(t testing.TB, name string) string {
	r := newRecorder(t, name)
	compute, transfer, kernel := r.queue(), r.queue(), r.create(api.CreateKernel, 0, r.text(name))
	r.now = 100 * µs
	first := r.enqueue(1, 40*µs, 300*µs, api.EnqueueNDRangeKernel, compute, kernel, 1, 0, address[uint64](r, 4096))
	second := r.enqueue(1, 90*µs, 100*µs, api.EnqueueNDRangeKernel, compute, kernel, 1, 0, address[uint64](r, 64))
	small := r.enqueue(2, 20*µs, 50*µs, api.EnqueueWriteBuffer, transfer, 0, 0, 0, 100_000)
	large := r.enqueue(2, 80*µs, 200*µs, api.EnqueueWriteBuffer, transfer, 0, 0, 0, 1_000_000)
	finish := r.enter(1, api.Finish, compute)
	r.now += 100 * µs
	r.enter(1, api.Flush, transfer)(50*µs, api.CL_SUCCESS, 0)
	finish(200*µs, api.CL_SUCCESS, 0)
	second(1)
	first(1)
	small(4)
	large(1)
	r.enter(1, api.BuildProgram, r.handle(), 0, 0, r.text(name))(60*µs, api.CL_BUILD_PROGRAM_FAILURE, 0)
	r.now = 500 * µs
	r.enter(2, api.WaitForEvents, 1, address(r, r.handle()))
	return r.finish()
}

func open(t testing.TB, paths ...string) *report.Source {
	s := Got(report.Open(paths...))
	t.Cleanup(func() { Check(t, s.Close()) })
	return s
}

func exported(t testing.TB, write func(io.Writer, *report.Source) error, paths ...string) []byte {
	var out bytes.Buffer
	Check(t, write(&out, open(t, paths...)))
	return out.Bytes()
}
