package timing

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// command holds a reference to the event of a command that is being timed.
type command struct {
	next     *command
	platform *dispatch.Platform
	event    uintptr
	ticket   uint64
}

// keep adds a command to its queue's list, until its times can be read. Without memory, it stays untimed.
func (tr *Tracker) keep(t *Thread, c *Call) {
	tr.lock.Lock()
	if tr.spare == nil {
		if slab := bare.New[[2048]command](); slab != nil {
			for i := range slab {
				slab[i].next, tr.spare = tr.spare, &slab[i]
			}
		}
	}
	kept := tr.spare
	if kept != nil {
		tr.spare, *kept = kept.next, command{nil, c.Platform, c.event, c.ticket}
		q := c.queue
		q.shuffled = q.first != nil && (q.shuffled || q.thread != t.Lane.Thread)
		q.thread = t.Lane.Thread
		q.push(kept)
		tr.pending.Add(1)
	}
	tr.lock.Unlock()
	if kept == nil {
		_ = t.Ask.Do(c.Platform.Entries[api.ReleaseEvent], c.event)
	}
}

func (q *queue) push(c *command) {
	if c.next = nil; q.first == nil {
		q.first = c
	} else {
		q.last.next = c
	}
	q.last = c
	q.waiting.Add(1)
}

// Pending reports whether some commands' times are yet to be recorded.
func (tr *Tracker) Pending() bool { return tr.pending.Load() != 0 }

// keepUp reads times during a stream of enqueues that has no wait, before the newest command is kept.
// On NVIDIA a query then costs six times as much as after a wait. So it reads a few if the stream
// is too slow to feel that, and otherwise none until very many are pending.
func (tr *Tracker) keepUp(t *Thread, c *Call) {
	const stride, slowNanos, maxPending = 32, 1_000_000, 1 << 14
	if c.ticket%stride != 0 || tr.inCallback(t) {
		return
	}
	now := t.Lane.File.Monotonic(0)
	switch slow := now-tr.lastCheck.Swap(now) > stride*slowNanos; {
	case tr.pending.Load() > maxPending && c.speedUpQueries(t):
		tr.Collect(t)
	case tr.pending.Load() > maxPending || slow:
		tr.collect(t, 2*stride, fewMisses)
	}
}

// speedUpQueries reports whether it has waited for the newest command. On NVIDIA, event queries are six times faster
// after a wait. So it waits for an event that is already complete, which takes no time.
func (c *Call) speedUpQueries(t *Thread) bool {
	for looks := 0; looks < 32 && string(c.Platform.Name.Bytes()) == "NVIDIA CUDA"; looks++ {
		if stateOf(t, c.Platform, c.event) == api.CL_COMPLETE {
			return c.waitForEvent(t) == api.CL_SUCCESS
		}
	}
	return false
}

// Tickets returns how many commands have been picked for timing.
func (tr *Tracker) Tickets() uint64 { return tr.tickets.Load() }

// Collect records the times of commands that have ended. It never waits.
func (tr *Tracker) Collect(t *Thread) {
	tr.collect(t, tr.pending.Load(), fewMisses)
	t.Ask.Make(tr.Peer)
}

const fewMisses = 8

// collect looks at the oldest commands of each queue, up to most. A command that has not ended is a miss. On an in-order queue
// the first miss ends the search. On an out-of-order queue it goes to the back of the list, and the search ends after so many misses.
func (tr *Tracker) collect(t *Thread, most, misses int64) {
	for q := tr.newest(); q != nil && tr.Pending(); q = q.next {
		if q.waiting.Load() == 0 || !q.collecting.TryLock() {
			continue
		}
		// Only the holder of q.collecting takes commands off the list.
		tr.lock.Lock()
		n, last, ordered := q.waiting.Load(), q.last, !q.outOfOrder && !q.shuffled
		tr.lock.Unlock()
		allEnded := n > 1 && ordered && last.state(t) == api.CL_COMPLETE
		for n, left := min(n, most), misses; n > 0 && left > 0; n-- {
			c := q.first
			ended := allEnded || c.state(t) <= api.CL_COMPLETE
			if ended {
				c.record(t, tr)
			} else if !q.outOfOrder {
				break
			}
			tr.lock.Lock()
			q.first = c.next
			if q.waiting.Add(-1); ended {
				c.next, tr.spare = tr.spare, c
				tr.pending.Add(-1)
			} else {
				q.push(c)
				left--
			}
			tr.lock.Unlock()
		}
		q.collecting.Unlock()
	}
}

func (c *command) state(t *Thread) api.Status { return stateOf(t, c.platform, c.event) }

// stateOf returns an event's execution status, which is negative if it or the question has failed.
func stateOf(t *Thread, p *dispatch.Platform, event uintptr) api.Status {
	state, status := t.Ask.Int(p.Entries[api.GetEventInfo], event, api.CL_EVENT_COMMAND_EXECUTION_STATUS)
	if status != api.CL_SUCCESS {
		return status
	}
	return api.Status(state)
}

// record writes the times of a command that has ended, and lets go of its event. One that has failed has none.
func (c *command) record(t *Thread, tr *Tracker) {
	get := c.platform.Entries[api.GetEventProfilingInfo]
	times := record.Times{Ticket: c.ticket, End: t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_END)}
	if times.End != 0 {
		times.Queued, times.Submitted = t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_QUEUED), t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_SUBMIT)
		times.Start = t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_START)
	}
	if tr.Spans != nil && tr.Spans.MayHave(c.event) {
		tr.Spans.Widen(c.event, api.CL_PROFILING_COMMAND_QUEUED, times.End, &times.Queued)
		tr.Spans.Widen(c.event, api.CL_PROFILING_COMMAND_SUBMIT, times.End, &times.Submitted)
		tr.Spans.Widen(c.event, api.CL_PROFILING_COMMAND_START, times.End, &times.Start)
	}
	t.Lane.Executed(&times, tr.Every)
	_ = t.Ask.Do(c.platform.Entries[api.ReleaseEvent], c.event)
}

// Finish collects at the end of the recording. It waits for the last commands for as long as one ends every two seconds,
// up to ten in all, but not while a user event may be holding them back.
func (tr *Tracker) Finish(t *Thread) {
	t.Ask.Make(tr.Peer)
	tr.collect(t, tr.pending.Load(), tr.pending.Load())
	for q := tr.newest(); q != nil; q = q.next {
		if q.waiting.Load() > 0 && q.references.Load() > 0 { // a released queue was flushed by its release
			_ = t.Ask.Do(q.platform.Entries[api.Flush], q.handle)
		}
	}
	const step, patience, limit = 500_000, 2e9, 10e9
	start := t.Lane.File.Monotonic(0)
	for last, now := start, start; now-last < patience && now-start < limit && tr.anyFree(); now = t.Lane.File.Monotonic(0) {
		before := tr.pending.Load()
		bare.Sleep(step)
		if tr.collect(t, before, before); tr.pending.Load() < before {
			last = now
		}
	}
}

// anyFree reports whether some queue has pending commands that no user event may be holding back.
func (tr *Tracker) anyFree() bool {
	q := tr.newest()
	for q != nil && (q.waiting.Load() == 0 || tr.gates.hold(q)) {
		q = q.next
	}
	return q != nil
}
