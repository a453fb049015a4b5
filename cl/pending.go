package cl

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cleat-cl/cleat/loader"
)

// pending holds a queue's events until they are seen to be complete. So they, and the slices of their
// transfers, are freed at a steady rate, whatever the caller and the garbage collector do.
type pending struct {
	mu      sync.Mutex
	events  []*Event // oldest first
	length  atomic.Int32
	unswept int

	// releasing keeps the queue's handle valid for events and for the context, even after Close.
	releasing sync.RWMutex
	released  bool
}

const (
	sweepInterval = 16
	// maxPending events make the next asynchronous call wait for the older half.
	maxPending = 2048
)

func (q *Queue) track(e *Event) {
	e.begin(q.context)
	e.launches = q.launches()
	p := &q.pending
	p.mu.Lock()
	p.events = append(p.events, e)
	p.length.Store(int32(len(p.events)))
	p.unswept++
	due := p.unswept >= sweepInterval || e.host.large
	var older []*Event
	if len(p.events) > maxPending && due {
		older = append(older, p.events[:len(p.events)-maxPending/2]...)
	}
	p.mu.Unlock()

	if older != nil && !q.context.gated() {
		for _, old := range older {
			old.wait()
		}
	}
	if due {
		q.sweep()
	}
}

func (p *pending) snapshot() []*Event {
	if p.length.Load() == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.events)
}

// sweep settles the oldest events, up to the first that is under way.
func (q *Queue) sweep() {
	p := &q.pending
	if p.length.Load() == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.events) > 0 && p.events[0].poll() {
		p.events[0], p.events = nil, p.events[1:]
	}
	p.length.Store(int32(len(p.events)))
	p.unswept = 0
}

// whileValid makes a call on a queue that may have been closed, unless it is gone.
func (q *Queue) whileValid(call func(loader.CommandQueue) error) error {
	q.pending.releasing.RLock()
	defer q.pending.releasing.RUnlock()
	if q.pending.released {
		return nil
	}
	return call(q.Handle())
}

// drain waits for all commands. Their failures are in their events.
func (q *Queue) drain() {
	_ = q.whileValid(loader.Finish)
	q.pending.mu.Lock()
	events := q.pending.events
	q.pending.events = nil
	q.pending.length.Store(0)
	q.pending.mu.Unlock()
	for _, e := range events {
		e.wait()
	}
}
