package cl

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cleat-cl/cleat/loader"
)

// failureGuard lets a user event fail on PoCL, which otherwise aborts or hangs in any of these cases:
//
//   - A command is being enqueued while the failure spreads.
//   - A command ends while the failure spreads to one that waits for it.
//   - A command fails, and nobody holds its event.
//   - The event of a failed command is released before all that the command waited for is over.
//   - A command is told to wait for an event that has already failed.
//
// So once a context has had a user event, its commands are "guarded": each has an event, and is enqueued under a lock.
// A guarded call must not block in the driver, because the failure that would end its wait needs that lock.
// A launch that needs no event is guarded only while a user event is open, so that it stays cheap.
type failureGuard struct {
	needed bool // false on other platforms, where the guard does nothing

	openUserEvents atomic.Int32
	active         atomic.Bool  // the context has had a user event
	unguarded      atomic.Int32 // calls in progress that began before that
	activating     sync.Mutex
	failing        sync.RWMutex // enqueues hold it for reading
}

// driverGrace is how long another thread is given to take a few steps within the driver, where nothing shows its progress.
const driverGrace = 100 * time.Millisecond

// enter precedes an enqueue, and reports whether it is guarded. leave must follow.
func (g *failureGuard) enter() (guarded bool) {
	if !g.needed {
		return false
	}
	if g.unguarded.Add(1); !g.active.Load() {
		return false
	}
	g.unguarded.Add(-1)
	g.failing.RLock()
	return true
}

func (g *failureGuard) leave(guarded bool) {
	if guarded {
		g.failing.RUnlock()
	} else if g.needed {
		g.unguarded.Add(-1)
	}
}

// guardUserEvent precedes the first use of a new user event. When it returns, no unguarded command can come to wait for that event.
func (c *Context) guardUserEvent() {
	g := &c.guard
	if !g.needed {
		return
	}
	g.activating.Lock()
	defer g.activating.Unlock()
	if g.openUserEvents.Add(1) > 1 {
		return
	}
	if !g.active.Swap(true) {
		// A call that takes longer has enqueued its command, and is waiting for it.
		for start := time.Now(); g.unguarded.Load() > 0 && time.Since(start) < driverGrace; {
			time.Sleep(time.Millisecond)
		}
	}
	for _, q := range c.openQueues() {
		q.launching.Lock()   // waits for a launch in progress, which never blocks on PoCL
		q.launching.Unlock() //nolint:staticcheck // passing through the lock is the purpose
		// The marker's event shows when the commands without events are over. A queue that refuses it is closed or lost.
		_, _ = q.Marker()
	}
}

// setUserEventStatus ends a user event in the driver.
func (c *Context) setUserEventStatus(e *Event, status int32) error {
	g := &c.guard
	if g.needed {
		defer g.openUserEvents.Add(-1)
	}
	if !g.needed || status == loader.CL_COMPLETE {
		return loader.SetUserEventStatus(e.raw, status)
	}

	g.failing.Lock()
	held := c.acquirePendingEvents()
	awaitStandstill(held)
	err := loader.SetUserEventStatus(e.raw, status)
	g.failing.Unlock()

	var failed []*Event
	unfinished := map[*Queue]*Event{} // the last command of each queue that goes on
	for _, command := range held {
		over := command.poll()
		if over && command.outcome() != nil {
			failed = append(failed, command)
			continue
		}
		if !over {
			unfinished[command.queue] = command
		}
		command.life.release()
	}
	c.releaseFailed(failed, unfinished, c.listedGates(e))
	return err
}

// acquirePendingEvents keeps the events of all commands that may be under way from being released.
func (c *Context) acquirePendingEvents() (held []*Event) {
	for _, q := range c.openQueues() {
		for _, e := range q.pending.snapshot() {
			if e.life.acquire() == nil {
				held = append(held, e)
			}
		}
	}
	return held
}

// awaitStandstill waits until none of some commands has run for a moment, which lets the driver tell the successors of the last.
// It gives up on a long command, since that is most unlikely to end within the microseconds in which a failure spreads.
func awaitStandstill(commands []*Event) {
	const moment = 500 * time.Microsecond
	isRunning := func(e *Event) bool {
		status, err := e.status()
		return err == nil && (status == loader.CL_SUBMITTED || status == loader.CL_RUNNING)
	}
	for start, wasStill := time.Now(), false; len(commands) > 0 && time.Since(start) < driverGrace; time.Sleep(moment) {
		isStill := !slices.ContainsFunc(commands, isRunning)
		if isStill && wasStill {
			return
		}
		wasStill = isStill
	}
}

// listedGates returns the open gates that are in some command's wait list, except for one.
func (c *Context) listedGates(except *Event) (gates []*Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range c.gates {
		if e != except && e.listed.Load() {
			gates = append(gates, e)
		}
	}
	return gates
}

// releaseFailed releases the events of failed commands, after the other commands and gates that they may have waited for.
func (c *Context) releaseFailed(failed []*Event, unfinished map[*Queue]*Event, gates []*Event) {
	if len(failed) == 0 {
		return
	}
	release := func() error {
		for _, e := range failed {
			e.life.release()
		}
		return nil
	}
	if len(unfinished) == 0 && len(gates) == 0 {
		_ = release()
		return
	}
	c.late.add()
	go c.late.run(func() error {
		for _, e := range gates {
			<-e.Done()
		}
		for q, last := range unfinished {
			q.awaitUpTo(last)
		}
		time.Sleep(driverGrace) // PoCL reports that a command is over before it tells those that waited for it
		return release()
	})
}
