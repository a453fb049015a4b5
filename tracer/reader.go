package tracer

import (
	"context"
	"errors"
	"time"

	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
)

// Reader reads a trace as a stream. Its memory does not grow with the number of calls.
type Reader struct {
	trace     *model.Reader
	symbols   symbol.Files
	notesRead int
	processes []*Process
	public    map[*model.Process]*Process
	event     Event
}

// Open opens a trace. One that is cut or damaged opens all the same: see [Reader.Warnings].
func Open(path string) (*Reader, error) {
	return newReader(func(m *model.Model) (*model.Reader, error) { return m.Open(path) })
}

// Follow opens a trace that is being written. Its Next waits for more calls until the context ends, and then
// reads what is left. A call that takes more than a moment comes as [InFlight], and again when it returns.
func Follow(ctx context.Context, path string) (*Reader, error) {
	return newReader(func(m *model.Model) (*model.Reader, error) { return m.Follow(ctx, path) })
}

func newReader(open func(*model.Model) (*model.Reader, error)) (_ *Reader, err error) {
	r := &Reader{public: map[*model.Process]*Process{}}
	if r.trace, err = open(&model.Model{NamesOnly: true, Symbols: &r.symbols}); err != nil {
		return nil, err
	}
	r.updateProcesses()
	return r, nil
}

func (r *Reader) updateProcesses() {
	r.notesRead = r.trace.NotesRead
	for _, m := range r.trace.Processes {
		p := r.public[m]
		if p == nil {
			p = &Process{model: m, platforms: map[*model.Platform]*Platform{}}
			r.public[m] = p
			r.processes = append(r.processes, p)
		}
		p.Parent = r.public[m.Parent]
		p.update()
	}
}

// Next returns the next event, which lasts until Next is called again, or io.EOF after the last.
// Calls come in the order in which they returned, and then those that were in flight.
// A command that was timed comes again, as [Executed], some time after it has ended.
func (r *Reader) Next() (*Event, error) {
	c, err := r.trace.Next()
	if r.notesRead != r.trace.NotesRead || len(r.public) != len(r.trace.Processes) {
		r.updateProcesses()
	}
	if err != nil {
		return nil, err
	}
	e := &r.event
	if e.Process == nil || e.Process.model != c.Process {
		e.Process = r.public[c.Process]
	}
	e.Kind, e.Function, e.TID, e.Status = Kind(c.Kind), c.Func.Name, c.TID, c.Status
	e.Start, e.Duration, e.call = c.Start, c.Duration, c
	return e, nil
}

// Processes returns the processes that recorded, in the order in which they began to.
func (r *Reader) Processes() []*Process { return r.processes }

// Runs returns the commands that cleat trace has run for this trace.
func (r *Reader) Runs() (runs []Run) {
	for _, run := range r.trace.Runs {
		runs = append(runs, Run{run.Command, run.Attach, run.Status, run.Signal, run.Reason, run.Fix})
	}
	return runs
}

// Began returns when the recording began. Events count their time from then.
func (r *Reader) Began() time.Time { return r.trace.File.Began() }

// Dropped returns the number of calls that are missing, as when the file could not grow or was kept within a size.
// It is complete once Next has returned io.EOF.
func (r *Reader) Dropped() uint64 { return r.trace.File.Dropped() }

// Waited returns how long the program's threads, in all, were held up by a full buffer.
func (r *Reader) Waited() time.Duration { return r.trace.File.Waited() }

// Warnings says whether the file is cut or damaged. The list is complete once Next has returned io.EOF.
func (r *Reader) Warnings() []string { return r.trace.File.Warnings() }

// Close closes the file.
func (r *Reader) Close() error { return errors.Join(r.symbols.Close(), r.trace.Close()) }
