package cl

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cleat-cl/cleat/loader"
)

// pending holds a queue's events until they are seen to be over. The queue's later calls look for that, so events
// and the slices of their transfers are freed at a steady rate, whatever the caller and the garbage collector do.
type pending struct {
	mu      sync.Mutex
	events  []*Event     // oldest first
	length  atomic.Int32 // of events, for reading without the lock
	tracked uint64       // how many events there have ever been
	unswept int          // how many have been added since the last sweep

	// releasing keeps the queue's handle valid for its events and its context, which use it even after Close.
	releasing sync.RWMutex
	released  bool
}

const (
	// sweepInterval is how many events are added between two sweeps.
	sweepInterval = 16
	// With more than maxPending events, an asynchronous call waits for the older half.
	maxPending = 2048
)

// track adds the event of a command that has just been enqueued. It reports whether limitPending should follow.
func (q *Queue) track(e *Event) (sweepIsDue bool) {
	e.begin(q.context)
	e.checkpoint = q.checkpoint()
	p := &q.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tracked++
	e.number, p.events = p.tracked, append(p.events, e)
	p.length.Store(int32(len(p.events)))
	p.unswept++
	return p.unswept >= sweepInterval || e.transfer.large
}

// limitPending frees the events that are over. If there are too many, it first waits for some.
func (q *Queue) limitPending() {
	if q.pending.length.Load() > maxPending && !q.context.gated() {
		events := q.pending.snapshot()
		for _, e := range events[:max(len(events)-maxPending/2, 0)] {
			e.wait()
		}
	}
	q.sweep()
}

func (p *pending) snapshot() []*Event {
	if p.length.Load() == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.events)
}

// sweep settles and removes the oldest events, up to the first that is not over. It returns that one, or nil.
func (q *Queue) sweep() *Event {
	p := &q.pending
	if p.length.Load() == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.events) > 0 && p.events[0].poll() {
		p.events[0], p.events = nil, p.events[1:]
	}
	p.length.Store(int32(len(p.events)))
	p.unswept = 0
	if len(p.events) == 0 {
		return nil
	}
	return p.events[0]
}

// awaitUpTo waits, without holding a thread, until one of the queue's events and all earlier ones are over.
// The earlier ones can outlast it if it fails.
func (q *Queue) awaitUpTo(last *Event) {
	for e := last; e != nil && e.number <= last.number; e = q.sweep() {
		<-e.Done()
	}
}

// whileValid makes a call on a queue that may have been closed. Once the handle is released, it does nothing.
func (q *Queue) whileValid(call func(loader.CommandQueue) error) error {
	q.pending.releasing.RLock()
	defer q.pending.releasing.RUnlock()
	if q.pending.released {
		return nil
	}
	return call(q.Handle())
}

// drain waits for all commands. It returns no error, because each failure is in the command's event.
func (q *Queue) drain() {
	_ = q.whileValid(loader.Finish)
	for _, e := range q.pending.snapshot() {
		e.wait()
	}
	q.sweep()
}
