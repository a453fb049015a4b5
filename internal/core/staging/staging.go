// Package staging moves ordinary memory to and from a discrete GPU at nearly the speed of the bus.
//
// A GPU reaches only pinned memory. A driver copies other memory through its own on one core, which is several times slower than
// the bus. Staging splits a transfer into chunks, and while the device moves some through a pinned ring, many threads copy others.
//
// It is freestanding: see package freestanding.
package staging

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Least is the size of the smallest transfer that is worth staging.
const Least = 3 << 19

const (
	slots      = 128 // chunks in a ring
	maxChunk   = 256 << 10
	maxRing    = slots * maxChunk
	leastRing  = 2 << 20
	maxStagers = 4 // so a process pins at most 128 MiB

	// A ring that has been idle for stealAfter nanoseconds may be given up for another context.
	stealAfter = 1e9
	// A call that must not block waits this many nanoseconds for its queue to prove idle.
	idlePatience = 100e3
)

// Engine holds a process's rings and threads. The host sets the fields of the Crew before the first Move.
type Engine struct {
	Crew
	Spans Spans

	lock    bare.Lock // guards the owners of the stagers
	stagers [maxStagers]stager
}

// stager is pinned memory for one transfer at a time. C reads and writes some of its fields.
type stager struct {
	isTaken  bool
	context  uintptr // 0 if it is free
	lastUsed uint64

	platform       *dispatch.Platform
	device, buffer uintptr
	ring, ringSize uintptr // ring is 0 until it has been pinned

	copies
	args     api.Args
	origin   [3]uintptr
	region   [3]uintptr
	zeros    [3]uintptr
	commands [maxCommands]command
	marker   uintptr
}

// Request is a call of a function that [Handles] accepts.
type Request struct {
	Ask      *dispatch.Asker
	Platform *dispatch.Platform
	ID       api.ID
	Args     *api.Args
	// Cores is how many the process may use.
	Cores int
	// Always stages a transfer even if the driver would be as fast. Finely also divides a small one, for tests.
	Always, Finely bool
	// Queue, unless it is nil, keeps the commands of other threads from coming between the chunks.
	Queue *Exclusion
}

func (r *Request) entry(id api.ID) uintptr { return r.Platform.Entries[id] }

// Move does a transfer to its end, and reports whether it has. If not, the caller must send the call to the driver.
// That holds for every error too, so that the program gets the driver's own status.
func (e *Engine) Move(r *Request) bool {
	var t transfer
	if !t.describe(r) || !r.Always && r.Cores < leastCores {
		return false
	}
	getInfo := r.entry(api.GetCommandQueueInfo)
	context, device := r.Ask.Word(getInfo, r.Args[0], api.CL_QUEUE_CONTEXT), r.Ask.Word(getInfo, r.Args[0], api.CL_QUEUE_DEVICE)
	if context == 0 || !r.Always && !isDiscrete(r.Platform, device) {
		return false
	}
	t.divide(r.Finely)
	s, isNew := e.take(r.Ask, context)
	if s == nil {
		return false
	}
	// Pinning takes longer than one small transfer would save.
	moved := (!isNew || r.Always || t.host.Size() >= maxRing/2) && e.moveThrough(s, r, &t, device)
	e.lock.Lock()
	s.isTaken, s.lastUsed = false, e.Now()
	e.lock.Unlock()
	return moved
}

func (e *Engine) moveThrough(s *stager, r *Request, t *transfer, device uintptr) bool {
	e.want(t.host.Size(), r.Cores)
	if !e.awaitTurn(s, r) || !s.pin(r, device, t.ringSize()) || !r.Queue.claim() {
		return false
	}
	e.want(t.host.Size(), r.Cores)
	moved := e.run(s, r, t)
	r.Queue.release()
	return moved
}

func isDiscrete(p *dispatch.Platform, device uintptr) bool {
	for i := range p.NumDevices {
		if p.Devices[i].Handle == device {
			return p.Devices[i].Discrete
		}
	}
	return false
}

// take returns nil if all stagers are in use. It reports whether the context had none before.
func (e *Engine) take(ask *dispatch.Asker, context uintptr) (s *stager, isNew bool) {
	now, isNew := e.Now(), true
	e.lock.Lock()
	for i := range e.stagers {
		other := &e.stagers[i]
		isNew = isNew && other.context != context
		switch {
		case other.isTaken || s != nil && s.context == context:
		case other.context == context, other.context == 0, s == nil && (other.ring == 0 || now > other.lastUsed+stealAfter):
			s = other
		}
	}
	if s == nil {
		e.lock.Unlock()
		return nil, false
	}
	former := s.context
	s.isTaken = true
	if former == context || s.ring == 0 {
		s.context = context
		e.lock.Unlock()
		return s, isNew
	}
	e.lock.Unlock()
	s.unpin(ask)
	e.lock.Lock()
	s.context = context
	e.lock.Unlock()
	return s, isNew
}

