package mistakes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

const (
	// growingFrom is how many objects one place must have left, over most of the run, for their number to count as growing.
	growingFrom = 64
	shownLeaks  = 8
)

// leak is the objects that one place has made, and the program has not released.
type leak struct {
	made        origin
	kind        api.Object
	count       int
	bytes       uint64
	first, last uint64
}

func (l *leak) String() string {
	what := text.Count(l.count, l.kind.String())
	if l.bytes > 0 {
		what += " of " + text.Bytes(l.bytes) + " in all"
	}
	return what
}

func (p *process) leaks() []*leak {
	byPlace := map[origin]*leak{}
	for _, o := range p.byHandle {
		if o.references == 0 || o.uncertain {
			continue
		}
		l := byPlace[o.made]
		if l == nil {
			l = &leak{made: o.made, kind: o.kind, first: o.born}
			byPlace[o.made] = l
		}
		if l.count, l.first, l.last = l.count+1, min(l.first, o.born), max(l.last, o.born); o.kind == api.Mem {
			l.bytes += o.size
		}
	}
	return slices.SortedFunc(maps.Values(byPlace), func(a, b *leak) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.first, b.first)) })
}

func (p *process) concludeLeaks() {
	var others []*leak
	for _, l := range p.leaks() {
		if l.count < growingFrom || l.last-l.first < p.calls/2 && l.count < maxObjects/2 {
			others = append(others, l)
		} else if f := p.find("leak", isWarning, l.made, ""); f != nil {
			f.headline(l.made, "has made %s that were never released, and their number keeps growing", l)
			if f.needsWhole = true; p.objects >= maxObjects {
				f.say("Objects beyond the first %d were not counted.", maxObjects)
			}
			f.fix = fmt.Sprintf("release each %s when it is no longer needed", l.kind)
			if l.kind == api.Event {
				f.fix += ", or pass NULL for the event"
			}
		}
	}
	if len(others) == 0 || p.died { // it had no chance to release them
		return
	}
	f := p.find("leak", isNote, others[0].made, "at exit")
	if f == nil {
		return
	}
	f.needsWhole, f.fix = true, "release them, so that a leak that matters stands out; at exit the system frees them anyway"
	f.say("objects were still alive when the program ended")
	for _, l := range others[:min(len(others), shownLeaks)] {
		f.say("%s, from %s", l, l.made)
	}
	if len(others) > shownLeaks {
		f.say("and those from %s", text.Count(len(others)-shownLeaks, "more place"))
	}
}
