// Package report turns the calls of traces into logs and totals. Its memory does not grow with the number of calls.
package report

import (
	"container/heap"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/hang"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
)

// Source is one or more traces, merged by the wall clock.
type Source struct {
	// Findings is where analyses put what they find in these traces.
	Findings draft.List

	model        model.Model
	symbols      symbol.Files
	limits       Range
	isLimited    bool
	skipsRoutine bool
	repeats      []string
	cuts         groups[cutKey, cutTally]
	inputs       []*input
	terminal     io.Writer // for the progress bar, or nil
}

// input is one of the traces.
type input struct {
	*model.Reader
	path      string
	next      *model.Call // nil after the last
	badTotals bool
}

func newSource() *Source {
	s := new(Source)
	s.model = model.Model{Symbols: &s.symbols}
	return s
}

// Open opens traces.
func Open(paths ...string) (*Source, error) {
	s := newSource()
	var earliest time.Time
	for _, path := range paths {
		r, err := s.model.Open(path)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		if slices.ContainsFunc(s.inputs, func(in *input) bool { return in.File.IsCopyOf(r.File) }) {
			s.repeats = append(s.repeats, path)
			_ = r.Close() // it was only opened
			continue
		}
		if s.inputs == nil || r.File.Began().Before(earliest) {
			earliest = r.File.Began()
		}
		s.inputs = append(s.inputs, &input{Reader: r, path: path})
	}
	for _, in := range s.inputs {
		in.Offset = in.File.Began().Sub(earliest)
	}
	return s, nil
}

// follow opens a trace that is being written. Reading waits for more calls until the context ends.
func follow(ctx context.Context, path string) (*Source, error) {
	s := newSource()
	r, err := s.model.Follow(ctx, path)
	if err != nil {
		return nil, err
	}
	s.inputs = []*input{{Reader: r, path: path}}
	return s, nil
}

// Consume follows the trace of a collector that was planned with OnlyTotals. Calls are gone once they have been read.
// Waits that hang are told of on the way.
func Consume(ctx context.Context, c *collect.Collector, hangs *hang.Watcher) (*Source, error) {
	s, err := follow(ctx, c.Path())
	if err != nil {
		return nil, err
	}
	in := s.inputs[0]
	in.path = c.Destination()
	in.File.Consume(c.File())
	hangs.WatchReader(in.Reader)
	return s, nil
}

// Close closes the traces.
func (s *Source) Close() (err error) {
	for _, in := range s.inputs {
		err = errors.Join(err, in.Close())
	}
	return errors.Join(err, s.symbols.Close())
}

func (in *input) advance() (err error) {
	in.next, err = in.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// Repeats returns the paths that were left out, since an earlier one names the same trace.
func (s *Source) Repeats() []string { return s.repeats }

// KeepValues lets an arguments.Describer show long values. It precedes reading.
func (s *Source) KeepValues() { s.model.KeepsValues = true }

// SkipRoutine lets Summarize keep routine calls, as the model defines those, from its analyses. It still counts them.
func (s *Source) SkipRoutine() { s.skipsRoutine = true }

// OnPhase has a function told of each phase in the source's range, when it has ended.
func (s *Source) OnPhase(use func(*model.Phase)) {
	s.model.PhaseEnded = func(p *model.Phase) {
		if s.limits.overlaps(period{p.Start, p.End}) {
			use(p)
		}
	}
}

// Each hands over every call, in the order in which the calls returned. Those outside the source's range are marked.
func (s *Source) Each(use func(*model.Call) error) error { return s.each(0, use) }

// Export hands over the calls in the source's range, with a progress bar, for output that goes to a file.
func (s *Source) Export(use func(*model.Call) error) error {
	bar := s.startBar()
	defer bar.erase()
	return s.Each(func(c *model.Call) error {
		if bar.tick(); c.IsOutside {
			return nil
		}
		return use(c)
	})
}

// each merges the traces. With a slack above 0, it takes that much time's worth of calls from one trace before it
// turns to the next. That is much faster, and the order between traces is then right only to within the slack.
func (s *Source) each(slack time.Duration, use func(*model.Call) error) error {
	var open inputHeap
	for _, in := range s.inputs {
		if err := in.advance(); err != nil {
			return err
		}
		if in.next != nil {
			heap.Push(&open, in)
		}
	}
	for len(open) > 0 {
		first := open[0]
		until := first.next.End() + slack
		for {
			if s.isLimited {
				first.next.IsOutside = !s.limits.holds(first.next)
				s.Findings.IsDeaf = first.next.IsOutside
			}
			if first.next.Raw.HasCuts && !first.next.IsOutside {
				s.countCuts(first.next)
			}
			if err := use(first.next); err != nil {
				return err
			}
			if err := first.advance(); err != nil {
				return err
			}
			if slack == 0 || first.next == nil || first.next.Kind == model.InFlight || first.next.End() >= until {
				break
			}
		}
		if first.next == nil {
			heap.Pop(&open)
		} else if len(open) > 1 {
			heap.Fix(&open, 0)
		}
	}
	return nil
}

// inputHeap has first the trace whose next call ends first. Calls that are in flight end after all others.
type inputHeap []*input

func (h inputHeap) Len() int      { return len(h) }
func (h inputHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *inputHeap) Push(in any)  { *h = append(*h, in.(*input)) }

func (h *inputHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (h inputHeap) Less(i, j int) bool {
	a, b := h[i].next, h[j].next
	if (a.Kind == model.InFlight) != (b.Kind == model.InFlight) {
		return b.Kind == model.InFlight
	}
	return a.End() < b.End()
}

// mergeTotals adds the stored totals of the traces that were made with --summary-only.
func (s *Source) mergeTotals(t *tally) {
	for _, in := range s.inputs {
		if !in.File.HasTotals() {
			continue
		}
		var stored tally
		in.badTotals = json.Unmarshal(in.File.TakeTotals(), &stored) != nil
		if !in.badTotals {
			t.merge(&stored, in.Offset)
			s.cuts.merge(stored.Cuts, (*cutTally).merge)
		}
	}
	t.Cuts = s.cuts
}

// Processes returns the processes that have recorded, with or without calls.
// It leaves out those of a trace that has only totals, since the totals already hold their findings.
func (s *Source) Processes() (all []*model.Process) {
	for _, in := range s.inputs {
		if !in.File.HasTotals() {
			all = append(all, in.Processes...)
		}
	}
	return all
}

// KernelErrors returns what a simulator has found, apart from the traces whose totals already hold that.
func (s *Source) KernelErrors() (all []model.KernelError) {
	for _, in := range s.inputs {
		if !in.File.HasTotals() {
			all = append(all, in.KernelErrors...)
		}
	}
	return all
}
