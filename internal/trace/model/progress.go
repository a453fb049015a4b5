package model

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// A trace does not show when a command ends. This file derives what the program's waits prove: a command that
// has finished implies the end of all that it had to wait for, in any queue, and of nothing else.

// progressEffectOf returns the effect of a function that tells how far commands have got, or nil.
func progressEffectOf(id api.ID) func(*Process, *Call) {
	switch id {
	case api.Flush:
		return func(_ *Process, c *Call) { c.flushQueues() }
	case api.Finish, api.WaitForEvents:
		return (*Process).finishWait
	case api.GetEventInfo:
		return func(p *Process, c *Call) {
			if status, polled := c.EventStatus(); polled && status == api.CL_COMPLETE {
				p.finishEvents(c.First(api.Event))
			}
		}
	case api.SetUserEventStatus:
		return (*Process).setUserEvent
	case api.SetCommandQueueProperty:
		return func(_ *Process, c *Call) {
			if c.Queue != nil && c.Number("enable") != 0 && c.Number("properties")&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
				c.Queue.Queue.OutOfOrder = true
			}
		}
	}
	return nil
}

// EventStatus returns the answer of a call that has asked for the execution status of a known event, and whether it is such a call.
func (c *Call) EventStatus() (status int32, polled bool) {
	const queryParam, valueParam = 1, 3
	if c.ID != api.GetEventInfo || c.Raw.Args[queryParam] != api.CL_EVENT_COMMAND_EXECUTION_STATUS || c.First(api.Event) == nil {
		return 0, false
	}
	word, polled := c.Raw.Word(record.Item(valueParam))
	return int32(word), polled
}

// Blocks reports whether the call is an enqueue that returns only when its command has finished.
func (c *Call) Blocks() bool { return c.Is(api.Enqueues) && c.NumberAt(c.Func.Blocking) != 0 }

func (p *Process) setUserEvent(c *Call) {
	if event := c.First(api.Event); event != nil && event.Queue == nil {
		event.event.finished = true
	}
	p.FailedUserEvent = p.FailedUserEvent || int32(c.Number("execution_status")) < 0
}

func (q *Queue) flush() { q.flushed = q.enqueued }

// flushQueues notes that a call has flushed its queue. clWaitForEvents flushes those of its events.
func (c *Call) flushQueues() {
	if c.Queue != nil {
		c.Queue.Queue.flush()
		return
	}
	for _, u := range c.Uses {
		if u.Queue != nil {
			u.Queue.flush()
		}
	}
}

func (p *Process) finishWait(c *Call) {
	c.flushQueues()
	if c.Queue != nil {
		p.finishThrough(c.Queue.Queue, c.Queue.Queue.enqueuedBefore(c.Start))
	}
	for _, u := range c.Uses {
		if u.Kind == api.Event {
			p.finishedEvents = append(p.finishedEvents, u.Object)
		}
	}
	p.finishEvents()
}

// finishEvents notes the end of some events, of those in p.finishedEvents, and of all that these waited for.
func (p *Process) finishEvents(events ...*Object) {
	p.finishedEvents = append(p.finishedEvents, events...)
	for len(p.finishedEvents) > 0 {
		last := len(p.finishedEvents) - 1
		event := p.finishedEvents[last]
		p.finishedEvents = p.finishedEvents[:last]
		if !event.isPending() {
			continue
		}
		event.event.finished = true
		if q := event.Queue; q != nil {
			if c := q.find(event.event.number); c != nil {
				c.shrinkTo(c.Count - 1)
				p.finishPredecessors(c)
			}
			p.finishThrough(q, event.event.follows)
		}
	}
}

// finishThrough notes the end of a queue's commands up to a number. A call of finishEvents must follow, for their wait lists.
func (p *Process) finishThrough(q *Queue, number uint64) {
	q.finished = max(q.finished, number)
	done := 0
	for ; done < len(q.pending); done++ {
		c := &q.pending[done]
		if c.first <= number {
			p.finishPredecessors(c)
			c.shrinkTo(c.last - min(c.last, number))
			c.first = min(number+1, c.last)
		}
		if c.Count > 0 {
			break
		}
	}
	if done == len(q.pending) {
		q.pending = q.pending[:0]
	} else {
		q.pending = q.pending[done:]
	}
}

func (p *Process) finishPredecessors(c *Command) {
	// A failed user event ends the commands behind it at once, while the rest of their wait lists may still run.
	if !p.FailedUserEvent {
		p.finishedEvents = append(p.finishedEvents, c.waitsFor...)
	}
}
