package tracer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Process is a process that recorded calls. After exec it counts as a new one.
type Process struct {
	PID       int
	Host      string
	Rank      int // in an MPI job, or else -1
	Command   []string
	Platforms []*Platform
	// Loader is the libOpenCL that its calls went through, if there was one and it is known.
	Loader string
	// Parent is the process that it was forked from, if that had already used OpenCL.
	Parent *Process

	sites      map[uint64]*site
	numbered   map[uint32]*Platform
	kernels    map[uint64]string
	lastKernel uint64 // which is lastName
	lastName   string
	pixelSizes map[uint64]uint64
	commands   commands
}

// Platform is a platform that a process had open.
type Platform struct {
	Handle                 uint64
	Name, Version, Library string
	Devices                []*Device

	missing string
}

// Device is a device of such a platform.
type Device struct {
	Handle        uint64
	Name          string
	Type          string // GPU, CPU, accelerator or custom
	DriverVersion string
	Discrete      bool // it is a GPU with memory of its own
}

// Run is a command that cleat trace has run to its end.
type Run struct {
	Command []string
	Attach  string // preload, layer or icd
	Status  int    // its exit status, or 128 plus Signal
	Signal  int    // that ended it, or 0
	// If no call was seen, Reason is the likely one, and Fix is what to try.
	Reason, Fix string
}

// Reader reads a trace as a stream. Its memory does not grow with the number of calls.
type Reader struct {
	readerHolder
	file      *tracefile.Reader
	processes []*Process
	numbered  map[uint32]*Process
	runs      []Run
	files     symbol.Files
	event     Event
}

type readerHolder = tracefile.ReaderHolder

// Open opens a trace. One that is cut or damaged opens all the same: see [Reader.Warnings].
func Open(path string) (*Reader, error) {
	file, err := tracefile.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{readerHolder: tracefile.HoldReader(file), file: file, numbered: map[uint32]*Process{}}
	r.event.files = &r.files
	r.applyNotes()
	return r, nil
}

// Follow opens a trace that is being written. Its Next waits for more calls until the context ends, and then
// reads what is left. A call that takes more than a moment comes as [InFlight], and again when it returns.
func Follow(ctx context.Context, path string) (*Reader, error) {
	r, err := Open(path)
	if err == nil {
		r.file.Follow(ctx)
		r.processes, r.runs, r.numbered = nil, nil, map[uint32]*Process{}
	}
	return r, err
}

func (r *Reader) applyNotes() {
	for _, n := range r.file.Notes {
		if n.Kind == record.RunNote {
			r.runs = append(r.runs, Run{command(n), n.Text(record.NameField), int(n.Number(record.NumberField)),
				int(n.Number(record.SignalField)), n.Text(record.ReasonField), n.Text(record.FixField)})
			continue
		}
		p := r.process(n.Process)
		if p.apply(n); n.Kind == record.ProcessNote {
			p.Parent = r.numbered[uint32(n.Number(record.ParentField))]
		}
	}
	r.file.Notes = nil
}

func command(n tracefile.Note) []string {
	return strings.Split(strings.TrimSuffix(n.Text(record.CommandField), "\x00"), "\x00")
}

func (r *Reader) process(number uint32) *Process {
	p := r.numbered[number]
	if p == nil {
		p = &Process{Rank: -1, sites: map[uint64]*site{}, numbered: map[uint32]*Platform{}, kernels: map[uint64]string{}, pixelSizes: map[uint64]uint64{}}
		p.commands.devices, p.commands.offsets, p.commands.waiting = map[uint64]*Device{}, map[*Device]time.Duration{}, map[uint64]*Event{}
		r.numbered[number], r.processes = p, append(r.processes, p)
	}
	return p
}

func (p *Process) apply(n tracefile.Note) {
	switch n.Kind {
	case record.ProcessNote:
		p.PID, p.Host, p.Command = int(n.Number(record.NumberField)), n.Text(record.HostField), command(n)
		if n.Text(record.RankField) != "" {
			p.Rank = int(n.Number(record.RankField))
		}
	case record.LoaderNote:
		p.Loader = n.Text(record.PathField)
	case record.SiteNote, record.PlaceNote:
		p.applySite(n)
	case record.PlatformNote:
		platform := &Platform{Handle: n.Number(record.HandleField), Name: n.Text(record.NameField),
			Version: n.Text(record.VersionField), Library: n.Text(record.PathField), missing: n.Text(record.MissingField)}
		p.numbered[uint32(n.Number(record.NumberField))], p.Platforms = platform, append(p.Platforms, platform)
	case record.DeviceNote:
		if platform := p.numbered[uint32(n.Number(record.PlatformField))]; platform != nil {
			platform.missing = n.Text(record.MissingField)
			platform.Devices = append(platform.Devices, &Device{Handle: n.Number(record.HandleField), Name: n.Text(record.NameField),
				Type: api.DeviceKind(n.Number(record.TypeField)), DriverVersion: n.Text(record.VersionField), Discrete: n.Number(record.DiscreteField) != 0})
		}
	}
}

