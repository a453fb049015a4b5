package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// A device reports a fault late, and a wait does not say what holds it up. So each queue remembers its last launches.
const (
	keptLaunches  = 8 // groups of launches, for each queue
	maxBusyQueues = 64
	shownQueues   = 8
)

// launchGroup is launches of one kernel that have the same size and call site, with no other launch between them.
type launchGroup struct {
	kernel  *Object
	at      Origin
	address uint64 // of the call site
	size    WorkSize
	// They are those after the queue's first `before` launches, up to the one numbered `last`.
	before, last  uint64
	finishedAlone uint64
}

func (q *Queue) unfinishedIn(l *launchGroup) uint64 {
	return l.last - min(max(l.before, q.finished.launches), l.last) - l.finishedAlone
}

// UnfinishedLaunches returns how many launches no wait has seen finish.
func (q *Queue) UnfinishedLaunches() uint64 {
	return q.enqueued.launches - q.finished.launches - q.finishedAlone.launches
}

func (p *Process) addLaunch(c *Call, q *Queue) {
	size := c.GlobalSize()
	l := &q.launches[q.newest]
	if l.kernel != c.Kernel || l.size != size || l.address != c.Raw.Site {
		q.newest = q.leastNeededLaunches()
		l = &q.launches[q.newest]
		*l = launchGroup{kernel: c.Kernel, at: c.Origin(), address: c.Raw.Site, size: size, before: q.enqueued.launches}
	}
	q.enqueued.launches++
	l.last = q.enqueued.launches
	if !q.busy {
		p.addBusyQueue(q)
	}
}

// leastNeededLaunches returns the index of a group that has finished, or else of the oldest.
func (q *Queue) leastNeededLaunches() int {
	if !q.OutOfOrder {
		return (q.newest + 1) % keptLaunches
	}
	oldest := 0
	for i := range q.launches {
		if q.unfinishedIn(&q.launches[i]) == 0 {
			return i
		}
		if q.launches[i].last < q.launches[oldest].last {
			oldest = i
		}
	}
	return oldest
}

func (q *Queue) finishLaunch(number uint64) {
	q.finishedAlone.launches++
	for i := range q.launches {
		if l := &q.launches[i]; l.before < number && number <= l.last {
			l.finishedAlone++
		}
	}
}

func (p *Process) addBusyQueue(q *Queue) {
	kept := p.busyQueues[:0]
	for i, other := range p.busyQueues {
		other.busy = other.UnfinishedLaunches() > 0 && len(p.busyQueues)-i < maxBusyQueues
		if other.busy {
			kept = append(kept, other)
		}
	}
	q.busy = true
	p.busyQueues = append(kept, q)
}

// BusyQueues returns the last few queues that have unfinished launches.
func (p *Process) BusyQueues() []*Queue {
	busy := slices.DeleteFunc(slices.Clone(p.busyQueues), func(q *Queue) bool { return q.UnfinishedLaunches() == 0 })
	return busy[max(len(busy)-shownQueues, 0):]
}

// DescribeLaunches returns a line for each group of launches that no wait has seen finish, oldest first.
func (q *Queue) DescribeLaunches() (lines []string) {
	forgotten := q.UnfinishedLaunches()
	for _, l := range slices.SortedFunc(slices.Values(q.launches[:]), func(a, b launchGroup) int { return cmp.Compare(a.last, b.last) }) {
		times := q.unfinishedIn(&l)
		if times == 0 {
			continue
		}
		forgotten -= times
		line := fmt.Sprintf("%q on %v, by %s", l.kernel.Name, l.size.Sides(), l.at)
		if times > 1 {
			line += fmt.Sprintf(" (%d times)", times)
		}
		lines = append(lines, line)
	}
	if forgotten > 0 {
		lines = slices.Insert(lines, 0, text.Count(forgotten, "earlier launch"))
	}
	return lines
}
