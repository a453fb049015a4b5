// Package timing follows commands after they are enqueued. For --device-time it records when each ran on its device,
// and for --sync it waits for each. To get times it turns on profiling for every queue, and hides that from the program.
//
// It is freestanding: see package freestanding.
package timing

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/staging"
)

// Tracker holds what is known about a process's queues, and the commands whose times have not been read yet.
type Tracker struct {
	Every uint32 // one command in so many is timed, or none if it is 0
	Sync  bool   // each command is waited for
	// A C library may enqueue, through the shim, on the queues of a Go program. Each of the two has a Tracker.
	// The shim's AdoptsQueues that it has not seen being made. That of Go calls the Peer when it collects, since only it sees the waits.
	AdoptsQueues bool
	Spans        *staging.Spans // of the transfers that are staged, or nil
	Peer         uintptr        // the function CollectSymbol, or 0

	lock      bare.Lock
	byHandle  bare.Table          // maps a queue's handle to its queue
	buffers   bare.Table          // maps a command buffer to the handle of its first queue
	queues    atomic.Uintptr      // the newest queue, which leads to the others
	spare     *command            // a list of unused ones
	tickets   atomic.Uint64       // how many commands have been picked for timing; each gets the count as its ticket
	pending   atomic.Int64        // how many of them have no times yet
	lastCheck atomic.Uint64       // when keepUp last looked at the clock
	hiding    atomic.Bool         // some queue has profiling that the program did not ask for
	turns     [1024]atomic.Uint32 // for each group of similar commands, how many have been enqueued

	gates        gates
	hasCallbacks atomic.Bool // the program has set a callback on some event
}

// Thread is what one thread needs to use a Tracker. C writes into it.
type Thread struct {
	Ask    *dispatch.Asker
	Lane   *record.Lane
	Nested bool // the call is made from within another

	isProgramThread bool             // it has waited or made a queue, which a driver's callback thread may not do
	gaveUpPolling   bool             // a wait has timed out with no user event to blame, so it will not poll again
	properties      check.Properties // what the driver gets in place of the program's list
}

// Call is a call on its way through a Tracker. C writes into it.
type Call struct {
	ID       api.ID
	Platform *dispatch.Platform
	Given    *api.Args // the arguments that the program gave

	queue        *queue
	timed, waits bool    // what is to be done about the command that it enqueues
	event        uintptr // the command's event, to which the Tracker holds a reference
	ticket       uint64  // ties the enqueue to its times in the trace
}

// CollectSymbol names a function of the shim, without parameters, that has its Tracker collect.
const CollectSymbol = "cleat_collect"

// Active reports whether there is anything to do.
func (tr *Tracker) Active() bool { return tr.Every != 0 || tr.Sync }

// Forget drops all queues and events. A forked child calls it, since those are its parent's.
func (tr *Tracker) Forget() {
	every, sync, adopts, spans := tr.Every, tr.Sync, tr.AdoptsQueues, tr.Spans
	*tr = Tracker{}
	tr.Every, tr.Sync, tr.AdoptsQueues, tr.Spans = every, sync, adopts, spans
}

// Ignores reports whether an entry point is frequent, and of no interest to a Tracker.
func Ignores(f *api.Func) bool {
	return f.Traits&api.SetsArgument != 0 || f == &api.Funcs[api.ReleaseEvent]
}

// Before changes the arguments that the driver will get. If it returns an error, the call is not sent, and the program gets that error.
func (tr *Tracker) Before(t *Thread, c *Call, args *api.Args) api.Status {
	c.queue, c.timed, c.waits, c.event = nil, false, false, 0
	switch f := &api.Funcs[c.ID]; {
	case f.Event != api.None:
		if c.queue = tr.queueOf(t, c); c.queue != nil {
			tr.beforeEnqueue(c, f, args)
		}
	case f.Creates == api.Queue:
		t.isProgramThread = true
		if tr.Every != 0 {
			c.askForProfiling(args, &t.properties)
		}
	case f.Traits&api.Waits != 0:
		t.isProgramThread = true
	case c.ID == api.GetEventProfilingInfo && tr.hiding.Load():
		if q := tr.find(t.Ask.Word(c.Platform.Entries[api.GetEventInfo], args[0], api.CL_EVENT_COMMAND_QUEUE)); q != nil && q.hidden {
			return api.CL_PROFILING_INFO_NOT_AVAILABLE
		}
	case c.ID == api.GetCommandQueueInfo && args[1] == api.CL_QUEUE_PROPERTIES_ARRAY && args[3] != 0:
		if q := tr.find(args[0]); q != nil && q.hidden && args[2] >= 8*q.givenWords {
			args[2], args[3] = unsafe.Sizeof(t.properties), uintptr(unsafe.Pointer(&t.properties))
		}
	case asksForReferences(c.ID, args): // the Tracker's events hold references, and so do the objects that they keep alive
		tr.collectInCall(t)
	case c.ID == api.EnqueueWaitForEvents:
		tr.gates.mark(tr.find(args[0]))
	case c.ID == api.SetEventCallback:
		tr.hasCallbacks.Store(true)
	case c.ID == api.ReleaseCommandQueue || c.ID == api.ReleaseContext: // the Tracker's events would keep them alive
		tr.collectInCall(t)
		if c.ID == api.ReleaseCommandQueue {
			tr.count(args[0], -1)
		}
	}
	return api.CL_SUCCESS
}

