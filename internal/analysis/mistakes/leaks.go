package mistakes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

const (
	// A leak counts as growing if one call site has left at least growingFrom objects, made over half of the run or more.
	growingFrom = 64
	shownLeaks  = 8
)

// leak is the objects that one place has made, and the program has not released.
type leak struct {
	made        model.Origin
	kind        api.Object
	count       int
	bytes       uint64
	first, last uint64 // the numbers of the calls that made the oldest and the newest
}

func (l *leak) noun() string {
	if l.kind == api.NoObject {
		return "allocation"
	}
	return l.kind.String()
}

func (l *leak) String() string {
	what := text.Count(l.count, l.noun())
	if l.bytes > 0 {
		what += " of " + text.Bytes(l.bytes) + " in all"
	}
	return what
}

type leakPlace struct {
	function *api.Func
	site     model.Site
}

// leaks groups objects by where they were made.
type leaks map[leakPlace]*leak

func (all *leaks) add(o *model.Object) {
	if *all == nil {
		*all = leaks{}
	}
	key := leakPlace{o.Made.Func, *cmp.Or(o.Made.Site(), new(model.Site))}
	l := (*all)[key]
	if l == nil {
		l = &leak{kind: o.Kind, first: o.MadeAtCall}
		(*all)[key] = l
	}
	if o.MadeAtCall <= l.first {
		l.made = o.Made
	}
	l.count++
	l.bytes += o.Size
	l.first, l.last = min(l.first, o.MadeAtCall), max(l.last, o.MadeAtCall)
}

func (all leaks) largestFirst() []*leak {
	return slices.SortedFunc(maps.Values(all), func(a, b *leak) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.first, b.first))
	})
}

func (l *leak) spans(calls uint64) bool {
	return l.last-l.first >= calls/2 || l.count >= model.MaxObjects/2
}

func (p *process) concludeLeaks() {
	var alive leaks
	for _, o := range slices.AppendSeq(slices.Collect(p.Objects()), p.Allocations()) {
		if o.References != 0 && !o.Uncounted {
			alive.add(o)
		}
	}
	var others []*leak
	for _, l := range alive.largestFirst() {
		if l.count >= growingFrom && l.spans(p.Calls) {
			p.growingLeak(l)
		} else {
			others = append(others, l)
		}
	}
	if len(others) > 0 && !p.died { // a program that died had no chance to release them
		p.aliveAtExit(others)
	}
	for _, l := range p.leftOver.largestFirst() {
		if l.count >= growingFrom {
			p.leftToContext(l)
		}
	}
}

// leftToContext is only a note for objects that were made in one go, since the program may well have needed them to the end.
func (p *process) leftToContext(l *leak) {
	severity := finding.Note
	if l.spans(p.lastWork) { // the waits and releases of closing may outnumber the calls before it
		severity = finding.Warning
	}
	f, isNew := p.findings.At(l.made, "leak", severity, "left over")
	if f.Calls += l.count; isNew {
		f.Headline(l.made, "has made %s that only Context.Close released", l)
		f.Fix = fmt.Sprintf("close each %s when it is no longer needed, or make it in a Context.Scope", l.noun())
	}
}

func (p *process) growingLeak(l *leak) {
	f, isNew := p.findings.At(l.made, "leak", finding.Warning, "")
	f.Calls += l.count
	if !isNew {
		return
	}
	f.NeedsWholeTrace = true
	f.Headline(l.made, "has made %s that were never released, and their number keeps growing", l)
	if p.AtLimit(l.kind) {
		f.Say("Objects beyond the first %d were not counted.", model.MaxObjects)
	}
	f.Fix = fmt.Sprintf("release each %s when it is no longer needed", l.noun())
	if l.kind == api.Event {
		f.Fix += ", or pass NULL for the event"
	}
}

func (p *process) aliveAtExit(leaks []*leak) {
	f, isNew := p.findings.At(leaks[0].made, "leak", finding.Note, "at exit")
	for _, l := range leaks {
		f.Calls += l.count
	}
	if !isNew {
		return
	}
	f.NeedsWholeTrace = true
	if len(leaks) > 1 {
		f.Stack = nil // it is that of the first only
	}
	f.Say("objects were still alive when the program ended")
	for _, l := range leaks[:min(len(leaks), shownLeaks)] {
		f.Say("%s, from %s", l, l.made)
	}
	if len(leaks) > shownLeaks {
		f.Say("and those from %s", text.Count(len(leaks)-shownLeaks, "more place"))
	}
	f.Fix = "release them, so that a leak that matters stands out; at exit the system frees them anyway"
}
