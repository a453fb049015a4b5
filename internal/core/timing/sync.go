package timing

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// gates tells which queues a user event may be holding back. Waiting for such a queue could deadlock, since the waiting thread
// may be the one that will set the event. A queue counts as held from when it is given a wait list while any user event
// is open, which means not yet set, until no user event is open.
type gates struct {
	open  atomic.Int64  // how many user events are open
	epoch atomic.Uint64 // how often that number has returned to 0
}

// mark notes that a queue has been given a wait list.
func (g *gates) mark(q *queue) {
	if epoch := g.epoch.Load(); q != nil && g.open.Load() > 0 {
		q.gate.Store(epoch + 1)
	}
}

// settle notes that a user event has been set.
func (g *gates) settle() {
	if g.open.Add(-1) == 0 {
		g.epoch.Add(1)
	}
}

// hold reports whether a queue may be held back. It errs towards true while settle is between its two steps.
func (g *gates) hold(q *queue) bool {
	gate := q.gate.Load()
	return gate > g.epoch.Load() || gate != 0 && gate == g.epoch.Load() && g.open.Load() > 0
}

func (c *Call) waitForEvent(t *Thread) api.Status {
	return t.Ask.Do(c.Platform.Entries[api.WaitForEvents], 1, uintptr(unsafe.Pointer(&c.event)))
}

// wait waits for a call's command where that is safe, and returns how the command has ended, if it has.
func (tr *Tracker) wait(t *Thread, c *Call) (status api.Status, ended bool) {
	if t.Nested { // a callback within a call, whose command the driver may still be holding
		return 0, false
	}
	if !tr.inCallback(t) && tr.gates.open.Load() <= 0 {
		return c.waitForEvent(t), true
	}
	// A real wait could deadlock, so poll for a second at most. This may be a callback that has to return before the driver
	// goes on. Or the driver may have put the command behind one of another queue, which a user event holds back.
	const step, patience = 100_000, 1e9
	_ = t.Ask.Do(c.Platform.Entries[api.Flush], c.queue.handle)
	for waited := 0; waited < patience && !t.gaveUpPolling; waited += step {
		if state := stateOf(t, c.Platform, c.event); state <= api.CL_COMPLETE {
			return state, true
		}
		bare.Sleep(step)
	}
	tr.gates.mark(c.queue)
	t.gaveUpPolling = !tr.gates.hold(c.queue)
	return 0, false
}
