package report

import (
	"fmt"
	"time"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// On a shared machine the same command takes half as long again for seconds at a time. So a run is judged slower only if even its
// fastest commands take longer than most of the other's. The fewer commands there are, the larger the difference must be.

// spread sums, over groups of like commands, how long each group would take at three of its percentiles.
type spread struct {
	fast, typical, slow time.Duration
	samples             uint64
}

const fastPercentile, typicalPercentile, slowPercentile = 1, 50, 85

func (s *spread) add(times *samples, count uint64) {
	at := func(percent float64) time.Duration {
		if times.Times.isEmpty() { // as in the totals that the first release kept
			return scale(times.Time, count, times.Count)
		}
		return scale(min(max(times.Times.percentile(percent), times.Shortest), times.Longest), count, 1)
	}
	if times.Count > 0 {
		butSlowest := 100 * (float64(times.Count) - 1.5) / float64(times.Count) // which among few is the first, with cold caches
		s.merge(spread{at(fastPercentile), at(typicalPercentile), at(min(slowPercentile, max(butSlowest, typicalPercentile))), times.Count})
	}
}

func (s *spread) merge(other spread) {
	*s = spread{s.fast + other.fast, s.typical + other.typical, s.slow + other.slow, s.samples + other.samples}
}

// Slowdown is a total time that has grown by more than a limit.
type Slowdown struct {
	Kind string `json:"kind"` // kernel, transfer or builds
	*Change
	// Certain is false if the growth lies within the spread of the times.
	Certain bool `json:"certain"`
}

func (s Slowdown) String() string {
	what := map[string]string{"kernel": fmt.Sprintf("the kernel %q", s.Name), "transfer": "the direction " + s.Name, "builds": "building"}[s.Kind]
	line := fmt.Sprintf("%s took %s in A and %s in B (%+.1f%%)", text.Safe(what), measured(s.A.Time, s.A.Estimated), measured(s.B.Time, s.B.Estimated), *s.Percent)
	if !s.Certain {
		return "within the noise: " + line
	}
	return "slower: " + line
}

// Judge fills in Slower, and reports whether any of it is certain. It fails if kernels were launched and not timed.
func (d *Diff) Judge(percent float64) (isSlower bool, err error) {
	builds := &Change{Name: "builds"}
	for _, c := range d.Builds {
		builds.A.add(c.A)
		builds.B.add(c.B)
	}
	builds.setPercent()
	d.Slower = []Slowdown{}
	for _, list := range []struct {
		kind    string
		changes []*Change
		// noise is how much a single one may be delayed, as by the system's scheduler or a cold cache.
		noise time.Duration
	}{{"kernel", d.Kernels, 10 * time.Millisecond}, {"transfer", d.Transfers, 10 * time.Millisecond}, {"builds", []*Change{builds}, 50 * time.Millisecond}} {
		for _, c := range list.changes {
			if c.Percent == nil || *c.Percent <= percent {
				continue
			}
			a, b := c.A.spread, c.B.spread
			few := float64(max(min(a.samples, b.samples), 1))
			limit := max(float64(a.typical)*(1+percent/100), float64(a.slow))*(1+1/few) + float64(list.noise)/few
			d.Slower = append(d.Slower, Slowdown{list.kind, c, float64(b.fast) > limit})
			isSlower = isSlower || float64(b.fast) > limit
		}
	}
	for side := range 2 {
		var all Amount
		for _, c := range d.Kernels {
			all.add([]Amount{c.A, c.B}[side])
		}
		if all.Count > 0 && all.Time == nil {
			return isSlower, fmt.Errorf("the kernels in %c were not timed, so they cannot be judged: record both runs with cleat trace --device-time", 'A'+side)
		}
	}
	return isSlower, nil
}
