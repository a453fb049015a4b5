package staging

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Variable stands for --fast-transfers. With the value Always, it stands for --fast-transfers=always.
const Variable = "CLEAT_FAST_TRANSFERS"

// Always is the value of Variable that stages on every device, for tests.
const Always = "always"

// Watcher follows the calls of a foreign program, to tell which of its transfers may be staged. Package cl knows that without one.
type Watcher struct {
	Engine *Engine
	Cores  int
	Always bool

	openUserEvents atomic.Int64
	hasCallbacks   atomic.Bool
	contexts       bare.Table // the program's references to each
	queues         [64]Exclusion

	lock      bare.Lock
	pinned    [256]api.Box // what the program has mapped, or has from the driver
	numPinned int          // beyond the array's length, all memory counts as pinned
}

// Watches reports whether a Watcher needs to see the calls of an entry point.
func Watches(id api.ID) bool {
	f := &api.Funcs[id]
	switch id {
	case api.RetainContext, api.ReleaseContext, api.GetContextInfo, api.CreateUserEvent, api.SetUserEventStatus, api.SetEventCallback, api.GetEventProfilingInfo:
		return true
	}
	return f.Traits&(api.Enqueues|api.Allocates|api.Frees) != 0 || f.Creates == api.Context || f.Creates == api.Queue
}

func (w *Watcher) queueOf(r *Request) *Exclusion {
	if api.Funcs[r.ID].Traits&api.Enqueues == 0 {
		return nil
	}
	return &w.queues[r.Args[0]*0x9E3779B97F4A7C15>>58]
}

// Thread is what a Watcher knows about a thread.
type Thread struct {
	Ask       *dispatch.Asker
	isProgram bool // it has done what no callback may
}

// Before reports whether it has done the call as a staged transfer. After must follow in any case.
func (w *Watcher) Before(t *Thread, r *Request, isNested bool) bool {
	f := &api.Funcs[r.ID]
	if r.Queue = w.queueOf(r); r.Queue != nil {
		r.Queue.Enter()
	}
	t.isProgram = t.isProgram || f.Creates == api.Queue || f.Blocking != api.None && r.Args[f.Blocking] != 0
	switch {
	case r.ID == api.ReleaseContext:
		if w.contexts.Change(r.Args[0], -1, 0); w.contexts.Get(r.Args[0]) == 0 {
			w.Engine.Drop(r.Ask, r.Args[0])
		}
	case r.ID == api.GetContextInfo && r.Args[1] == api.CL_CONTEXT_REFERENCE_COUNT:
		w.Engine.Drop(r.Ask, r.Args[0])
	case r.ID == api.SetEventCallback:
		w.hasCallbacks.Store(true)
	case r.ID == api.EnqueueUnmapMemObject:
		w.forget(f.Arg(r.Args, "mapped_ptr"))
	case f.Traits&api.Frees != 0 && f.Traits&api.Enqueues == 0:
		w.forget(r.Args[f.Freed])
	// Waiting could deadlock behind a user event, and in a callback.
	case Handles(r.ID) && !isNested && w.openUserEvents.Load() <= 0 && (t.isProgram || !w.hasCallbacks.Load()):
		r.Cores, r.Always, r.Finely = w.Cores, w.Always, w.Always
		return (w.Always || mayBeLarge(r) && !w.isPinned(r.Args[f.Host])) &&
			w.contexts.Get(r.Ask.Word(r.entry(api.GetCommandQueueInfo), r.Args[0], api.CL_QUEUE_CONTEXT)) != 0 && w.Engine.Move(r)
	}
	return false
}

func mayBeLarge(r *Request) bool {
	return isImage(r.ID) || isRectangle(r.ID) || r.Args[sizeParam] >= Least
}

// After takes a call's outcome.
func (w *Watcher) After(r *Request, status api.Status, result uintptr) {
	if queue := w.queueOf(r); queue != nil {
		queue.Leave()
	}
	switch f := &api.Funcs[r.ID]; {
	case status != api.CL_SUCCESS:
	case f.Creates == api.Context:
		w.contexts.Set(result, 1)
	case r.ID == api.RetainContext:
		w.contexts.Change(r.Args[0], 1, 0)
	case r.ID == api.CreateUserEvent:
		w.openUserEvents.Add(1)
	case r.ID == api.SetUserEventStatus:
		w.openUserEvents.Add(-1)
	case r.ID == api.EnqueueMapBuffer || f.Traits&api.Allocates != 0:
		w.remember(result, f.Arg(r.Args, "size"))
	case r.ID == api.GetEventProfilingInfo && r.Args[3] != 0 && w.Engine.Spans.MayHave(r.Args[0]):
		end := r.Ask.Long(r.entry(r.ID), r.Args[0], api.CL_PROFILING_COMMAND_END)
		w.Engine.Spans.Widen(r.Args[0], r.Args[1], end, api.Pointer[uint64](r.Args[3]))
	}
}

// Forget is for a forked child. It stages only in contexts that it makes itself.
func (w *Watcher) Forget() {
	w.Engine.Forget()
	w.contexts = bare.Table{}
	for i := range w.queues {
		w.queues[i].state.Store(0)
	}
}

func (w *Watcher) remember(address, size uintptr) {
	if size < Least || address == 0 {
		return
	}
	w.lock.Lock()
	if w.numPinned < len(w.pinned) {
		w.pinned[w.numPinned] = api.Range(uint64(address), uint64(size))
	}
	w.numPinned++
	w.lock.Unlock()
}

func (w *Watcher) forget(address uintptr) {
	w.lock.Lock()
	for i := 0; i < w.numPinned && w.numPinned <= len(w.pinned); i++ {
		if w.pinned[i].Offset == uint64(address) {
			w.numPinned--
			w.pinned[i] = w.pinned[w.numPinned]
			break
		}
	}
	w.lock.Unlock()
}

func (w *Watcher) isPinned(address uintptr) bool {
	w.lock.Lock()
	found := w.numPinned > len(w.pinned)
	for i := 0; i < w.numPinned && !found; i++ {
		found = uint64(address)-w.pinned[i].Offset < w.pinned[i].Width
	}
	w.lock.Unlock()
	return found
}