// Drop releases the rings of a context, which would otherwise keep it alive.
func (e *Engine) Drop(ask *dispatch.Asker, context uintptr) {
	for i := range e.stagers {
		s := &e.stagers[i]
		e.lock.Lock()
		isIdle := s.context == context && !s.isTaken
		s.isTaken = s.isTaken || isIdle
		e.lock.Unlock()
		if isIdle {
			s.unpin(ask)
			e.lock.Lock()
			s.context, s.isTaken = 0, false
			e.lock.Unlock()
		}
	}
}

// Forget is for a forked child, which has neither the threads nor the driver's state.
func (e *Engine) Forget() {
	e.active.Store(0)
	e.running.Store(0)
	for i := range e.stagers {
		s := &e.stagers[i]
		s.isTaken, s.context, s.buffer, s.ring, s.ringSize = false, 0, 0, 0, 0
		s.allowed.Store(s.next.Load())
	}
}

func addressOf(word *uintptr) uintptr { return uintptr(unsafe.Pointer(word)) }

// awaitTurn reports whether all that the transfer has to follow has succeeded. Until then the host's memory may not be ready.
func (e *Engine) awaitTurn(s *stager, r *Request) bool {
	f := &api.Funcs[r.ID]
	count, list, status := r.Args[f.Event-2], r.Args[f.Event-1], api.CL_INVALID_OPERATION
	if withList := r.entry(api.EnqueueMarkerWithWaitList); withList != 0 {
		status = r.Ask.Do(withList, r.Args[0], count, list, addressOf(&s.marker))
	} else if count == 0 && list == 0 { // before OpenCL 1.2
		status = r.Ask.Do(r.entry(api.EnqueueMarker), r.Args[0], addressOf(&s.marker))
	}
	if status != api.CL_SUCCESS {
		return false
	}
	_ = r.Ask.Do(r.entry(api.Flush), r.Args[0]) // a failure shows in the marker
	state := r.stateOf(s.marker)
	for start := e.Now(); state > api.CL_COMPLETE && e.Now()-start < idlePatience; {
		state = r.stateOf(s.marker)
	}
	isDue := (state == api.CL_COMPLETE || state > 0 && r.Args[f.Blocking] != 0) && r.Ask.Do(r.entry(api.WaitForEvents), 1, addressOf(&s.marker)) == api.CL_SUCCESS
	_ = r.Ask.Do(r.entry(api.ReleaseEvent), s.marker)
	return isDue
}

func (r *Request) stateOf(event uintptr) api.Status {
	state, status := r.Ask.Int(r.entry(api.GetEventInfo), event, api.CL_EVENT_COMMAND_EXECUTION_STATUS)
	if status != api.CL_SUCCESS {
		return status
	}
	return api.Status(state)
}

// pin makes sure that the ring has some size. The driver allocates it, and so sees to what a fork does to it.
func (s *stager) pin(r *Request, device, size uintptr) bool {
	if s.ringSize >= size {
		return true
	}
	s.unpin(r.Ask)
	s.platform, s.device = r.Platform, device
	if s.buffer = r.Ask.Make(r.entry(api.CreateBuffer), s.context, api.CL_MEM_ALLOC_HOST_PTR, size, 0, 0); s.buffer == 0 {
		return false
	}
	s.args = api.Args{r.Args[0], s.buffer, api.CL_TRUE, api.CL_MAP_READ | api.CL_MAP_WRITE, 0, size}
	if s.ring = r.Ask.Call(r.entry(api.EnqueueMapBuffer), &s.args); s.ring == 0 {
		s.unpin(r.Ask)
		return false
	}
	s.ringSize = size
	return true
}

// unpin ignores errors, since the program could do nothing about them.
func (s *stager) unpin(ask *dispatch.Asker) {
	if s.buffer == 0 {
		return
	}
	entries := &s.platform.Entries
	if queue := ask.Make(entries[api.CreateCommandQueue], s.context, s.device, 0, 0); queue != 0 {
		if s.ring != 0 {
			_ = ask.Do(entries[api.EnqueueUnmapMemObject], queue, s.buffer, s.ring, 0, 0, 0)
		}
		_ = ask.Do(entries[api.Finish], queue)
		_ = ask.Do(entries[api.ReleaseCommandQueue], queue)
	}
	_ = ask.Do(entries[api.ReleaseMemObject], s.buffer)
	s.buffer, s.ring, s.ringSize = 0, 0, 0
}

// Exclusion counts the enqueues that are under way on some queues, and lets a staged transfer be the only one.
type Exclusion struct{ state atomic.Int32 }

const claimed = 1 << 30

// Enter precedes an enqueue, and Leave follows it. The wait is bounded, because the caller may be a callback that the transfer waits for.
func (x *Exclusion) Enter() {
	const step, patience = 20e3, 1e9
	x.state.Add(1)
	for waited := 0; x.state.Load()&claimed != 0 && waited < patience; waited += 4 * step {
		bare.Sleep(step)
	}
}

// Leave follows Enter.
func (x *Exclusion) Leave() { x.state.Add(-1) }

func (x *Exclusion) claim() bool { return x == nil || x.state.CompareAndSwap(1, 1|claimed) }

func (x *Exclusion) release() {
	if x != nil {
		x.state.Add(-claimed)
	}
}
