package cl

import (
	"context"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// Wait waits until the command is over, and returns its error.
// If ctx ends first, Wait returns the cause of that, and the command goes on.
func (e *Event) Wait(ctx context.Context) error {
	if err := e.check(); err != nil {
		return err
	}
	if ctx.Done() == nil && !e.user && !e.hasThread.Load() {
		e.wait()
	} else if !e.waitUnless(ctx.Done()) {
		return context.Cause(ctx)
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
		e.watching.Do(e.watch)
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

// watch asks the driver for a callback, so that any number of events can be watched without a thread for each.
func (e *Event) watch() {
	if e.life.acquire() != nil {
		return
	}
	defer e.life.release()
	if !e.life.context.has(api.SetEventCallback) || e.setCallback() != nil || e.flush() != nil {
		go e.waitUnless(nil)
	} else {
		e.pollForFailure(firstFailurePoll)
	}
}

// PoCL and rusticl call no callback for a command that fails. So a watched event is also polled, at intervals that double.
const (
	firstFailurePoll = 10 * time.Millisecond
	maxFailurePoll   = 500 * time.Millisecond
)

func (e *Event) pollForFailure(interval time.Duration) {
	time.AfterFunc(interval, func() {
		if !e.poll() {
			e.pollForFailure(min(2*interval, maxFailurePoll))
		}
	})
}

// setCallback is loader.SetEventCallback, except that settle frees the callback, in case the driver never calls it.
func (e *Event) setCallback() error {
	e.mu.Lock()
	if e.settled {
		e.mu.Unlock()
		return nil
	}
	callback := ccall.NewCallback(3, ccall.Once, func(ccall.CallbackArgs) { go e.wait() })
	e.callback = callback
	e.mu.Unlock()
	return invoke.Call(api.SetEventCallback, &ccall.Frame{Args: api.Args{e.life.handle, loader.CL_COMPLETE, callback.Function, callback.Key}})
}

// waitingThreads has an element for each thread that waits in a driver on behalf of waitUnless.
// That is the quickest way to learn that a command is over, but it cannot be cancelled, so few may do it.
var waitingThreads = make(chan struct{}, 8)

// While no thread is free, the event is polled. The interval grows with the time waited, between these bounds.
const (
	minPollInterval = 50 * time.Microsecond
	maxPollInterval = 50 * time.Millisecond
)

// waitUnless waits until the event is over or stop is closed, and reports whether it is over.
func (e *Event) waitUnless(stop <-chan struct{}) bool {
	// A flush that runs the commands would keep this goroutine from noticing stop.
	needsFlush := !e.life.context.flushRunsCommands
	for start := time.Now(); !e.pollUnlessInFlush(); {
		var threads chan<- struct{}
		var nextPoll <-chan time.Time
		if !e.user && !e.hasThread.Load() {
			threads, nextPoll = waitingThreads, time.After(min(max(time.Since(start)/8, minPollInterval), maxPollInterval))
			if needsFlush && len(waitingThreads) == cap(waitingThreads) {
				_, needsFlush = e.flush(), false // an error shows in the event's status
			}
		}
		select {
		case threads <- struct{}{}:
			e.startThread()
		case <-nextPoll:
		case <-e.channel():
			return true
		case <-stop:
			return false
		}
	}
	return true
}

// pollUnlessInFlush leaves the event to its thread if that may be running the commands. The status turns to
// CL_COMPLETE before such a flush has let go of the queue, which the caller would go on to use.
func (e *Event) pollUnlessInFlush() bool {
	if e.life.context.flushRunsCommands && e.hasThread.Load() {
		return e.isSettled()
	}
	return e.poll()
}

// startThread uses up an element of waitingThreads that the caller has added.
func (e *Event) startThread() {
	if e.hasThread.Swap(true) {
		<-waitingThreads
		return
	}
	go func() {
		e.wait()
		<-waitingThreads
	}()
}

// poll settles the event if it is over, and reports whether it is.
func (e *Event) poll() bool {
	if e.life.acquire() != nil {
		return true
	}
	defer e.life.release()
	switch status, err := e.status(); {
	case e.user, err == nil && status > loader.CL_COMPLETE:
		return false
	case err == nil && status < 0:
		e.settle(e.life.context.explain(e.errFailed(status)))
	default:
		e.join()
	}
	return true
}

// wait blocks in the driver until the event is over, and settles it.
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

// join calls clWaitForEvents, and settles the event. That call is needed even when the status
// is CL_COMPLETE, because the status alone does not make the command's writes visible.
func (e *Event) join() {
	err := loader.WaitForEvents(1, &e.raw)
	if status, failure := e.status(); failure != nil {
		err = failure
	} else if status < 0 {
		err = e.errFailed(status)
	}
	e.settle(e.life.context.explain(err))
}

func (e *Event) errFailed(status api.Status) error {
	return &loader.Error{Function: "the command", Status: status, Platform: e.life.context.platform.Name.String(), Cause: "it failed, or one that it came after did"}
}
