package cl

import (
	"cmp"
	"sync"
	"time"
)

// afterCommands calls release once the commands that are now in some queues are over. Normally it waits for them.
// If a command waits for a gate, that might take for ever. Then it returns at once, and release is called later.
func (c *Context) afterCommands(queues []*Queue, release func() error) error {
	drainAndRelease := func() error {
		for _, q := range queues {
			q.drain()
		}
		return release()
	}
	c.mu.Lock()
	switch {
	case len(c.gates) == 0 || c.context.children == nil: // Context.Close ends the gates
		c.mu.Unlock()
		return drainAndRelease()
	case c.flushRunsCommands:
		c.afterLastGate = append(c.afterLastGate, drainAndRelease)
		c.mu.Unlock()
		return nil
	}
	c.late.add()
	c.mu.Unlock()

	// Draining would also wait for later commands, which may come after a gate. A marker does not.
	if !c.anyGateAwaited() {
		if markers := mark(queues); !c.anyGateAwaited() { // asked again, since another goroutine may have enqueued meanwhile
			defer c.late.done(nil)
			markers.await((*Event).wait)
			return release()
		}
	}
	marked := make(chan struct{})
	go c.late.run(func() error {
		markers := mark(queues)
		close(marked)
		markers.await(func(e *Event) { <-e.Done() })
		return release()
	})
	select {
	case <-marked:
	case <-time.After(driverGrace): // a driver can block even an enqueue until a gate ends, as when its queue is full
	}
	return nil
}

// anyGateAwaited reports whether some command may be waiting for a gate. Nothing is known about an adopted event.
func (c *Context) anyGateAwaited() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range c.gates {
		if !e.user || e.listed.Load() {
			return true
		}
	}
	return false
}

// queueMarkers holds a marker for each of some queues, or nil if the queue refused it.
type queueMarkers map[*Queue]*Event

func mark(queues []*Queue) queueMarkers {
	markers := queueMarkers{}
	for _, q := range queues {
		markers[q] = q.markEvenIfClosed()
	}
	return markers
}

// await waits until all the commands before the markers are over. It waits for each marker with waitFor.
func (markers queueMarkers) await(waitFor func(*Event)) {
	for q, marker := range markers {
		if marker == nil {
			q.drain()
			continue
		}
		waitFor(marker)
		q.awaitUpTo(marker)
	}
}

// removeGate forgets a gate that has ended.
func (c *Context) removeGate(e *Event) {
	var due []func() error
	c.mu.Lock()
	if delete(c.gates, e); len(c.gates) == 0 {
		due, c.afterLastGate = c.afterLastGate, nil
	}
	c.mu.Unlock()
	for _, release := range due {
		c.late.add()
		c.late.run(release)
	}
}

// lateReleases counts the releases that have been put off, so that Context.Close can wait for them and report their errors.
// Unlike a sync.WaitGroup, it may grow during a wait.
type lateReleases struct {
	mu      sync.Mutex
	running int
	idle    chan struct{} // closed when running falls to 0
	err     error
}

func (r *lateReleases) add() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running++; r.running == 1 {
		r.idle = make(chan struct{})
	}
}

// run runs a release that add has announced.
func (r *lateReleases) run(release func() error) { r.done(release()) }

func (r *lateReleases) done(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, err)
	if r.running--; r.running == 0 {
		close(r.idle)
	}
}

// wait returns the first error of any release.
func (r *lateReleases) wait() error {
	r.mu.Lock()
	idle := r.idle
	r.mu.Unlock()
	if idle != nil {
		<-idle
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}
