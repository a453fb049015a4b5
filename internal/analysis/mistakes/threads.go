package mistakes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

const (
	lastCalls    = tracefile.FollowingCalls - 1 // so none of them is skipped as routine
	maxThreads   = 256
	shownThreads = 8
)

// threads remembers the last calls of the threads that have called most recently.
type threads struct {
	byID   map[int]*thread
	newest *thread
}

type thread struct {
	id    int
	calls [lastCalls]model.Call // a ring
	count int
}

func (t *thread) last() *model.Call { return &t.calls[(t.count-1)%lastCalls] }

func (ts *threads) add(c *model.Call) {
	if ts.newest == nil || ts.newest.id != c.TID {
		ts.newest = ts.threadOf(c.TID)
	}
	t := ts.newest
	c.CopyTo(&t.calls[t.count%lastCalls])
	t.count++
}

func (ts *threads) threadOf(id int) *thread {
	if t := ts.byID[id]; t != nil {
		return t
	}
	if ts.byID == nil {
		ts.byID = map[int]*thread{}
	}
	if len(ts.byID) == maxThreads {
		for _, t := range ts.mostRecentFirst()[maxThreads/2:] {
			delete(ts.byID, t.id)
		}
	}
	ts.byID[id] = &thread{id: id}
	return ts.byID[id]
}

// mostRecentFirst puts the threads that are still in a call before all others.
func (ts *threads) mostRecentFirst() []*thread {
	rank := func(t *thread) int {
		if t.last().Kind == model.InFlight {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Values(ts.byID), func(a, b *thread) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.last().Start, a.last().Start))
	})
}

func (ts *threads) sayLastCalls(f *draft.Finding) {
	all := ts.mostRecentFirst()
	for _, t := range all[:min(len(all), shownThreads)] {
		f.Say("The last calls of thread %d:", t.id)
		for i := max(t.count-lastCalls, 0); i < t.count; i++ {
			f.Say("  %s", report.NewCall(&t.calls[i%lastCalls]))
		}
	}
	if len(all) > shownThreads {
		f.Say("and those of %s, which cleat log shows", text.Count(len(all)-shownThreads, "more thread"))
	}
}
