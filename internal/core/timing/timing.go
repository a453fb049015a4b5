// Package timing follows commands after their enqueue: it records their times on the device, and can wait for each.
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
)

// The variables that ask a recording to watch, and any program on cleat to be strict.
const (
	TimeVariable  = "CLEAT_DEVICE_TIME"
	SyncVariable  = "CLEAT_SYNC"
	CheckVariable = "CLEAT_CHECK"
)

// Flag reads a variable that is off when it is empty, 0, false, no or off.
func Flag(value []byte) bool {
	var lower [5]byte
	for i := range min(len(value), len(lower)) {
		lower[i] = value[i] | 0x20
	}
	text := bare.String(lower[:min(len(value), len(lower))])
	return text != "" && text != "0" && text != "false" && text != "no" && text != "off"
}

// MaxEvery is the sparsest sampling.
const MaxEvery = 1 << 20

// Rate reads TimeVariable, which is a number or a Flag.
func Rate(value []byte) uint32 {
	if !Flag(value) {
		return 0
	}
	if n, _ := record.Number(value, 10); value[0] <= '9' && n > 0 {
		return uint32(min(n, MaxEvery))
	}
	return 1
}

// Tracker holds what is known about a process's queues.
type Tracker struct {
	Every uint32 // one command in so many is timed, or none if it is 0
	Sync  bool

	lock     bare.Lock
	byHandle bare.Table
	queues   atomic.Uintptr // the newest
	spare    *command
	tickets  atomic.Uint64
	pending  atomic.Int64
	looked   atomic.Uint64 // see keepUp
	hiding   atomic.Bool
	turns    [1024]atomic.Uint32 // see due

	gates     gates
	callbacks atomic.Bool // the program has asked for some
}

// Thread is what one thread watches with. C writes into it.
type Thread struct {
	Ask    *dispatch.Asker
	Lane   *record.Lane
	Nested bool // the call is made from within another

	waits      bool // it has done what no callback may, so it is the program's own
	impatient  bool
	properties check.Properties // for the driver, in place of the program's
}

// Call is a call on its way through a Tracker. C writes into it.
type Call struct {
	ID       api.ID
	Platform *dispatch.Platform
	Given    *api.Args // the arguments that the program gave

	queue        *queue
	timed, waits bool
	event        uintptr // made for the Tracker alone, or retained by it
	ticket       uint64
}

// Active reports whether there is anything to do.
func (w *Tracker) Active() bool { return w.Every != 0 || w.Sync }

// Ignores reports whether an entry point is frequent, and of no interest to a Tracker.
func Ignores(f *api.Func) bool {
	return f.Traits&api.SetsArgument != 0 || f == &api.Funcs[api.ReleaseEvent]
}

// Before changes the arguments that the driver will get. If it returns an error, the program gets that instead.
func (w *Tracker) Before(t *Thread, c *Call, args *api.Args) api.Status {
	c.queue, c.timed, c.waits, c.event = nil, false, false, 0
	switch f := &api.Funcs[c.ID]; {
	case f.Event != api.None:
		if c.queue = w.find(args[0]); c.queue != nil {
			w.beforeEnqueue(c, f, args)
		}
	case f.Creates == api.Queue:
		if t.waits = true; w.Every != 0 {
			c.askForProfiling(args, &t.properties)
		}
	case f.Traits&api.Waits != 0:
		t.waits = true
	case c.ID == api.GetEventProfilingInfo && w.hiding.Load():
		if q := w.find(t.Ask.Word(c.Platform.Entries[api.GetEventInfo], args[0], api.CL_EVENT_COMMAND_QUEUE)); q != nil && q.hidden {
			return api.CL_PROFILING_INFO_NOT_AVAILABLE
		}
	case c.ID == api.GetCommandQueueInfo && args[1] == api.CL_QUEUE_PROPERTIES_ARRAY && args[3] != 0:
		if q := w.find(args[0]); q != nil && q.hidden && args[2] >= 8*q.givenWords {
			args[2], args[3] = unsafe.Sizeof(t.properties), uintptr(unsafe.Pointer(&t.properties))
		}
	case c.ID == api.EnqueueWaitForEvents:
		w.gates.pass(w.find(args[0]))
	case c.ID == api.SetEventCallback:
		w.callbacks.Store(true)
	case c.ID == api.ReleaseCommandQueue || c.ID == api.ReleaseContext: // events would keep them alive
		w.collectInCall(t)
		if c.ID == api.ReleaseCommandQueue {
			w.count(args[0], -1)
		}
	}
	return api.CL_SUCCESS
}

