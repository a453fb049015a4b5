package cl

import (
	"context"
	"fmt"

	"github.com/cleat-cl/cleat/loader"
)

// command is one call of a clEnqueue function: its queue, its wait list, and perhaps its event.
type command struct {
	q *Queue
	// count, list and out are the last three arguments of the call.
	count uint32
	list  *loader.Event
	out   *loader.Event

	after   []*Event // the events in list, which are acquired
	event   *Event   // nil unless out is set
	guarded bool     // see failureGuard; such a command has an event, and must not block
}

// begin acquires the queue and prepares the call. Unless it fails, end or endBlocking must follow.
func (c *command) begin(q *Queue, after []*Event, wantEvent bool) error {
	if err := base(q).acquire(); err != nil {
		return err
	}
	c.start(q, wantEvent)
	if len(after) > 0 {
		if err := c.listEvents(after); err != nil {
			return noEvent(c.end(err))
		}
	}
	return nil
}

// start is begin without a wait list, for a caller that keeps the queue's handle valid itself. finish must follow.
func (c *command) start(q *Queue, wantEvent bool) {
	c.q, c.guarded = q, q.context.guard.enter()
	if wantEvent || c.guarded {
		c.event = &Event{queue: q}
		c.out = &c.event.raw
	}
}

// listEvents makes the wait list from the events that are not yet over.
// It flushes those of other queues, whose commands might otherwise never start.
func (c *command) listEvents(after []*Event) error {
	var handles []loader.Event
	for _, e := range after {
		switch {
		case e == nil: // allowed, so that the first round of a loop needs no special case
		case e.life.handle == 0:
			return errNil
		case e.life.context != c.q.context:
			return e.life.errForeign(c.q.context)
		case e.closed.Load():
			return e.life.errClosed()
		case e.life.acquire() != nil:
			if err := e.outcome(); err != nil {
				return errEarlierFailed(err)
			}
		default:
			c.after, handles = append(c.after, e), append(handles, e.raw)
			e.listed.Store(true)
			if c.guarded {
				if status, _ := e.status(); status < 0 {
					return errEarlierFailed(status)
				}
			}
			if e.queue != c.q {
				if err := e.flush(); err != nil {
					return err
				}
			}
		}
	}
	if len(handles) > 0 {
		c.count, c.list = uint32(len(handles)), &handles[0]
	}
	return nil
}

func errEarlierFailed(cause error) error {
	return fmt.Errorf("cl: a command that this one comes after has failed: %w: %w", loader.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, cause)
}

// end takes the result of the enqueue, releases the queue, and returns the command's event if it has one.
func (c *command) end(err error) (*Event, error) {
	defer c.q.release()
	return c.finish(err)
}

// finish is end after start.
func (c *command) finish(err error) (*Event, error) {
	e := c.event
	queued := err == nil && e != nil && e.raw != 0
	sweepIsDue := queued && c.q.track(e)
	c.q.context.guard.leave(c.guarded)
	for _, earlier := range c.after {
		earlier.life.release()
	}
	if !queued {
		return nil, c.q.context.explain(err)
	}
	if sweepIsDue {
		c.q.limitPending()
	}
	return e, nil
}

// blocking returns the flag for a call that should wait for its command. endBlocking must follow that call.
func (c *command) blocking() loader.Bool {
	if c.guarded {
		return loader.CL_NON_BLOCKING
	}
	return loader.CL_BLOCKING
}

// endBlocking is end, and then waits for the command if the driver has not.
func (c *command) endBlocking(err error) error {
	e, err := c.end(err)
	if e != nil {
		return e.Wait(context.Background())
	}
	return err
}