// Next returns the next event, which lasts until Next is called again, or io.EOF after the last.
// Calls come in the order in which they returned, and then those that were in flight.
// A command that was timed comes again, as [Executed], some time after it has ended.
func (r *Reader) Next() (*Event, error) {
	for {
		call, err := r.file.Next()
		if r.file.Notes != nil {
			r.applyNotes()
		}
		if err != nil {
			return nil, err
		}
		e := &r.event
		if e.Process == nil || e.processNumber != call.Process {
			e.Process, e.processNumber = r.process(call.Process), call.Process
		}
		switch call.Kind {
		case record.Object:
			e.Process.describe(call)
		case record.Executed:
			if executed := e.Process.commands.finish(call); executed != nil {
				return executed, nil
			}
		default:
			r.fill(e, call)
			return e, nil
		}
	}
}

func (r *Reader) fill(e *Event, call *tracefile.Call) {
	e.call, e.holder, e.TID, e.Status = call, tracefile.Hold(call), int(call.Thread), call.Status
	e.Kind, e.Start, e.Duration = InFlight, r.file.Since(call.Start), 0
	if call.Returned {
		e.Kind, e.Duration = Returned, max(r.file.Duration(call.End-call.Start), 0)
	}
	if call.Known() {
		e.function = &api.Funcs[call.Func]
	} else { // from a later cleat
		e.function = &api.Func{Name: fmt.Sprintf("function#%d", call.Func), Errcode: api.None}
	}
	e.Function = e.function.Name
	if !call.Returned || call.Status != api.CL_SUCCESS {
		return
	}
	if call.Func == api.CreateKernel {
		name, _ := call.Captured(1)
		e.Process.nameKernel(capturedWord(call, record.ResultItem), name)
	} else if e.function.Outputs != 0 || e.function.Creates == api.Queue {
		e.Process.commands.note(e)
	}
}

func (p *Process) describe(object *tracefile.Call) {
	if name, ok := object.Captured(record.NameItem); ok {
		p.nameKernel(object.Args[0], name)
	} else if device, ok := object.Word(tracefile.DeviceItem); ok {
		p.commands.devices[object.Args[0]] = p.DeviceOf(device)
	} else {
		p.pixelSizes[object.Args[0]] = capturedWord(object, record.PixelSizeItem)
	}
}

func (p *Process) nameKernel(handle uint64, name []byte) {
	if !bytes.Equal([]byte(p.kernels[handle]), name) {
		p.kernels[handle], p.lastKernel, p.lastName = string(name), 0, ""
	}
}

func (p *Process) kernelName(handle uint64) string {
	if handle != p.lastKernel {
		p.lastKernel, p.lastName = handle, p.kernels[handle]
	}
	return p.lastName
}

func capturedWord(call *tracefile.Call, tag record.Item) uint64 {
	n, _ := call.Word(tag)
	return n
}

// Processes returns the processes that recorded, in the order in which they began to.
func (r *Reader) Processes() []*Process { return r.processes }

// Runs returns the commands that cleat trace has run for this trace.
func (r *Reader) Runs() []Run { return r.runs }

// Began returns when the recording began. Events count their time from then.
func (r *Reader) Began() time.Time { return r.file.Began() }

// Dropped returns the number of calls that are missing because the file could not grow, or was kept within a size.
// It is complete once Next has returned io.EOF.
func (r *Reader) Dropped() uint64 { return r.file.Dropped() }

// Waited returns how long the program's threads, in all, were held up by a full buffer.
func (r *Reader) Waited() time.Duration { return r.file.Waited() }

// Warnings says whether the file is cut or damaged. The list is complete once Next has returned io.EOF.
func (r *Reader) Warnings() []string { return r.file.Warnings() }

// Close closes the file.
func (r *Reader) Close() error { return errors.Join(r.files.Close(), r.file.Close()) }
