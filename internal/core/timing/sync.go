package timing

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// gates tells which queues a user event may be holding back: those that were given a wait list
// while one was open, until none is. Waiting for one of them could be waiting for the waiter.
type gates struct {
	open  atomic.Int64
	epoch atomic.Uint64 // how often the last has been set
}

func (g *gates) pass(q *queue) {
	if epoch := g.epoch.Load(); q != nil && g.open.Load() > 0 {
		q.gate.Store(epoch + 1)
	}
}

func (g *gates) settle() {
	if g.open.Add(-1) == 0 {
		g.epoch.Add(1)
	}
}

// hold errs on the safe side in the moment between the end of an epoch and its counting.
func (g *gates) hold(q *queue) bool {
	gate := q.gate.Load()
	return gate > g.epoch.Load() || gate != 0 && gate == g.epoch.Load() && g.open.Load() > 0
}

func (c *Call) waitForEvent(t *Thread) api.Status {
	return t.Ask.Do(c.Platform.Entries[api.WaitForEvents], 1, uintptr(unsafe.Pointer(&c.event)))
}

// wait returns how a command has ended, if it has.
func (w *Tracker) wait(t *Thread, c *Call) (status api.Status, ended bool) {
	if t.Nested { // a callback within a call, whose command the driver may still be holding
		return 0, false
	}
	if !w.inCallback(t) && w.gates.open.Load() <= 0 {
		return c.waitForEvent(t), true
	}
	// This may be a callback, which the driver needs to return before it goes on.
	// Or the driver may have put the command behind another queue's, which a user event holds.
	const step, patience = 100_000, 1e9
	_ = t.Ask.Do(c.Platform.Entries[api.Flush], c.Given[0])
	for waited := 0; waited < patience && !t.impatient; waited += step {
		if state := stateOf(t, c.Platform, c.event); state <= api.CL_COMPLETE {
			return state, true
		}
		bare.Sleep(step)
	}
	w.gates.pass(c.queue)
	t.impatient = !w.gates.hold(c.queue)
	return 0, false
}
