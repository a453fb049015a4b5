package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Region totals the phases of a Go program that have one name, and lie within the same others. The figures include the regions within it.
type Region struct {
	Name      string         `json:"name"`
	Path      []string       `json:"path"` // the names of those that it lies in, and its own
	Count     uint64         `json:"count"`
	Host      time.Duration  `json:"host_ns"` // from beginning to end
	Calls     uint64         `json:"calls"`
	InCalls   time.Duration  `json:"calls_ns"`
	Launches  uint64         `json:"launches"`
	Device    *time.Duration `json:"device_ns"` // nil if it was not measured
	Estimated bool           `json:"estimated"`
}

// regionKey is a path, with a NUL before each name.
type regionKey string

func (regionKey) coarser() regionKey { return "" }

type regionTally struct {
	Count, Calls, Launches, Timed uint64
	Host, InCalls, Device         time.Duration
	Estimated                     bool
}

func (r *regionTally) merge(other *regionTally) {
	*r = regionTally{r.Count + other.Count, r.Calls + other.Calls, r.Launches + other.Launches, r.Timed + other.Timed,
		r.Host + other.Host, r.InCalls + other.InCalls, r.Device + other.Device, r.Estimated || other.Estimated}
}

func keyOfPhase(p *model.Phase) regionKey {
	if p == nil {
		return ""
	}
	return keyOfPhase(p.Parent) + regionKey("\x00"+strings.ReplaceAll(p.Name, "\x00", " "))
}

// AddPhase counts a phase that has ended.
func (t *counter) AddPhase(p *model.Phase) {
	t.Regions.at(keyOfPhase(p)).merge(&regionTally{Count: 1, Host: p.End - p.Start})
}

func (t *counter) countInRegions(c *model.Call) {
	share := regionTally{Calls: 1, InCalls: c.Duration}
	if x := c.Execution(); c.Kind != model.Executed {
		share.Launches = uint64(len(c.Launches()))
	} else if share = (regionTally{}); !c.Is(api.Marker) {
		share = regionTally{Timed: 1, Device: (x.Ended - x.Started) * time.Duration(x.Every), Estimated: x.Every > 1}
	}
	if c.Phase != t.lastPhase {
		t.lastPhase, t.lastRegions = c.Phase, t.lastRegions[:0]
		for p := c.Phase; p != nil; p = p.Parent {
			t.lastRegions = append(t.lastRegions, t.Regions.at(keyOfPhase(p)))
		}
		t.lastRegions = slices.Compact(t.lastRegions) // past the limit, several are one
	}
	for _, r := range t.lastRegions {
		r.merge(&share)
	}
}

// regions lists each before those within it, and otherwise the longest first.
func (t *tally) regions() []*Region {
	within := map[regionKey][]regionKey{}
	for k := range t.Regions.all {
		outer := regionKey("")
		if i := strings.LastIndexByte(string(k), 0); i > 0 && t.Regions.index[k[:i]] != nil {
			outer = k[:i]
		}
		within[outer] = append(within[outer], k)
	}
	list := []*Region{}
	var add func(keys []regionKey)
	add = func(keys []regionKey) {
		heaviestFirst(keys, func(k regionKey) int64 { return int64(t.Regions.index[k].Host) })
		for _, k := range keys {
			r, path := t.Regions.index[k], strings.Split(cmp.Or(string(k), "\x00"+others), "\x00")[1:]
			row := &Region{path[len(path)-1], path, r.Count, r.Host, r.Calls, r.InCalls, r.Launches, nil, r.Estimated}
			if list = append(list, row); r.Timed > 0 {
				row.Device = &r.Device
			}
			if k != "" {
				add(within[k])
			}
		}
	}
	add(within[""])
	return list
}
