// Package report turns the events of traces into logs and totals. It streams.
package report

import (
	"container/heap"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
	"github.com/cleat-cl/cleat/tracer"
)

// Source is one or more traces, merged by the wall clock.
type Source struct {
	inputs   []*input
	terminal io.Writer // for the progress bar, or nil
}

type input struct {
	*tracer.Reader
	path      string
	offset    time.Duration // from the start of the earliest trace
	event     *tracer.Event
	badTotals bool
	live      bool // its calls are gone once they have been read
}

func (in *input) file() *tracefile.Reader { return tracefile.RawReader(in.Reader) }

// Open opens traces.
func Open(paths ...string) (*Source, error) {
	s := new(Source)
	var earliest time.Time
	for _, path := range paths {
		r, err := tracer.Open(path)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		if s.inputs == nil || r.Began().Before(earliest) {
			earliest = r.Began()
		}
		s.inputs = append(s.inputs, &input{Reader: r, path: path})
	}
	for _, in := range s.inputs {
		in.offset = in.Began().Sub(earliest)
	}
	return s, nil
}

// Consume opens the trace of a collector that was planned with OnlyTotals. It has events until the context ends.
func Consume(ctx context.Context, c *collect.Collector) (*Source, error) {
	r, err := tracer.Follow(ctx, c.Path())
	if err != nil {
		return nil, err
	}
	tracefile.RawReader(r).Consume(c.File())
	return &Source{inputs: []*input{{Reader: r, path: c.Destination(), live: true}}}, nil
}

// Close closes the traces.
func (s *Source) Close() (err error) {
	for _, in := range s.inputs {
		err = errors.Join(err, in.Close())
	}
	return err
}

func (in *input) advance() (err error) {
	if in.event, err = in.Next(); err == nil {
		in.event.Start += in.offset
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Each hands over every event, in the order in which the calls returned.
func (s *Source) Each(use func(*tracer.Event) error) error { return s.each(0, use) }

// Export is Each with a progress bar, for output that goes to a file.
func (s *Source) Export(use func(*tracer.Event) error) error {
	bar := s.startBar()
	defer bar.erase()
	return s.Each(func(e *tracer.Event) error {
		bar.tick()
		return use(e)
	})
}

// each stays with one trace until it has moved on by the slack, which is much faster than changing for each call.
func (s *Source) each(slack time.Duration, use func(*tracer.Event) error) error {
	var open inputHeap
	for _, in := range s.inputs {
		if err := in.advance(); err != nil {
			return err
		}
		if in.event != nil {
			heap.Push(&open, in)
		}
	}
	for len(open) > 0 {
		first := open[0]
		for until, more := end(first.event)+slack, true; more; more = slack > 0 && first.event != nil && first.event.Kind != tracer.InFlight && end(first.event) < until {
			if err := use(first.event); err != nil {
				return err
			}
			if err := first.advance(); err != nil {
				return err
			}
		}
		if first.event == nil {
			heap.Pop(&open)
		} else if len(open) > 1 {
			heap.Fix(&open, 0)
		}
	}
	return nil
}

type inputHeap []*input

func (h inputHeap) Len() int           { return len(h) }
func (h inputHeap) Less(i, j int) bool { return endsBefore(h[i].event, h[j].event) }
func (h inputHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *inputHeap) Push(in any)       { *h = append(*h, in.(*input)) }

func (h *inputHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func endsBefore(a, b *tracer.Event) bool {
	if (a.Kind == tracer.InFlight) != (b.Kind == tracer.InFlight) {
		return b.Kind == tracer.InFlight
	}
	return end(a) < end(b)
}

func end(e *tracer.Event) time.Duration { return e.Start + e.Duration }

// mergeTotals adds those of the traces that were made with --summary-only.
func (s *Source) mergeTotals(t *tally) {
	for _, in := range s.inputs {
		if !in.file().HasTotals() {
			continue
		}
		var stored tally
		if in.badTotals = json.Unmarshal(in.file().TakeTotals(), &stored) != nil; !in.badTotals {
			t.merge(&stored, in.offset)
		}
	}
}

// Warnings says which traces are cut or damaged, once they have been read.
func (s *Source) Warnings() []string {
	warnings := []string{}
	for _, in := range s.inputs {
		for _, warning := range in.Warnings() {
			warnings = append(warnings, in.path+": "+warning)
		}
		if in.badTotals {
			warnings = append(warnings, in.path+": the totals in the trace are damaged, and were left out")
		}
	}
	return warnings
}

// Runs returns the commands that cleat trace has run for each process's trace, unless it has only totals.
func (s *Source) Runs() map[*tracer.Process][]tracer.Run {
	runs := map[*tracer.Process][]tracer.Run{}
	for _, in := range s.inputs {
		for _, p := range in.Processes() {
			if !in.file().HasTotals() {
				runs[p] = in.Runs()
			}
		}
	}
	return runs
}

// Whole reports whether no call is missing from the traces, once they have been read.
func (s *Source) Whole() bool { return s.Dropped() == 0 && len(s.Warnings()) == 0 }

// Dropped returns the number of calls for which the traces had no room, once they have been read.
func (s *Source) Dropped() (n uint64) {
	for _, in := range s.inputs {
		n += in.Dropped()
	}
	return n
}

// Gaps says which calls a source had no events for, once it has been read.
func (s *Source) Gaps() (notices []string) {
	counts := Summary{Dropped: s.Dropped()}
	for _, in := range s.inputs {
		if counts.Trimmed += in.file().Trimmed(); in.file().HasTotals() {
			notices = append(notices, in.path+" has totals but no calls, because of --summary-only")
		}
	}
	for line := range strings.Lines(counts.missing()) {
		notices = append(notices, strings.TrimSpace(line))
	}
	return notices
}
