package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
)

// tally is all that a Summary is made from, besides the notes of the traces. Tallies add up,
// and the JSON of one is what a trace made with --summary-only holds: see docs/trace-format.md.
type tally struct {
	Calls     uint64
	Span      period
	Platforms groups[platformKey, uint64]
	Functions groups[functionKey, functionTally]
	Devices   groups[deviceKey, deviceTally]
	Kernels   groups[kernelKey, commands]
	Transfers groups[transferKey, transferTally]
	Builds    groups[buildKey, buildTally]
	Regions   groups[regionKey, regionTally]
	Cuts      groups[cutKey, cutTally] // the Source counts and merges these
	InFlight  []unfinishedCall
	Findings  []finding.Finding // of the analyses
}

// merge adds the tally of a trace that began later by an offset.
func (t *tally) merge(other *tally, offset time.Duration) {
	t.Calls += other.Calls
	t.Span.include(other.Span.shifted(offset))
	t.Platforms.merge(other.Platforms, func(to, from *uint64) { *to += *from })
	t.Functions.merge(other.Functions, (*functionTally).merge)
	t.Devices.merge(other.Devices, func(to, from *deviceTally) { to.merge(from, offset) })
	t.Kernels.merge(other.Kernels, (*commands).merge)
	t.Transfers.merge(other.Transfers, (*transferTally).merge)
	t.Builds.merge(other.Builds, (*buildTally).merge)
	t.Regions.merge(other.Regions, (*regionTally).merge)
	t.InFlight = append(t.InFlight, other.InFlight...)
	for _, f := range other.Findings {
		if !slices.ContainsFunc(t.Findings, func(known finding.Finding) bool { return known.Message == f.Message }) {
			t.Findings = append(t.Findings, f)
		}
	}
}

// maxGroups bounds the memory for a program that, say, never launches one size twice.
const maxGroups = 10_000

type key[K any] interface {
	comparable
	// coarser returns the key without its most varied fields. It is used once there are maxGroups groups.
	coarser() K
}

type group[K, V any] struct {
	Key    K
	Totals *V
}

// groups keeps totals by key, in the order in which the keys first came.
type groups[K key[K], V any] struct {
	List  []group[K, V]
	index map[K]*V
}

// at returns the totals of a key, and adds them if they are new. Past maxGroups, a new key is replaced by its
// coarser form. Past twice as many, it is replaced by the zero key, which reports show as "(others)".
func (g *groups[K, V]) at(k K) *V {
	v := g.index[k]
	if v == nil && len(g.List) >= maxGroups {
		if k = k.coarser(); g.index[k] == nil && len(g.List) >= 2*maxGroups {
			k = *new(K)
		}
		v = g.index[k]
	}
	if v == nil {
		if g.index == nil {
			g.index = map[K]*V{}
		}
		v = new(V)
		g.index[k], g.List = v, append(g.List, group[K, V]{k, v})
	}
	return v
}

func (g *groups[K, V]) all(yield func(K, *V) bool) {
	for _, entry := range g.List {
		if entry.Totals != nil && !yield(entry.Key, entry.Totals) {
			return
		}
	}
}

func (g *groups[K, V]) merge(other groups[K, V], add func(to, from *V)) {
	for k, v := range other.all {
		add(g.at(k), v)
	}
}

// period is a stretch of time. The zero value is none.
type period struct{ From, To time.Duration }

func (p period) length() time.Duration { return p.To - p.From }

func (p *period) include(other period) {
	if *p == (period{}) {
		*p = other
	} else if other != (period{}) {
		p.From, p.To = min(p.From, other.From), max(p.To, other.To)
	}
}

func (p period) shifted(by time.Duration) period {
	if p == (period{}) {
		return p
	}
	return period{p.From + by, p.To + by}
}

func (p period) overlaps(other period) bool { return p.From < other.To && other.From < p.To }

