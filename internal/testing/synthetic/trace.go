// Package synthetic writes traces call by call, with the times, handles and statuses that a test chooses.
// It needs no driver and starts no process.
package synthetic

import (
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

// PID is that of a trace's process, and so the ID of its main thread.
const PID = 100

// origin is what the clock shows when a trace begins.
const origin = time.Second

// Trace is the trace of one process. Its fields may be changed between calls.
type Trace struct {
	Path     string
	File     *record.File
	Now      time.Duration // since the trace began
	Thread   int           // that makes the calls
	Line     uintptr       // of main.c that makes them, from 1 to 9
	Platform uint32        // the number of the platform that gets them, from 1
	// Context and Queue are on the first device, if NewProgram has made the trace.
	Context, Queue uintptr

	lanes      map[int]*record.Lane
	lastHandle uintptr
	lastTicket uint64
	pinner     runtime.Pinner
	closed     bool
}

// Device is a device of the traced machine. Neighbours with the same Platform share it. Device i has the handle i+1.
type Device struct {
	Platform string
	Name     string // if it is "", the platform has no device
	Type     uint64
	Discrete bool
}

// Some devices.
var (
	GPU         = Device{Platform: "Vendor", Name: "Card", Type: api.CL_DEVICE_TYPE_GPU}
	DiscreteGPU = Device{Platform: "Vendor", Name: "Large card", Type: api.CL_DEVICE_TYPE_GPU, Discrete: true}
	CPU         = Device{Platform: "Portable", Name: "Processor", Type: api.CL_DEVICE_TYPE_CPU}
)

// PlatformHandle returns the handle of the platform with a number.
func PlatformHandle(number uint32) uintptr { return 0x100 + uintptr(number) }

// Numbers are the numeric fields of a note.
type Numbers = map[record.Field]uint64

// Texts are its other fields.
type Texts = map[record.Field]string

var begun atomic.Uint64

// Twin returns a copy of a trace that counts as another recording.
func Twin(t testing.TB, path string) string {
	data, header := testenv.Got(os.ReadFile(path)), new(record.Header)
	copy(record.Bytes(header), data)
	header.Wall += int64(begun.Add(1))
	header.Check = header.Expected()
	copy(data, record.Bytes(header))
	return testenv.Write(t, t.TempDir(), "twin.trace", string(data))
}

// Empty begins a trace that has no notes at all.
func Empty(t testing.TB) *Trace {
	start := record.Snapshot{Ticks: uint64(origin), Nanos: uint64(origin)}
	front := &record.Front{Header: record.Header{Magic: [8]byte([]byte(record.Magic)), Version: record.Version, Start: start}}
	header, losses := &front.Header, &front.Losses
	losses.Chunk = record.Chunk{Magic: record.ChunkMagic, Kind: record.LossChunk, Size: uint32(unsafe.Sizeof(*losses) - record.ChunkSize), Clock: start}
	losses.Check = losses.Expected()
	soon := begun.Add(1) // so that no trace is taken for a copy of another
	header.Soon = record.Snapshot{Ticks: start.Ticks + soon, Nanos: start.Nanos + soon}
	header.Check = header.Expected()
	header.End.Store(uint64(record.FrontSize))
	p := &Trace{Thread: 1, Line: 1, Platform: 1, lanes: map[int]*record.Lane{}, lastHandle: 0x10000}
	p.Path = testenv.Write(t, t.TempDir(), "test.trace", string(record.Bytes(front)))
	p.File = &record.File{Monotonic: func(uintptr) uint64 { return p.ticks() }, Process: 1}
	if problem, errno := p.File.Open([]byte(p.Path), record.Join); problem != record.NoProblem {
		t.Fatal(problem, errno)
	}
	t.Cleanup(func() {
		p.Close()
		p.pinner.Unpin()
	})
	return p
}

// New begins the trace of the program ./main, on a machine with some devices. Their platforms have OpenCL 3.0.
func New(t testing.TB, devices ...Device) *Trace {
	p := Empty(t)
	p.Note(record.ProcessNote, Numbers{record.NumberField: PID}, Texts{record.HostField: "host", record.CommandField: "./main\x00"})
	p.Note(record.LoaderNote, nil, Texts{record.PathField: "libOpenCL.so.1"})
	platform := uint32(0)
	for i, d := range devices {
		if i == 0 || d.Platform != devices[i-1].Platform {
			platform++
			p.Note(record.PlatformNote, Numbers{record.NumberField: uint64(platform), record.HandleField: uint64(PlatformHandle(platform))},
				Texts{record.NameField: d.Platform, record.VersionField: "OpenCL 3.0", record.PathField: "lib" + d.Platform + ".so"})
		}
		fields := Numbers{record.PlatformField: uint64(platform), record.HandleField: uint64(i + 1), record.TypeField: d.Type}
		if d.Discrete {
			fields[record.DiscreteField] = 1
		}
		if d.Name != "" {
			p.Note(record.DeviceNote, fields, Texts{record.NameField: d.Name})
		}
	}
	for line := uint64(1); line < 10; line++ {
		p.Note(record.SiteNote, Numbers{record.HandleField: line}, Texts{record.PathField: "main"})
		p.Note(record.PlaceNote, Numbers{record.HandleField: line, record.LineField: line}, Texts{record.PathField: "main.c"})
	}
	return p
}

// NewProgram is New, followed by calls that make a context and an in-order queue on the first device.
func NewProgram(t testing.TB, devices ...Device) *Trace {
	p := New(t, devices...)
	p.Context = p.Do(api.CreateContext, 0, 1, p.Words(1))
	p.Queue = p.Do(api.CreateCommandQueue, p.Context, 1)
	return p
}

func (p *Trace) ticks() uint64 { return uint64(origin + p.Now) }

// Note writes a note about the process.
func (p *Trace) Note(kind record.ChunkKind, numbers Numbers, texts Texts) {
	var n record.Note
	for field, value := range numbers {
		n.Number(field, value)
	}
	for field, value := range texts {
		n.Text(field, []byte(value))
	}
	p.File.Write(kind, &n)
}

// Exit notes that cleat trace, run with some flags, has seen the program end now. A status above 128 stands for a signal.
func (p *Trace) Exit(status int, flags ...string) {
	if flags != nil {
		p.Note(record.FlagsNote, nil, Texts{record.CommandField: strings.Join(flags, "\x00")})
	}
	p.Note(record.RunNote, Numbers{record.NumberField: uint64(status), record.SignalField: uint64(max(status-128, 0))},
		Texts{record.CommandField: "./main\x00"})
}

// Close ends the recording, and returns its path. A trace can be read without that.
func (p *Trace) Close() string {
	if !p.closed {
		p.closed = true
		for _, lane := range p.lanes {
			lane.Close()
		}
		p.File.Close()
	}
	return p.Path
}

// Lane returns the lane of the current thread.
func (p *Trace) Lane() *record.Lane {
	if p.lanes[p.Thread] == nil {
		p.lanes[p.Thread] = &record.Lane{File: p.File, Thread: uint32(p.Thread)}
	}
	return p.lanes[p.Thread]
}

// On makes a thread the current one.
func (p *Trace) On(thread int) *Trace {
	p.Thread = thread
	return p
}

// At makes a line the current one.
func (p *Trace) At(line uintptr) *Trace {
	p.Line = line
	return p
}

// Address returns the address of some values, which lasts as long as the test.
func Address[T any](p *Trace, values ...T) uintptr {
	p.pinner.Pin(&values[0])
	return uintptr(unsafe.Pointer(&values[0]))
}

// Words returns the address of an array of handles or sizes.
func (p *Trace) Words(words ...uintptr) uintptr { return Address(p, words...) }

// Text returns the address of a C string.
func (p *Trace) Text(s string) uintptr { return Address(p, []byte(s+"\x00")...) }

// NewHandle returns a handle that has not been used. Handles are far enough apart to serve as pointers to 16 MiB.
func (p *Trace) NewHandle() uintptr {
	p.lastHandle += 16 << 20
	return p.lastHandle
}
