package script

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Script is an open capture.
type Script struct {
	Path string
	// Store has the bytes of the steps' blobs.
	Store *tracefile.Store
	// Length is how long the recording went on.
	Length time.Duration
	// Platform and Device name those of the first command. Steps sets them.
	Platform, Device string
	// Stop says where and why the capture ends before the trace does, or is "". Steps sets it.
	Stop string
	// Timed, unless nil, is told the device times that the trace has for its launches.
	Timed func(kernel string, number uint64, took time.Duration)

	first   *model.Reader // keeps the Store's file open
	symbols symbol.Files
}

// ErrNoData is wrapped by the error for a trace that is no capture.
var ErrNoData = errors.New("holds no data to replay")

// Open opens a capture, and refuses any other file.
func Open(path string) (*Script, error) {
	s := &Script{Path: path}
	var err error
	if s.first, err = new(model.Model).Open(path); err != nil {
		return nil, err
	}
	s.Length = s.first.File.Since(s.first.File.End())
	if !slices.ContainsFunc(s.first.Processes, func(p *model.Process) bool { return p.IsCaptured }) {
		err = fmt.Errorf("%s %w: record it again with cleat trace --capture, or from Go with CLEAT_CAPTURE=1", path, ErrNoData)
		if len(s.first.Processes) == 0 {
			err = fmt.Errorf("%s has no OpenCL calls, and %w: cleat report says why", path, ErrNoData)
		}
	} else {
		s.Store, err = s.first.File.Store()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the capture.
func (s *Script) Close() error { return errors.Join(s.first.Close(), s.symbols.Close()) }

// Steps reads the capture from its start. Each time, equal steps come in the same order, and storages have the same IDs.
func (s *Script) Steps() iter.Seq2[*Step, error] {
	return func(yield func(*Step, error) bool) {
		reader, err := (&model.Model{Symbols: &s.symbols}).Open(s.Path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { _ = reader.Close() }() // it was only read
		d := &decoder{script: s, fetched: map[record.Digest]*Program{}, withPointers: map[record.Data]bool{}}
		var schedule scheduler
		for more := true; more; {
			if more, err = d.readCall(reader); err != nil {
				yield(nil, fmt.Errorf("%s: %w", s.Path, err))
				return
			}
			for step := range d.window.release(reader.File, !more) {
				schedule.add(step)
			}
			for step := range schedule.drain {
				if !yield(step, nil) {
					return
				}
			}
		}
	}
}

// readCall decodes the next call, and reports whether there may be more.
func (d *decoder) readCall(reader *model.Reader) (more bool, err error) {
	c, err := reader.Next()
	end, reason := reader.File.CaptureEnd()
	switch {
	case errors.Is(err, io.EOF) && end == 0:
		return false, checkWhole(reader.File)
	case errors.Is(err, io.EOF):
		d.script.Stop = "the capture stops before the end of the program, because " + reason
		return false, nil
	case err != nil:
		return false, err
	case end != 0 && c.Kind != model.Executed && (c.Raw.End >= end || c.Kind == model.InFlight || lacksData(c)):
		d.script.Stop = fmt.Sprintf("the capture stops at %s, because %s", c.Origin(), reason)
		return false, nil
	}
	return true, d.decode(c)
}

// lacksData is for the call in which a capture stopped. Its return has the time from before its data was written.
func lacksData(c *model.Call) bool {
	return slices.ContainsFunc(c.Raw.Captures(), func(data tracefile.Data) bool { return data.Role != record.Awaited && !data.IsWhole() })
}

// checkWhole refuses a trace that lacks calls, since any of them may have changed the results.
func checkWhole(file *tracefile.Reader) error {
	if warnings := file.Warnings(); len(warnings) > 0 {
		return fmt.Errorf("it cannot be replayed, since %s: get a whole copy, or capture again", warnings[0])
	}
	for _, loss := range file.Losses() {
		_, reason := tracefile.Explain(loss.Cause)
		return fmt.Errorf("it cannot be replayed, since it lacks %d calls, because %s", loss.Calls, reason)
	}
	return nil
}

// window holds steps until no call that began earlier can still come, and until their data has come.
type window struct {
	steps []*Step // by time
	now   uint64  // the ticks at which the newest call returned
}

// maxWindow is how many steps are held at most. A read that is still awaited then goes unchecked.
const maxWindow = 1 << 16

func (w *window) add(step *Step) {
	i := len(w.steps)
	for i > 0 && w.steps[i-1].ticks > step.ticks {
		i--
	}
	w.steps = slices.Insert(w.steps, i, step)
}

func ordersCommands(id api.ID) bool {
	return api.Funcs[id].Traits&api.Enqueues != 0 || id == api.SetUserEventStatus
}

// release yields the steps that need be held no longer, or all.
func (w *window) release(file *tracefile.Reader, all bool) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		if len(w.steps) == 0 {
			return
		}
		until := w.now
		if oldest, found := file.OldestOpen(ordersCommands); found {
			until = min(until, oldest)
		}
		for len(w.steps) > 0 {
			step := w.steps[0]
			if !all && len(w.steps) < maxWindow && (step.ticks > until || step.awaitsData) {
				return
			}
			w.steps[0], w.steps, step.awaitsData = nil, w.steps[1:], false
			if !yield(step) {
				return
			}
		}
	}
}