func (w *Tracker) beforeEnqueue(c *Call, f *api.Func, args *api.Args) {
	if c.ID != api.EnqueueMarker && args[f.Event-1] != 0 { // the wait list
		w.gates.pass(c.queue)
	}
	c.timed, c.waits = w.Every != 0 && w.due(c.ID, f, args), w.Sync
	// A marker without an event is an error, and stays one.
	if (c.timed || c.waits) && args[f.Event] == 0 && c.ID != api.EnqueueMarker {
		args[f.Event] = uintptr(unsafe.Pointer(&c.event))
	}
}

// due picks one of each Every commands that are alike: the very first, and later at a place that varies,
// so that rare commands are timed too and no rhythm of the program's can hide from it.
func (w *Tracker) due(id api.ID, f *api.Func, args *api.Args) bool {
	if w.Every == 1 {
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
	turn := w.turns[likeness*mix>>54].Add(1) - 1
	return turn%w.Every == uint32(uint64(turn/w.Every)*mix>>33)%w.Every
}

// After follows a call that has succeeded, before its return is recorded. The time is that of the return.
func (w *Tracker) After(t *Thread, c *Call, result uintptr, now uint64) {
	switch f := &api.Funcs[c.ID]; {
	case c.timed || c.waits:
		w.afterEnqueue(t, c, now)
	case f.Creates == api.Queue:
		w.addQueue(t, c, result)
	case c.ID == api.GetCommandQueueInfo || c.ID == api.SetCommandQueueProperty:
		if q := w.find(c.Given[0]); q != nil && q.hidden {
			q.hide(c)
		}
	case c.ID == api.RetainCommandQueue:
		w.count(c.Given[0], 1)
	case c.ID == api.CreateUserEvent:
		w.gates.open.Add(1)
	case c.ID == api.SetUserEventStatus:
		w.gates.settle()
	}
}

func (w *Tracker) afterEnqueue(t *Thread, c *Call, now uint64) {
	entries := &c.Platform.Entries
	if given := c.Given[api.Funcs[c.ID].Event]; given != 0 {
		if c.event = api.Word(given, 0); t.Ask.Do(entries[api.RetainEvent], c.event) != api.CL_SUCCESS {
			c.event = 0
		}
	}
	if c.event == 0 {
		return
	}
	if c.waits && !w.gates.hold(c.queue) {
		if status, ended := w.wait(t, c); ended {
			t.Lane.RemarkWord(c.ID, record.WaitedItem, uint64(uint32(status)), now)
		}
	}
	if c.timed {
		c.ticket = w.tickets.Add(1)
		t.Lane.RemarkWord(c.ID, record.TicketItem, c.ticket, now)
	} else {
		_ = t.Ask.Do(entries[api.ReleaseEvent], c.event)
		c.event = 0
	}
}

// AfterReturnRecorded follows After, once the return is recorded.
func (w *Tracker) AfterReturnRecorded(t *Thread, c *Call) {
	f := &api.Funcs[c.ID]
	if c.event != 0 {
		w.keepUp(t, c)
		w.keep(t, c)
	}
	if f.Traits&api.Waits != 0 || f.Blocking != api.None && c.Given[f.Blocking] != 0 || c.event != 0 && c.waits || c.sawCompletion() {
		w.collectInCall(t)
	}
}

// inCallback reports whether the thread may be in a callback, where a driver may hold the lock of any event.
func (w *Tracker) inCallback(t *Thread) bool { return t.Nested || !t.waits && w.callbacks.Load() }

func (w *Tracker) collectInCall(t *Thread) {
	if !w.inCallback(t) {
		w.Collect(t)
	}
}

func (c *Call) sawCompletion() bool {
	return c.ID == api.GetEventInfo && c.Given[1] == api.CL_EVENT_COMMAND_EXECUTION_STATUS && c.Given[3] != 0 && *api.Pointer[int32](c.Given[3]) <= api.CL_COMPLETE
}
