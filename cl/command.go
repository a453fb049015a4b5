package cl

import (
	"fmt"

	"github.com/cleat-cl/cleat/loader"
)

// command is what every enqueue needs: a queue that stays open, a wait list, and perhaps an event.
type command struct {
	q     *Queue
	count uint32
	list  *loader.Event
	out   *loader.Event

	after []*Event
	event *Event
}

// begin must be followed by end, unless it fails.
func (c *command) begin(q *Queue, after []*Event, wantEvent bool) error {
	if err := base(q).acquire(); err != nil {
		return err
	}
	c.q = q
	if len(after) > 0 {
		if err := c.await(after); err != nil {
			_, err = c.end(err)
			return err
		}
	}
	if wantEvent {
		c.event = &Event{queue: q}
		c.out = &c.event.raw
	}
	return nil
}

// await lists the events that are still under way. Another queue has to be flushed, or its command might never start.
func (c *command) await(after []*Event) error {
	var handles []loader.Event
	for _, e := range after {
		switch {
		case e == nil: // so that the first round of a loop needs no special case
		case e.life.handle == 0:
			return errNil
		case e.life.context != c.q.context:
			return e.life.errForeign(c.q.context)
		case e.closed.Load():
			return e.life.errClosed()
		case e.life.acquire() != nil:
			if err := e.outcome(); err != nil {
				return fmt.Errorf("cl: a command that this one comes after has failed: %w: %w", loader.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, err)
			}
		default:
			c.after, handles = append(c.after, e), append(handles, e.raw)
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

// end takes the result of the enqueue, and returns the event if one was wanted.
func (c *command) end(err error) (*Event, error) {
	defer c.q.release()
	for _, e := range c.after {
		e.life.release()
	}
	switch {
	case err != nil:
		if c.event != nil {
			c.event.host.drop()
		}
		return nil, c.q.context.explain(err)
	case c.event != nil:
		c.q.track(c.event)
	}
	return c.event, nil
}
