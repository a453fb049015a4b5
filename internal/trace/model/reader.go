package model

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Reader reads one trace, and applies its calls to a model.
type Reader struct {
	File *tracefile.Reader
	// Offset is added to all times, so that several traces can share a clock. Set it before the first Next.
	Offset time.Duration
	// Processes has those that recorded, in the order in which they began to.
	Processes []*Process
	// Runs has the commands that cleat trace has run for this trace.
	Runs []Run
	// Flags has the flags that cleat trace was given, such as "--check", without their values.
	Flags []string
	// KernelErrors has what a simulator has found in the kernels.
	KernelErrors []KernelError
	// NotesRead counts the notes that have been applied. Processes, platforms and runs change only when it does.
	NotesRead int

	model      *Model
	recorders  map[uint32]*recorder // by their numbers in the trace
	lastWithID map[int]*Process
	made       [len(Labels)]uint64 // how many objects of each kind
	launches   map[string]*uint64  // how many each kernel name has had
	call       Call
	recorder   *recorder // of call
}

// recorder is what the trace calls a process. A Go program in which a C library calls OpenCL has two: its own, and the shim.
type recorder struct {
	*Process
	number    uint32
	platforms [256]*Platform // by their numbers in the trace
}

// KernelError is one kind of error that Oclgrind has printed about a kernel.
type KernelError struct {
	Kernel, Message string
	Repeats         int
}

// Open opens a trace. One that is cut or damaged opens all the same, and its File has warnings.
func (m *Model) Open(path string) (*Reader, error) {
	file, err := tracefile.Open(path)
	if err != nil {
		return nil, err
	}
	return m.newReader(file), nil
}

// Follow opens a trace that is being written. Its Next waits for more calls until the context ends, and then
// reads what is left. A call that takes more than a moment comes as [InFlight], and again when it returns.
func (m *Model) Follow(ctx context.Context, path string) (*Reader, error) {
	file, err := tracefile.Open(path)
	if err != nil {
		return nil, err
	}
	file.Follow(ctx)
	return m.newReader(file), nil
}

func (m *Model) newReader(file *tracefile.Reader) *Reader {
	r := &Reader{File: file, model: m, recorders: map[uint32]*recorder{}, lastWithID: map[int]*Process{}, launches: map[string]*uint64{}}
	r.applyNotes()
	return r
}

// Close closes the trace.
func (r *Reader) Close() error { return r.File.Close() }

func (r *Reader) applyNotes() {
	for _, n := range r.File.Notes {
		switch n.Kind {
		case record.RunNote:
			r.Runs = append(r.Runs, newRun(n))
		case record.KernelErrorNote:
			r.KernelErrors = append(r.KernelErrors, KernelError{n.Text(record.NameField), n.Text(record.ReasonField), int(n.Number(record.NumberField))})
		case record.FlagsNote:
			r.Flags = append(r.Flags, commandOf(n)...)
		case record.ProcessNote:
			r.joinRecorders(n)
			fallthrough
		default:
			r.recorderOf(n.Process).applyNote(n)
		}
		r.NotesRead++
	}
	r.File.Notes = nil
}

func (r *Reader) recorderOf(number uint32) *recorder {
	if r.recorders[number] == nil {
		r.recorders[number] = &recorder{Process: newProcess(r), number: number}
		r.Processes = append(r.Processes, r.recorders[number].Process)
	}
	return r.recorders[number]
}

// joinRecorders gives the second recorder of a process the Process of the first.
func (r *Reader) joinRecorders(n tracefile.Note) {
	id := int(n.Number(record.NumberField))
	p := r.lastWithID[id]
	if p != nil && !p.isMixed && r.recorders[n.Process] == nil && p.isGo != (n.Number(record.GoField) != 0) && p.Host == n.Text(record.HostField) && slices.Equal(p.Command, commandOf(n)) {
		p.isMixed, r.recorders[n.Process] = true, &recorder{Process: p, number: n.Process}
	}
	r.lastWithID[id] = r.recorderOf(n.Process).Process
}

// Next returns the next call, which is valid until Next is called again, or io.EOF after the last.
// Calls come in the order in which they returned, and then those that were in flight.
// A command that was timed comes again, as [Executed], some time after it has ended.
func (r *Reader) Next() (*Call, error) {
	c := &r.call
	c.Ended = c.Ended[:0] // here, because a description can end an object too
	for {
		raw, err := r.File.Next()
		if r.File.Notes != nil {
			r.applyNotes()
		}
		if err != nil {
			for _, p := range r.Processes {
				p.endPhases(c.End())
			}
			return nil, err
		}
		if r.recorder == nil || r.recorder.number != raw.Process {
			r.recorder = r.recorderOf(raw.Process)
			c.Process, c.platforms = r.recorder.Process, &r.recorder.platforms
		}
		switch raw.Kind {
		case record.Object:
			c.Process.applyDescription(raw)
		case record.Region:
			c.Process.applyPhase(raw)
		case record.Executed:
			if executed := c.Process.executions.finish(raw); executed != nil {
				return executed, nil
			}
		default:
			r.fill(c, raw)
			if r.model.Routine == nil || !c.Process.applyRoutine(c) {
				c.Process.apply(c)
				return c, nil
			}
			r.model.Routine(c)
		}
	}
}

// WhenIdle has a function called several times a second, whenever a Reader that follows a trace has caught up.
// The function is told the age of the oldest call that has not returned, and can list all such calls. They are valid until it returns.
func (r *Reader) WhenIdle(idle func(oldest time.Duration, list func() []*Call)) {
	r.File.Idle = func(open []*tracefile.Call, now uint64) {
		var oldest time.Duration
		for _, raw := range open {
			oldest = max(oldest, r.File.Duration(now-raw.Start))
		}
		idle(oldest, func() (calls []*Call) {
			r.applyNotes()
			for _, raw := range open {
				from := r.recorderOf(raw.Process)
				c := &Call{Process: from.Process, platforms: &from.platforms}
				r.fill(c, raw)
				c.Process.apply(c)
				c.Process.Calls-- // it comes again when it returns
				calls = append(calls, c)
			}
			return calls
		})
	}
}

// fill sets the fields that do not depend on objects.
func (r *Reader) fill(c *Call, raw *tracefile.Call) {
	c.Raw, c.TID, c.Status = raw, int(raw.Thread), raw.Status
	c.Kind, c.Start, c.Duration = InFlight, r.File.Since(raw.Start)+r.Offset, 0
	if raw.Returned {
		c.Kind, c.Duration = Returned, max(r.File.Duration(raw.End-raw.Start), 0)
	}
	if raw.Abandoned {
		c.Kind, c.Duration = Abandoned, 0 // its end was noticed only at the thread's next call
	}
	if raw.Known() {
		c.ID, c.Func = raw.Func, &api.Funcs[raw.Func]
	} else {
		c.ID, c.Func = Unknown, &api.Func{Name: fmt.Sprintf("function#%d", raw.Func), Errcode: api.None}
	}
	if c.Reported, c.site = false, nil; c.Is(api.Launches) {
		c.decodeSizes()
	}
}