func asksForReferences(id api.ID, args *api.Args) bool {
	switch id {
	case api.GetContextInfo, api.GetCommandQueueInfo, api.GetMemObjectInfo, api.GetKernelInfo, api.GetEventInfo:
		query := args[1]
		return query == api.CL_CONTEXT_REFERENCE_COUNT || query == api.CL_QUEUE_REFERENCE_COUNT || query == api.CL_MEM_REFERENCE_COUNT ||
			query == api.CL_KERNEL_REFERENCE_COUNT || query == api.CL_EVENT_REFERENCE_COUNT
	}
	return false
}

func (tr *Tracker) beforeEnqueue(c *Call, f *api.Func, args *api.Args) {
	if c.ID != api.EnqueueMarker && args[f.Event-1] != 0 { // the wait list
		tr.gates.mark(c.queue)
	}
	c.timed, c.waits = tr.Every != 0 && tr.due(c.ID, f, args), tr.Sync
	// A marker without an event is an error, and stays one.
	if (c.timed || c.waits) && args[f.Event] == 0 && c.ID != api.EnqueueMarker {
		args[f.Event] = uintptr(unsafe.Pointer(&c.event))
	}
}

// due reports whether to time a command. Commands are grouped by function, queue, kernel and size, and one in Every
// of each group is picked. That is the very first, so that rare commands are timed too. After that its place varies,
// so that a pattern in the program cannot hide some commands from the sample.
func (tr *Tracker) due(id api.ID, f *api.Func, args *api.Args) bool {
	if tr.Every == 1 {
		return true
	}
	const mix = 0x9E3779B97F4A7C15
	likeness := (uintptr(id) + args[0]) * mix
	switch {
	case f.Traits&api.Launches != 0:
		likeness += args[1]
		for i := uintptr(0); id == api.EnqueueNDRangeKernel && args[4] >= bare.PageSize && args[2] <= 3 && i < args[2]; i++ {
			likeness = likeness*mix + api.Word(args[4], i)
		}
	case f.Moves.Direction != api.NoTransfer && f.Params[f.Moves.Extent].Shape == api.Value:
		likeness += args[f.Moves.Extent]
	}
	turn := tr.turns[likeness*mix>>54].Add(1) - 1
	return turn%tr.Every == uint32(uint64(turn/tr.Every)*mix>>33)%tr.Every
}

// After follows a call that has succeeded, before its return is recorded. The time is that of the return.
func (tr *Tracker) After(t *Thread, c *Call, result uintptr, now uint64) {
	switch f := &api.Funcs[c.ID]; {
	case c.timed || c.waits:
		tr.afterEnqueue(t, c, now)
	case f.Creates == api.Queue:
		tr.addQueue(t, c, result)
	case c.ID == api.GetCommandQueueInfo || c.ID == api.SetCommandQueueProperty:
		if q := tr.find(c.Given[0]); q != nil && q.hidden {
			q.hide(c)
		}
	case c.ID == api.CreateCommandBufferKHR:
		tr.buffers.Set(result, uint64(api.Word(c.Given[1], 0)))
	case c.ID == api.RetainCommandQueue:
		tr.count(c.Given[0], 1)
	case c.ID == api.CreateUserEvent:
		tr.gates.open.Add(1)
	case c.ID == api.SetUserEventStatus:
		tr.gates.settle()
	}
}

func (tr *Tracker) afterEnqueue(t *Thread, c *Call, now uint64) {
	entries := &c.Platform.Entries
	if given := c.Given[api.Funcs[c.ID].Event]; given != 0 {
		if c.event = api.Word(given, 0); t.Ask.Do(entries[api.RetainEvent], c.event) != api.CL_SUCCESS {
			c.event = 0
		}
	}
	if c.event == 0 {
		return
	}
	if c.waits && !tr.gates.hold(c.queue) {
		if status, ended := tr.wait(t, c); ended {
			t.Lane.RemarkWord(c.ID, record.WaitedItem, uint64(uint32(status)), now)
		}
	}
	if c.timed {
		c.ticket = tr.tickets.Add(1)
		t.Lane.RemarkWord(c.ID, record.TicketItem, c.ticket, now)
	} else {
		_ = t.Ask.Do(entries[api.ReleaseEvent], c.event)
		c.event = 0
	}
}

// AfterReturnRecorded follows After. It reads the times of earlier commands if the program has just waited for something.
func (tr *Tracker) AfterReturnRecorded(t *Thread, c *Call) {
	f := &api.Funcs[c.ID]
	if c.event != 0 {
		tr.keepUp(t, c)
		tr.keep(t, c)
	}
	if f.Traits&api.Waits != 0 || f.Blocking != api.None && c.Given[f.Blocking] != 0 || c.event != 0 && c.waits || c.sawCompletion() {
		tr.collectInCall(t)
	}
}

// inCallback reports whether the thread may be in a callback, where a driver may hold the lock of any event.
func (tr *Tracker) inCallback(t *Thread) bool {
	return t.Nested || !t.isProgramThread && tr.hasCallbacks.Load()
}

// collectInCall is Collect for a thread that is within one of the program's calls.
func (tr *Tracker) collectInCall(t *Thread) {
	if !tr.inCallback(t) {
		tr.Collect(t)
	}
}

// sawCompletion reports whether the program has just polled an event, and found its command ended.
func (c *Call) sawCompletion() bool {
	return c.ID == api.GetEventInfo && c.Given[1] == api.CL_EVENT_COMMAND_EXECUTION_STATUS && c.Given[3] != 0 && *api.Pointer[int32](c.Given[3]) <= api.CL_COMPLETE
}
