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

func (w *Tracker) keep(t *Thread, c *Call) {
	w.lock.Lock()
	if w.spare == nil {
		if slab := bare.New[[2048]command](); slab != nil {
			for i := range slab {
				slab[i].next, w.spare = w.spare, &slab[i]
			}
		}
	}
	kept := w.spare
	if kept != nil {
		w.spare, *kept = kept.next, command{nil, c.Platform, c.event, c.ticket}
		q := c.queue
		q.shuffled, q.thread = q.first != nil && (q.shuffled || q.thread != t.Lane.Thread), t.Lane.Thread
		q.push(kept)
		w.pending.Add(1)
	}
	w.lock.Unlock()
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
func (w *Tracker) Pending() bool { return w.pending.Load() != 0 }

// keepUp collects during a stream of enqueues, before the newest command is kept. On NVIDIA that costs six times as much
// as after a wait, so it does a little if the stream is slow enough not to feel it, and otherwise nothing until it is long.
func (w *Tracker) keepUp(t *Thread, c *Call) {
	const stride, slowNanos, maxPending = 32, 1_000_000, 1 << 14
	if c.ticket%stride != 0 || w.inCallback(t) {
		return
	}
	now := t.Lane.File.Monotonic(0)
	switch slow := now-w.looked.Swap(now) > stride*slowNanos; {
	case w.pending.Load() > maxPending && c.retire(t):
		w.Collect(t)
	case w.pending.Load() > maxPending || slow:
		w.collect(t, 2*stride, fewMisses)
	}
}

// retire makes questions cheap on NVIDIA, if the device is keeping up. A wait for the newest
// command does that, and holds nothing up once the command has been seen to be complete.
func (c *Call) retire(t *Thread) bool {
	for looks := 0; looks < 32 && string(c.Platform.Name.Bytes()) == "NVIDIA CUDA"; looks++ {
		if stateOf(t, c.Platform, c.event) == api.CL_COMPLETE {
			return c.waitForEvent(t) == api.CL_SUCCESS
		}
	}
	return false
}

// Tickets returns how many commands have been picked for timing.
func (w *Tracker) Tickets() uint64 { return w.tickets.Load() }

// Collect records the times of commands that have ended. It never waits.
func (w *Tracker) Collect(t *Thread) { w.collect(t, w.pending.Load(), fewMisses) }

const fewMisses = 8

// collect looks at up to so many commands of each queue. It gives up on one that runs out of order after some misses: commands that have not ended. They go to the back.
func (w *Tracker) collect(t *Thread, most, misses int64) {
	for q := w.newest(); q != nil && w.Pending(); q = q.next {
		if q.waiting.Load() == 0 || !q.collecting.TryLock() {
			continue
		}
		// Only the holder of that lock takes commands off the list.
		w.lock.Lock()
		n, last, ordered := q.waiting.Load(), q.last, !q.outOfOrder && !q.shuffled
		w.lock.Unlock()
		allEnded := n > 1 && ordered && last.state(t) == api.CL_COMPLETE
		for n, left := min(n, most), misses; n > 0 && left > 0; n-- {
			c := q.first
			ended := allEnded || c.state(t) <= api.CL_COMPLETE
			if ended {
				c.record(t, w.Every)
			} else if !q.outOfOrder {
				break
			}
			w.lock.Lock()
			q.first = c.next
			if q.waiting.Add(-1); ended {
				c.next, w.spare = w.spare, c
				w.pending.Add(-1)
			} else {
				q.push(c)
				left--
			}
			w.lock.Unlock()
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
func (c *command) record(t *Thread, every uint32) {
	get := c.platform.Entries[api.GetEventProfilingInfo]
	times := record.Times{Ticket: c.ticket, End: t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_END)}
	if times.End != 0 {
		times.Queued, times.Submitted = t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_QUEUED), t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_SUBMIT)
		times.Start = t.Ask.Long(get, c.event, api.CL_PROFILING_COMMAND_START)
	}
	t.Lane.Executed(&times, every)
	_ = t.Ask.Do(c.platform.Entries[api.ReleaseEvent], c.event)
}

// Finish collects at the end of the recording. It waits for the last commands for as long as one ends every two seconds,
// up to ten in all, but not while a user event may be holding them back.
func (w *Tracker) Finish(t *Thread) {
	w.collect(t, w.pending.Load(), w.pending.Load())
	for q := w.newest(); q != nil; q = q.next {
		if q.waiting.Load() > 0 && q.references.Load() > 0 { // its release has flushed any other
			_ = t.Ask.Do(q.platform.Entries[api.Flush], q.handle)
		}
	}
	const step, patience, limit = 500_000, 2e9, 10e9
	start := t.Lane.File.Monotonic(0)
	for last, now := start, start; now-last < patience && now-start < limit && w.anyFree(); now = t.Lane.File.Monotonic(0) {
		before := w.pending.Load()
		bare.Sleep(step)
		if w.collect(t, before, before); w.pending.Load() < before {
			last = now
		}
	}
}

func (w *Tracker) anyFree() bool {
	q := w.newest()
	for q != nil && (q.waiting.Load() == 0 || w.gates.hold(q)) {
		q = q.next
	}
	return q != nil
}
