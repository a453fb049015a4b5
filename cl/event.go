package cl

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// Event tells when a command is over, and whether it succeeded. It may be dropped at any time:
// the command goes on, and the driver's event is released afterwards.
type Event struct {
	// An event is "settled" once it is known to be over. Its outcome and times are then copied, and life is closed,
	// which releases the driver's event. Close is independent of that, and only sets closed.
	life   object
	raw    loader.Event
	closed atomic.Bool

	queue      *Queue // nil for a gate: a user event, or an adopted one
	user       bool
	number     uint64     // its place among the queue's events
	checkpoint checkpoint // what its success confirms
	transfer   transfer

	listed           atomic.Bool // it is in the wait list of a command, or Handle has lent it and it may be
	hasThread        atomic.Bool // one of waitingThreads waits for it
	watching, ending sync.Once

	mu         sync.Mutex
	settled    bool
	err        error
	profile    Profile
	profileErr error
	done       chan struct{}  // made on demand
	callback   ccall.Callback // from watch, if any
	lent       *object        // what Handle has returned
}

// Profile holds the times of a command on the device's clock. Only their differences have a meaning.
type Profile struct{ Queued, Submitted, Started, Ended time.Duration }

// Duration returns how long the command ran.
func (p Profile) Duration() time.Duration { return p.Ended - p.Started }

func (e *Event) begin(c *Context) {
	e.life.handle, e.life.kind, e.life.context = uintptr(e.raw), api.Event, c
}

func (e *Event) check() error {
	switch {
	case e == nil || e.life.handle == 0:
		return errNil
	case e.closed.Load():
		return e.life.errClosed()
	}
	return nil
}

func (e *Event) channel() chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.done == nil {
		if e.done = make(chan struct{}); e.settled {
			close(e.done)
		}
	}
	return e.done
}

func (e *Event) isSettled() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.settled
}

func (e *Event) outcome() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err
}

func (e *Event) flush() error {
	if e.queue == nil {
		return nil
	}
	return e.queue.whileValid(loader.Flush)
}

func (e *Event) status() (api.Status, error) {
	return queryValue[api.Status](ask(api.Event, e.life.handle, loader.CL_EVENT_COMMAND_EXECUTION_STATUS))
}

// settle stores the outcome and the times of an event that is over, and frees what the command held.
// The caller has acquired e.life.
func (e *Event) settle(err error) {
	e.mu.Lock()
	if e.settled {
		e.mu.Unlock()
		return
	}
	e.settled, e.err = true, err
	if err == nil && e.hasProfile() {
		e.profileErr = e.readProfile()
	} else {
		e.profileErr = errNoProfile
	}
	if e.callback.Function != 0 {
		e.callback.Free()
	}
	if e.done != nil {
		defer close(e.done)
	}
	e.mu.Unlock()

	e.letGo()
	_ = e.life.close() // this cannot fail: the handle goes when the caller releases e.life
	if e.queue == nil {
		e.life.context.removeGate(e)
	} else if err == nil {
		e.queue.confirm(e.checkpoint, e.queue.inOrder())
	}
}

var errNoProfile = fmt.Errorf("cl: only a command on a queue that was made with Profiling has times: %w", loader.CL_PROFILING_INFO_NOT_AVAILABLE)

func (e *Event) hasProfile() bool {
	if e.queue != nil || e.user {
		return !e.user && e.queue.properties&loader.CL_QUEUE_PROFILING_ENABLE != 0
	}
	_, err := queryValue[uint64](newQuery(api.GetEventProfilingInfo, e.life.handle, loader.CL_PROFILING_COMMAND_END).optional())
	return err == nil
}

func (e *Event) readProfile() (err error) {
	for i, time := range []*time.Duration{&e.profile.Queued, &e.profile.Submitted, &e.profile.Started, &e.profile.Ended} {
		if err == nil {
			err = loader.GetEventProfilingInfo(e.raw, loader.ProfilingInfo(loader.CL_PROFILING_COMMAND_QUEUED+i), 8, unsafe.Pointer(time), nil)
		}
	}
	for i, time := range []*time.Duration{&e.profile.Queued, &e.profile.Submitted, &e.profile.Started} {
		invoke.Widen(e.life.handle, loader.CL_PROFILING_COMMAND_QUEUED+uintptr(i), uint64(e.profile.Ended), (*uint64)(unsafe.Pointer(time)))
	}
	return err
}

// Profile waits for the command, and returns its times.
func (e *Event) Profile() (Profile, error) {
	if err := e.Wait(context.Background()); err != nil {
		return Profile{}, err
	}
	return e.profile, e.profileErr
}

// Handle returns a cl_event that stays valid until Close. If the command is over and its event has been
// released, the result is a user event with the same outcome, or 0 if none can be made.
func (e *Event) Handle() loader.Event {
	if e.check() != nil {
		return 0
	}
	c, handle := e.life.context, e.raw
	e.listed.Store(true)
	if c.acquire() != nil {
		return 0
	}
	defer c.release()
	live := e.life.acquire() == nil
	if live {
		defer e.life.release()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.lent == nil {
		var err error
		if live {
			err = loader.RetainEvent(handle)
		} else if handle, err = loader.CreateUserEvent(c.Handle()); err == nil {
			_ = loader.SetUserEventStatus(handle, statusFor(e.err)) // it is new, so it can be set
		}
		if err == nil {
			e.lent, err = own(c, new(object), api.Event, uintptr(handle))
		}
		if err != nil {
			return 0
		}
	}
	return loader.Event(e.lent.handle)
}

// Close forbids further use of the event, and releases what Handle has returned. The command goes on.
func (e *Event) Close() error {
	if e.check() != nil || e.closed.Swap(true) {
		return nil
	}
	var err error
	if e.queue == nil {
		err = e.abandon(e.life.errClosed())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return errors.Join(err, e.lent.close())
}
