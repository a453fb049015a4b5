// Package report turns the events of traces into logs and totals. It streams.
package report

import (
	"errors"
	"io"
	"time"

	"github.com/cleat-cl/cleat/tracer"
)

// Source is one or more traces, merged by the wall clock.
type Source struct {
	inputs []*input
}

type input struct {
	*tracer.Reader
	path   string
	offset time.Duration // from the start of the earliest trace
	event  *tracer.Event
}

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
func (s *Source) Each(use func(*tracer.Event) error) error {
	for _, in := range s.inputs {
		if err := in.advance(); err != nil {
			return err
		}
	}
	for {
		var first *input
		for _, in := range s.inputs {
			if in.event != nil && (first == nil || endsBefore(in.event, first.event)) {
				first = in
			}
		}
		if first == nil {
			return nil
		}
		if err := use(first.event); err != nil {
			return err
		}
		if err := first.advance(); err != nil {
			return err
		}
	}
}

func endsBefore(a, b *tracer.Event) bool {
	if (a.Kind == tracer.InFlight) != (b.Kind == tracer.InFlight) {
		return b.Kind == tracer.InFlight
	}
	return a.Start+a.Duration < b.Start+b.Duration
}

// Warnings says which traces are cut or damaged, once they have been read.
func (s *Source) Warnings() []string {
	warnings := []string{}
	for _, in := range s.inputs {
		for _, warning := range in.Warnings() {
			warnings = append(warnings, in.path+": "+warning)
		}
	}
	return warnings
}

// Runs returns the commands that cleat trace has run for each process's trace.
func (s *Source) Runs() map[*tracer.Process][]tracer.Run {
	runs := map[*tracer.Process][]tracer.Run{}
	for _, in := range s.inputs {
		for _, p := range in.Processes() {
			runs[p] = in.Runs()
		}
	}
	return runs
}

// Whole reports whether no call is missing from the traces, once they have been read.
func (s *Source) Whole() bool { return s.Dropped() == 0 && len(s.Warnings()) == 0 }

// Dropped returns the number of calls for which the traces had no room.
func (s *Source) Dropped() (n uint64) {
	for _, in := range s.inputs {
		n += in.Dropped()
	}
	return n
}
