package timing

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// queue is what a Tracker knows about a command queue. It is never freed, because events can outlive their queue.
// The next command queue at the same address takes it over.
type queue struct {
	next       *queue
	handle     uintptr
	platform   *dispatch.Platform
	references atomic.Int64 // how many the program holds
	outOfOrder bool
	gate       atomic.Uint64 // one more than the epoch of gates in which it was last held back, or 0

	// hidden says that the program did not ask for profiling. given is the property list that its queries must see.
	hidden     bool
	given      check.Properties
	givenWords uintptr

	collecting bare.Lock
	waiting    atomic.Int64 // the length of the list

	// The rest is under the Tracker's lock.
	first, last *command
	thread      uint32 // the thread that added the last command
	shuffled    bool   // several threads have added commands, so the list may not be in the driver's order
}

func (tr *Tracker) find(handle uintptr) *queue {
	return api.Pointer[queue](uintptr(tr.byHandle.Get(handle)))
}

// queueOf returns the queue of an enqueue, or nil if its commands are not followed.
func (tr *Tracker) queueOf(t *Thread, c *Call) *queue {
	handle := c.Given[0]
	if c.ID == api.EnqueueCommandBufferKHR {
		if handle = uintptr(tr.buffers.Get(c.Given[2])); c.Given[0] != 0 && c.Given[1] != 0 {
			handle = api.Word(c.Given[1], 0)
		}
		return tr.find(handle)
	}
	if q := tr.find(handle); q != nil || !tr.AdoptsQueues {
		return q
	}
	if tr.Every != 0 && t.Ask.Long(c.Platform.Entries[api.GetCommandQueueInfo], handle, api.CL_QUEUE_PROPERTIES)&api.CL_QUEUE_PROFILING_ENABLE != 0 {
		tr.lock.Lock()
		if q := tr.takeOver(handle, c.Platform); q != nil {
			q.outOfOrder = true // another queue may take its address unseen
		}
		tr.lock.Unlock()
	}
	return tr.find(handle)
}

// takeOver returns the queue for a handle, or nil without memory. The caller holds the lock.
func (tr *Tracker) takeOver(handle uintptr, p *dispatch.Platform) *queue {
	q := tr.find(handle)
	if q == nil {
		if q = bare.New[queue](); q == nil {
			return nil
		}
		q.next = tr.newest()
		tr.queues.Store(uintptr(unsafe.Pointer(q)))
	}
	q.handle, q.platform = handle, p
	tr.byHandle.Set(handle, uint64(uintptr(unsafe.Pointer(q))))
	return q
}

func (tr *Tracker) newest() *queue { return api.Pointer[queue](tr.queues.Load()) }

func (tr *Tracker) count(handle uintptr, change int64) {
	if q := tr.find(handle); q != nil {
		q.references.Add(change)
	}
}

// queueFlags returns the CL_QUEUE_PROPERTIES with which a queue is made.
func (c *Call) queueFlags() uintptr {
	if c.ID == api.CreateCommandQueue {
		return c.Given[2]
	}
	return api.PropertyValue(c.Given[2], api.CL_QUEUE_PROPERTIES)
}

func (c *Call) lacksProfiling() bool {
	return c.queueFlags()&(api.CL_QUEUE_PROFILING_ENABLE|api.CL_QUEUE_ON_DEVICE) == 0
}

func (c *Call) askForProfiling(args *api.Args, room *check.Properties) {
	switch flags := c.queueFlags() | api.CL_QUEUE_PROFILING_ENABLE; {
	case !c.lacksProfiling():
	case c.ID == api.CreateCommandQueue:
		args[2] = flags
	default:
		args[2] = room.With(args[2], api.CL_QUEUE_PROPERTIES, flags)
	}
}

func (tr *Tracker) addQueue(t *Thread, c *Call, handle uintptr) {
	hidden := tr.Every != 0 && c.lacksProfiling()
	echoes := hidden && c.echoesList(t)
	tr.lock.Lock()
	if q := tr.takeOver(handle, c.Platform); q != nil {
		q.references.Store(1)
		q.outOfOrder = c.queueFlags()&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0
		q.hidden, q.givenWords = hidden, 0
		if list := c.Given[2]; echoes {
			n := copy(q.given[:], unsafe.Slice(api.Pointer[uintptr](list), api.PropertyWords(list)))
			q.given[n], q.givenWords = 0, uintptr(n+1)
		}
		tr.hiding.Store(tr.hiding.Load() || q.hidden)
	}
	tr.lock.Unlock()
}

// echoesList reports whether the driver would have answered CL_QUEUE_PROPERTIES_ARRAY with the program's list.
// Drivers differ about an empty one, so a queue is made to find out.
func (c *Call) echoesList(t *Thread) bool {
	entries, list := &c.Platform.Entries, c.Given[2]
	if c.ID == api.CreateCommandQueue || list == 0 || api.PropertyWords(list) > 0 {
		return c.ID != api.CreateCommandQueue && list != 0
	}
	var answer [1]uintptr
	trial := t.Ask.Make(entries[c.ID], c.Given[0], c.Given[1], list)
	echoes := trial == 0 || len(t.Ask.Words(entries[api.GetCommandQueueInfo], trial, api.CL_QUEUE_PROPERTIES_ARRAY, answer[:])) > 0
	if trial != 0 {
		_ = t.Ask.Do(entries[api.ReleaseCommandQueue], trial)
	}
	return echoes
}

// hide makes the answer to a question about the queue what it would have been without profiling.
func (q *queue) hide(c *Call) {
	flags := c.Given[3]
	switch {
	case c.ID == api.SetCommandQueueProperty:
		q.hidden = c.Given[1]&api.CL_QUEUE_PROFILING_ENABLE == 0
	case c.Given[1] == api.CL_QUEUE_PROPERTIES_ARRAY:
		_ = dispatch.Answer(unsafe.String((*byte)(unsafe.Pointer(&q.given)), 8*q.givenWords), c.Given[2], c.Given[3], c.Given[4]) // the driver has checked the room
		return
	case c.Given[1] != api.CL_QUEUE_PROPERTIES:
		return
	}
	if flags != 0 {
		*api.Pointer[uint64](flags) &^= api.CL_QUEUE_PROFILING_ENABLE
	}
}