// samples totals the commands that were timed.
type samples struct {
	Count, Bytes      uint64
	Time              time.Duration
	Shortest, Longest time.Duration
	Sampled           bool // --device-time=N has timed only one in N
	// The first command of a group is always timed, and is often the slowest. So estimates count its time only once.
	Firsts    uint64
	FirstTime time.Duration
	Times     sketch
}

func (s *samples) add(d time.Duration, bytes uint64, sampled bool) {
	if s.Count == 0 {
		s.Shortest, s.Firsts, s.FirstTime = d, 1, d
	}
	s.Count, s.Bytes, s.Time = s.Count+1, s.Bytes+bytes, s.Time+d
	s.Times.add(d)
	s.Shortest, s.Longest, s.Sampled = min(s.Shortest, d), max(s.Longest, d), s.Sampled || sampled
}

func (s *samples) merge(other *samples) {
	if s.Count == 0 || other.Count > 0 && other.Shortest < s.Shortest {
		s.Shortest = other.Shortest
	}
	s.Count, s.Bytes, s.Time = s.Count+other.Count, s.Bytes+other.Bytes, s.Time+other.Time
	s.Longest, s.Sampled = max(s.Longest, other.Longest), s.Sampled || other.Sampled
	s.Times.merge(other.Times)
	s.Firsts, s.FirstTime = s.Firsts+other.Firsts, s.FirstTime+other.FirstTime
}

// times returns how long n commands like these take.
func (s *samples) times(n uint64) time.Duration {
	if s.Count <= s.Firsts || n < s.Count {
		return scale(s.Time, n, s.Count)
	}
	return s.FirstTime + scale(s.Time-s.FirstTime, n-s.Firsts, s.Count-s.Firsts)
}

func scale(d time.Duration, times, over uint64) time.Duration {
	if times == over {
		return d
	}
	return time.Duration(float64(d) * float64(times) / float64(max(over, 1)))
}

// rate is in GB/s, or 0 if it is not known.
func (s *samples) rate() float64 {
	if s.Time <= 0 {
		return 0
	}
	return float64(s.Bytes) / float64(s.Time)
}

// commands totals a group of similar commands, such as the launches of one kernel with one work size.
type commands struct {
	Count  uint64
	Device samples
}

func (w *commands) merge(other *commands) {
	w.Count += other.Count
	w.Device.merge(&other.Device)
}

// time is exact, or an estimate if the commands were sampled.
func (w *commands) time() time.Duration {
	if w.Device.Sampled {
		return w.Device.times(w.Count)
	}
	return w.Device.Time
}

type platformKey struct{ Name, Version, Library string }

func (k platformKey) coarser() platformKey { return k }

type functionKey string

func (k functionKey) coarser() functionKey { return k }

type functionTally struct {
	Count          uint64
	Total, Longest time.Duration
	Times          histogram
	Statuses       map[string]uint64 // of the errors
}

func (f *functionTally) fail(status string, n uint64) {
	if f.Statuses == nil {
		f.Statuses = map[string]uint64{}
	}
	if len(f.Statuses) >= maxGroups && f.Statuses[status] == 0 {
		status = others
	}
	f.Statuses[status] += n
}

func (f *functionTally) merge(other *functionTally) {
	f.Count, f.Total, f.Longest = f.Count+other.Count, f.Total+other.Total, max(f.Longest, other.Longest)
	f.Times.merge(other.Times)
	for status, n := range other.Statuses {
		f.fail(status, n)
	}
}

// Names for the rows that stand for many things, or for something that the trace does not name.
const (
	others  = "(others)"
	unknown = "(unknown)"
)

// heaviestFirst sorts by some weights in turn, and keeps the order of equals.
func heaviestFirst[T any](list []T, weights ...func(T) int64) {
	slices.SortStableFunc(list, func(a, b T) (order int) {
		for _, weight := range weights {
			order = cmp.Or(order, cmp.Compare(weight(b), weight(a)))
		}
		return order
	})
}

// nanos is the weight of a time that may not have been measured.
func nanos(d *time.Duration) int64 {
	if d == nil {
		return 0
	}
	return int64(*d)
}
