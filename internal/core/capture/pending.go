package capture

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Waiting for a command could deadlock, and would hide a program's races. So a command whose host memory matters
// at its end is kept pending, and is looked at whenever the program itself has waited, before the program goes on.

// sweepEvery keeps the list short in a program that never waits.
const sweepEvery = 4096

// await makes the call's command pending. It reports false if that is not possible.
func (cp *Capturer) await(c *Call, role record.Role, subject uint64, host api.Box) bool {
	slot := api.Funcs[c.ID].Event
	if slot == api.None || c.Sent[slot] == 0 {
		return false
	}
	e := entry{host: host, subject: subject, role: role, event: api.Word(c.Sent[slot], 0), platform: c.Platform, callbacks: cp.callbacks.Load()}
	cp.lock.Lock()
	length := cp.pending.length
	cp.lock.Unlock()
	if length%sweepEvery == sweepEvery-1 {
		cp.settle(c, true)
	}
	return c.Thread.Ask.Do(c.entry(api.RetainEvent), e.event) == api.CL_SUCCESS && cp.add(&cp.pending, &e)
}

// settle captures the memory of the pending commands that have ended. It is a sweep if the program has not just waited.
func (cp *Capturer) settle(c *Call, sweep bool) {
	// In a callback, a driver may hold the lock of any event.
	if c.Nested || !c.Thread.isProgramThread && cp.callbacks.Load() > 0 {
		if !sweep {
			cp.callbacks.Add(1)
		}
		return
	}
	cp.settling.Lock()
	for previous := (*entry)(nil); ; {
		cp.lock.Lock()
		e := *cp.pending.linkAfter(previous)
		cp.lock.Unlock()
		if e == nil {
			break
		}
		state, _ := c.Thread.Ask.Int(e.platform.Entries[api.GetEventInfo], e.event, api.CL_EVENT_COMMAND_EXECUTION_STATUS)
		if state > api.CL_COMPLETE {
			previous = e
			continue
		}
		cp.lock.Lock()
		ended := cp.removeAfter(&cp.pending, previous)
		cp.conclude(c, &ended, state == api.CL_COMPLETE)
		cp.lock.Unlock()
		_ = c.Thread.Ask.Do(ended.platform.Entries[api.ReleaseEvent], ended.event)
	}
	cp.settling.Unlock()
}

// conclude captures the memory of a command that has ended. The caller holds the lock.
func (cp *Capturer) conclude(c *Call, e *entry, succeeded bool) {
	if e.role == record.SharedAfter && !cp.dropUser(e.subject) {
		return
	}
	if e.role != 0 {
		c.remark(e.role, e.subject, e.host, !succeeded || e.callbacks != cp.callbacks.Load())
	}
}

// renew captures again what pending commands may not have read yet. A program may prepare that until it sets the user event that they wait for.
func (cp *Capturer) renew(c *Call) {
	cp.lock.Lock()
	for e := cp.pending.first; e != nil; e = e.next {
		switch e.role {
		case record.Consumed:
			c.remark(record.Renewed, e.subject, e.host, false)
		case record.SharedAfter:
			c.remark(record.SharedBefore, e.subject, e.host, false)
		}
	}
	cp.lock.Unlock()
}

// cancel gives up the data of a pending map. It reports whether the program cannot know that the map has ended.
func (cp *Capturer) cancel(ticket uint64) (unknown bool) {
	cp.lock.Lock()
	for e := cp.pending.first; e != nil && ticket != 0; e = e.next {
		if e.subject == ticket && e.role != record.SharedAfter {
			e.role, unknown = 0, e.callbacks == cp.callbacks.Load()
		}
	}
	cp.lock.Unlock()
	return unknown
}
