package watch

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/bare"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/record"
)

// command holds a reference to the event of a command that is being timed.
type command struct {
	next     *command
	platform *dispatch.Platform
	event    uintptr
	ticket   uint64
}

func (w *Watcher) keep(t *Thread, c *Call) {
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
		c.queue.push(kept)
		w.pending.Add(1)
	}
	w.lock.Unlock()
	if kept == nil {
		t.Ask.Do(c.Platform.Entries[api.ReleaseEvent], c.event, 0, 0)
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
func (w *Watcher) Pending() bool { return w.pending.Load() != 0 }

// Collect records the times of commands that have ended. It never waits.
func (w *Watcher) Collect(t *Thread) { w.collect(t, 8) }

// collect gives up on a queue that runs out of order after so many commands that have not ended. They go to the back.
func (w *Watcher) collect(t *Thread, misses int64) {
	for q := w.newest(); q != nil && w.Pending(); q = q.next {
		if q.waiting.Load() == 0 || !q.collecting.TryLock() {
			continue
		}
		// Only the holder of that lock takes commands off the list.
		for n, left := q.waiting.Load(), misses; n > 0 && left > 0; n-- {
			c := q.first
			ended := c.record(t, w.Every)
			if !ended && !q.outOfOrder {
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

// record reports whether the command has ended. If so, it has written its times and let go of its event.
func (c *command) record(t *Thread, every uint32) bool {
	entries := &c.platform.Entries
	state, status := t.Ask.Int(entries[api.GetEventInfo], c.event, api.CL_EVENT_COMMAND_EXECUTION_STATUS)
	if status == api.CL_SUCCESS && state > api.CL_COMPLETE {
		return false
	}
	times := record.Times{Ticket: c.ticket}
	if get := entries[api.GetEventProfilingInfo]; status == api.CL_SUCCESS && state == api.CL_COMPLETE {
		times.Queued, times.Submitted = uint64(t.Ask.Word(get, c.event, api.CL_PROFILING_COMMAND_QUEUED)), uint64(t.Ask.Word(get, c.event, api.CL_PROFILING_COMMAND_SUBMIT))
		times.Start, times.End = uint64(t.Ask.Word(get, c.event, api.CL_PROFILING_COMMAND_START)), uint64(t.Ask.Word(get, c.event, api.CL_PROFILING_COMMAND_END))
	}
	t.Lane.Executed(&times, every)
	t.Ask.Do(entries[api.ReleaseEvent], c.event, 0, 0)
	return true
}

// Finish collects at the end of the recording. It waits for the last commands for as long as one ends every two seconds,
// but not while a user event may be holding them back.
func (w *Watcher) Finish(t *Thread) {
	w.collect(t, w.pending.Load())
	for q := w.newest(); q != nil; q = q.next {
		if q.waiting.Load() > 0 && q.references.Load() > 0 { // its release has flushed any other
			t.Ask.Do(q.platform.Entries[api.Flush], q.handle, 0, 0)
		}
	}
	const step, patience = 500_000, 2e9
	for waited := 0; waited < patience && w.anyFree(); waited += step {
		before := w.pending.Load()
		bare.Sleep(step)
		if w.collect(t, before); w.pending.Load() < before {
			waited = 0
		}
	}
}

func (w *Watcher) anyFree() bool {
	q := w.newest()
	for q != nil && (q.waiting.Load() == 0 || w.gates.hold(q)) {
		q = q.next
	}
	return q != nil
}
