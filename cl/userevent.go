package cl

import (
	"errors"
	"sync/atomic"

	"github.com/cleat-cl/cleat/loader"
)

// UserEvent is an event that the program completes, so that commands can come after work on the host.
// Until then it is open. Closing an open user event, or its context, makes it fail.
type UserEvent struct {
	*Event
	set atomic.Bool
}

// NewUserEvent makes an event that is not yet complete. It needs OpenCL 1.1.
func (c *Context) NewUserEvent() (*UserEvent, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	handle, err := loader.CreateUserEvent(c.Handle())
	if err != nil {
		return nil, c.explain(err)
	}
	c.guardUserEvent()
	e := &Event{raw: handle, user: true}
	if err := c.addGate(e); err != nil {
		return nil, err
	}
	return &UserEvent{Event: e}, nil
}

func (c *Context) addGate(e *Event) error {
	e.begin(c.context)
	c.mu.Lock()
	open := c.children != nil
	if open {
		c.gates[e] = c
	}
	c.mu.Unlock()
	if !open {
		return errors.Join(c.errClosed(), e.abandon(c.errClosed()))
	}
	return nil
}

// Complete ends the event. With an error, it and the commands that come after it fail.
func (u *UserEvent) Complete(outcome error) error {
	if u == nil {
		return errNil
	}
	if err := u.check(); err != nil {
		return err
	}
	if u.set.Swap(true) || u.life.acquire() != nil {
		return errors.New("cl: the user event has already ended")
	}
	defer u.life.release()
	return u.end(outcome)
}

// abandon ends a gate with an error. A user event fails in the driver too; an adopted event is only no longer followed.
func (e *Event) abandon(reason error) error {
	if e.life.acquire() != nil {
		return nil
	}
	defer e.life.release()
	return e.end(reason)
}

func (e *Event) end(outcome error) (err error) {
	e.ending.Do(func() {
		if e.user {
			err = e.life.context.setUserEventStatus(e, statusFor(outcome))
		}
		e.settle(outcome)
	})
	return err
}

func statusFor(outcome error) int32 {
	if outcome != nil {
		return int32(loader.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
	}
	return loader.CL_COMPLETE
}
