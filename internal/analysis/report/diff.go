package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// Diff compares two runs, A and B. Its JSON is that of cleat report --diff. Each list has the largest change in time first.
type Diff struct {
	Run       *Change    `json:"run"`       // the calls, and the time from the first to the last
	Devices   []*Change  `json:"devices"`   // commands, busy time and peak memory
	Kernels   []*Change  `json:"kernels"`   // launches and device time
	Transfers []*Change  `json:"transfers"` // by direction
	Builds    []*Change  `json:"builds"`    // by the name of the program's first kernel
	Regions   []*Change  `json:"regions"`   // host time
	Functions []*Change  `json:"functions"`
	Slower    []Slowdown `json:"slower,omitzero"` // see Judge
	// The findings whose kind, severity and rule occur only in B, and only in A.
	NewFindings  []finding.Finding `json:"new_findings"`
	GoneFindings []finding.Finding `json:"gone_findings"`
	Warnings     []string          `json:"warnings"`
}

// Change is one thing in both runs. Where a run lacks it, its count is 0.
type Change struct {
	Name    string   `json:"name"`
	A       Amount   `json:"a"`
	B       Amount   `json:"b"`
	Percent *float64 `json:"time_change_percent"` // nil unless both runs have a time
}

// Amount is one side of a Change.
type Amount struct {
	Count     uint64         `json:"count"`
	Errors    uint64         `json:"errors,omitempty"`
	Bytes     uint64         `json:"bytes,omitempty"`
	Time      *time.Duration `json:"time_ns"`
	Estimated bool           `json:"estimated"`

	spread spread
}

func (a *Amount) add(other Amount) {
	a.Count, a.Errors, a.Bytes, a.Estimated = a.Count+other.Count, a.Errors+other.Errors, a.Bytes+other.Bytes, a.Estimated || other.Estimated
	if a.spread.merge(other.spread); other.Time != nil {
		a.Time = new(time.Duration(nanos(a.Time)) + *other.Time)
	}
}

func (c *Change) setPercent() {
	if before := nanos(c.A.Time); before > 0 && c.B.Time != nil {
		c.Percent = new(100 * float64(nanos(c.B.Time)-before) / float64(before))
	}
}

// compare joins two lists by name.
func compare[T any](a, b []T, measure func(T) (string, Amount)) []*Change {
	list, byName := []*Change{}, map[string]*Change{}
	for side, items := range [][]T{a, b} {
		for _, item := range items {
			name, amount := measure(item)
			c := byName[name]
			if c == nil {
				c = &Change{Name: name}
				byName[name], list = c, append(list, c)
			}
			[]*Amount{&c.A, &c.B}[side].add(amount)
		}
	}
	for _, c := range list {
		c.setPercent()
	}
	distance := func(a, b int64) int64 { return max(a-b, b-a) }
	heaviestFirst(list, func(c *Change) int64 { return distance(nanos(c.A.Time), nanos(c.B.Time)) },
		func(c *Change) int64 { return distance(int64(c.A.Count), int64(c.B.Count)) })
	return list
}

func onlyIn(s, other *Summary) []finding.Finding {
	// Sites and numbers change from build to build, so findings are compared by their kind, their severity and their rule.
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f finding.Finding) bool {
		return slices.ContainsFunc(other.Findings, func(known finding.Finding) bool {
			return known.Kind == f.Kind && known.Severity == f.Severity && known.Rule == f.Rule
		})
	})
}

// Compare says what has changed from a to b.
func Compare(a, b *Summary) *Diff {
	d := &Diff{NewFindings: onlyIn(b, a), GoneFindings: onlyIn(a, b), Warnings: append(slices.Clone(a.Warnings), b.Warnings...)}
	for i, s := range []*Summary{a, b} {
		for _, gap := range s.Gaps() {
			d.Warnings = append(d.Warnings, fmt.Sprintf("in %c, %s", 'A'+i, gap))
		}
	}
	d.Run = compare([]*Summary{a}, []*Summary{b}, func(s *Summary) (string, Amount) { return "all calls", Amount{Count: s.Calls, Time: &s.Span} })[0]
	d.Devices = compare(a.Devices, b.Devices, func(d *DeviceUse) (string, Amount) {
		return d.Name, Amount{Count: d.Commands, Bytes: d.PeakBytes, Time: d.Busy, Estimated: d.Estimated}
	})
	d.Kernels = compare(a.Kernels, b.Kernels, func(k *Kernel) (string, Amount) {
		return k.Name, Amount{Count: k.Count, Time: k.Device, Estimated: k.Estimated, spread: k.spread}
	})
	d.Transfers = compare(a.Transfers, b.Transfers, func(t *Transfer) (_ string, all Amount) {
		for _, s := range t.Sizes {
			all.add(Amount{Count: s.Count, Bytes: s.Bytes, Time: s.Time, Estimated: s.Estimated || s.Time == nil})
		}
		all.Estimated, all.spread = all.Estimated && all.Time != nil, t.spread
		return t.Direction, all
	})
	d.Builds = compare(a.Builds, b.Builds, func(b *Build) (string, Amount) {
		return programName(b.Kernel, b.Source), Amount{Count: b.Count, Time: &b.Total, spread: b.spread}
	})
	d.Regions = compare(a.Regions, b.Regions, func(r *Region) (string, Amount) {
		return strings.Join(r.Path, " > "), Amount{Count: r.Count, Time: &r.Host}
	})
	d.Functions = compare(a.Functions, b.Functions, func(f *Function) (string, Amount) {
		return f.Name, Amount{Count: f.Count, Errors: f.Errors, Time: &f.Total}
	})
	return d
}

func (d *Diff) String() string { return d.Text(false) }

// Text returns the largest changes for a terminal, or all of them.
func (d *Diff) Text(all bool) string {
	p := &page{all: all}
	p.addTables([]Table{changeTable([]*Change{d.Run}, "run", "calls", "", "span")})
	p.add(lines("", d.Slower, Slowdown.String))
	p.addFindings("Only in B:\n", d.NewFindings)
	p.addFindings("Only in A:\n", d.GoneFindings)
	p.addTables(withRows(changeTable(d.Devices, "device", "commands", "peak memory", "busy"), changeTable(d.Kernels, "kernel", "launches", "", "time"),
		changeTable(d.Transfers, "transfer", "calls", "bytes", "time"), changeTable(d.Builds, "program of", "builds", "", "time"),
		changeTable(d.Regions, "region", "count", "", "time"), changeTable(d.Functions, "function", "calls", "", "time")))
	return p.String()
}

func changeTable(changes []*Change, name, count, bytes, timed string) Table {
	pair := func(a, b string) string { return when(a != b, a+" -> ") + b }
	return table(name, changes, []string{name, count, "errors", bytes, timed + " A", timed + " B", "change"}, func(c *Change) Row {
		a, b, change := c.A, c.B, ""
		if c.Percent != nil {
			change = fmt.Sprintf("%+.1f%%", *c.Percent)
		}
		return cells(c.Name, pair(fmt.Sprint(a.Count), fmt.Sprint(b.Count)), when(a.Errors+b.Errors > 0, pair(fmt.Sprint(a.Errors), fmt.Sprint(b.Errors))),
			when(a.Bytes+b.Bytes > 0, pair(text.Bytes(a.Bytes), text.Bytes(b.Bytes))), measured(a.Time, a.Estimated), measured(b.Time, b.Estimated), change)
	})
}
