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
	"github.com/cleat-cl/cleat/loader"
)

// Event is the progress of a command. It may be dropped at any time: the command goes on,
// and the driver's event is released once it is complete.
type Event struct {
	life     object // closed when the event is settled
	raw      loader.Event
	queue    *Queue // nil for an event that is no command of this package's
	user     bool
	launches uint64 // of its queue, so far
	host     hold
	closed   atomic.Bool

	mu                      sync.Mutex
	settled                 bool
	err                     error
	profile                 Profile
	profileErr              error
	done                    chan struct{}
	waiter, watcher, ending sync.Once
	lent                    *object
}

// Profile holds times on the device's clock, whose origin means nothing.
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

// Wait waits until the command is over, and returns its error. If the context ends first, the command goes on.
func (e *Event) Wait(ctx context.Context) error {
	if err := e.check(); err != nil {
		return err
	}
	if ctx.Done() == nil && !e.user {
		e.wait()
	} else if !e.poll() {
		if !e.user {
			e.waiter.Do(func() { go e.wait() })
		}
		select {
		case <-e.channel():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if e.queue != nil {
		e.queue.sweep()
	}
	return e.outcome()
}

// Done returns a channel that is closed when the command is over. Wait then returns at once.
func (e *Event) Done() <-chan struct{} {
	if e == nil || e.life.handle == 0 {
		return (&Event{settled: true}).channel()
	}
	if !e.user {
		e.watcher.Do(e.watch)
	}
	return e.channel()
}

// OnComplete calls f, in a goroutine of its own, when the command is over.
func (e *Event) OnComplete(f func(error)) {
	if err := e.check(); err != nil {
		go f(err)
		return
	}
	done := e.Done()
	go func() {
		<-done
		f(e.outcome())
	}()
}

// watch has the driver call back, so that any number of events can be watched without a thread for each.
func (e *Event) watch() {
	if e.life.acquire() != nil {
		return
	}
	defer e.life.release()
	err := loader.SetEventCallback(e.raw, loader.CL_COMPLETE, func(loader.Event, int32, unsafe.Pointer) { go e.wait() }, nil)
	if err != nil || e.flush() != nil {
		e.waiter.Do(func() { go e.wait() })
	}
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

// poll settles the event if it is over, and reports whether it is.
func (e *Event) poll() bool {
	if e.life.acquire() != nil {
		return true
	}
	defer e.life.release()
	if status, err := e.status(); err == nil && status > loader.CL_COMPLETE || e.user {
		return false
	}
	e.join()
	return true
}

func (e *Event) wait() {
	if e.life.acquire() != nil {
		return
	}
	defer e.life.release()
	if status, err := e.status(); err == nil && status > loader.CL_COMPLETE {
		_ = e.flush() // the wait meets the same error
	}
	e.join()
}

// join follows even a status of complete, which alone does not make the command's writes visible.
func (e *Event) join() {
	err := loader.WaitForEvents(1, &e.raw)
	if status, failure := e.status(); failure != nil {
		err = failure
	} else if status < 0 {
		err = &loader.Error{Function: "the command", Status: status, Platform: e.life.context.platform.Name.String(), Cause: "it failed, or one that it came after did"}
	}
	e.settle(e.life.context.explain(err))
}

// settle keeps all that can be asked of the event, and lets go of the rest. The caller holds its life.
func (e *Event) settle(err error) {
	e.mu.Lock()
	if e.settled {
		e.mu.Unlock()
		return
	}
	e.settled, e.err = true, err
	if err == nil && !e.user && (e.queue == nil || e.queue.properties&loader.CL_QUEUE_PROFILING_ENABLE != 0) {
		e.profileErr = e.readProfile()
	} else {
		e.profileErr = errNoProfile
	}
	if e.done != nil {
		defer close(e.done)
	}
	e.mu.Unlock()

	e.host.drop()
	if c := e.life.context; e.queue == nil {
		c.mu.Lock()
		delete(c.gates, e)
		c.mu.Unlock()
	} else if err == nil && e.queue.inOrder() {
		e.queue.history.clear(e.launches)
	}
	_ = e.life.close() // the caller's release does the work
}

var errNoProfile = fmt.Errorf("cl: only a command on a queue that was made with Profiling has times: %w", loader.CL_PROFILING_INFO_NOT_AVAILABLE)

func (e *Event) readProfile() (err error) {
	for i, time := range []*time.Duration{&e.profile.Queued, &e.profile.Submitted, &e.profile.Started, &e.profile.Ended} {
		if err == nil {
			err = loader.GetEventProfilingInfo(e.raw, loader.ProfilingInfo(loader.CL_PROFILING_COMMAND_QUEUED+i), 8, unsafe.Pointer(time), nil)
		}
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

// Handle returns a cl_event that stays valid until Close. If the driver's has already been released,
// it is a user event with the same outcome, or 0 if none can be made.
func (e *Event) Handle() loader.Event {
	if e.check() != nil {
		return 0
	}
	c, handle := e.life.context, e.raw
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
