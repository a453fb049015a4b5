package model

import (
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Queue is how far a command queue has got, as far as the program's own calls prove.
// Its commands are numbered from 1, in the order in which their enqueues returned.
type Queue struct {
	Object *Object
	// OutOfOrder is also set for a queue whose properties are not known.
	OutOfOrder bool

	pending []Command // in order; the first has not finished, but a later one may have
	// The numbers of the last command that was enqueued, the last that was flushed,
	// and the last up to which all have finished.
	enqueued, flushed, finished uint64
	// barrier stands for the last barrier of an out-of-order queue. All later commands wait for it.
	barrier   *Object
	busy      bool          // it is among its process's busyQueues
	lastEnded time.Duration // of the commands that were timed
}

// eventState is what an event stands for.
type eventState struct {
	number  uint64 // of its command
	follows uint64 // the commands of the queue up to this number finish no later than it does
	// finished is set for a user event that has a status, and for a command whose own event a wait has seen.
	finished bool
}

// IsEmpty reports whether all of the queue's commands are known to have finished.
func (q *Queue) IsEmpty() bool { return len(q.pending) == 0 }

// isPending reports whether an event is a user event without a status, or stands for a command that may not have finished.
func (o *Object) isPending() bool {
	if o.Queue == nil {
		return !o.event.finished && o.Made.Func == &api.Funcs[api.CreateUserEvent]
	}
	return !o.event.finished && o.event.number > o.Queue.finished
}

func (p *Process) describeQueue(c *Call, queue *Object) {
	const deviceParam, propertiesParam = 1, 2 // in all the functions that create queues
	queue.Device, queue.Flags = p.DeviceOf(c.Raw.Args[deviceParam]), c.Raw.Args[propertiesParam]
	if c.Func.Params[propertiesParam].Shape == api.Properties {
		queue.Flags = c.Property(propertiesParam, api.CL_QUEUE_PROPERTIES)
	}
	queue.Queue = &Queue{Object: queue, OutOfOrder: queue.Flags&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0}
}

// queueOf returns the queue in a call's first argument, or nil. A call that succeeds proves that there is one.
func (p *Process) queueOf(c *Call) *Object {
	handle := c.Raw.Args[0]
	queue := p.objectOfKind(handle, api.Queue)
	if queue == nil {
		if other := p.Object(handle); !c.Succeeded() || other != nil && !other.Ended() {
			return nil
		}
		queue = p.addUnseen(handle, api.Queue)
	}
	if queue.Queue == nil {
		queue.Queue = &Queue{Object: queue, OutOfOrder: true}
	}
	return queue
}

// enqueue adds a call's command to its queue.
func (p *Process) enqueue(c *Call) {
	if c.ID == api.EnqueueCommandBufferKHR {
		c.Queue = commandBufferQueue(c)
	}
	if c.Queue == nil || c.Queue.Queue == nil {
		return
	}
	q := c.Queue.Queue
	follows, waitsFor := q.predecessors(c)
	q.enqueued++
	if follows == q.enqueued-1 {
		follows++
	}
	status, synced := c.Raw.Word(record.WaitedItem) // --sync has waited for the command
	p.synced = p.synced || synced
	state := eventState{q.enqueued, follows, c.Blocks() || synced && api.Status(status) == api.CL_SUCCESS}
	for _, event := range c.Made {
		event.Queue, event.event, event.Name = q, state, c.KernelName()
	}
	if state.finished {
		q.flush()
		p.finishThrough(q, follows)
		p.finishEvents(waitsFor...)
		return
	}
	if q.OutOfOrder && c.IsBarrier() {
		q.barrier = &Object{Kind: api.Event, Queue: q, event: state}
		if len(c.Made) > 0 {
			q.barrier = c.Made[0]
		}
	}
	p.addCommand(q, c, waitsFor)
}

// IsBarrier reports whether all the later commands of a queue wait for the call's, even if the queue is out of order.
func (c *Call) IsBarrier() bool {
	return c.ID == api.EnqueueBarrier || c.ID == api.EnqueueBarrierWithWaitList || c.ID == api.EnqueueWaitForEvents
}

// WaitsForAll reports whether the call's command waits for all the earlier ones of its queue, even if the queue is out of order.
func (c *Call) WaitsForAll() bool {
	return c.Is(api.Marker) && c.Func.Since != 0 && c.Number("num_events_in_wait_list")+c.Number("num_events") == 0
}

// predecessors returns what a call's command has to wait for: the queue's commands up to a number, and some pending events.
func (q *Queue) predecessors(c *Call) (follows uint64, events []*Object) {
	if !q.OutOfOrder || c.WaitsForAll() {
		follows = q.enqueuedBefore(c.Start)
	} else if b := q.barrier; b != nil && b.isPending() && b.event.number <= q.enqueuedBefore(c.Start) {
		events = append(events, b)
	}
	for i := range c.Uses {
		if e := c.Uses[i].Object; e.Kind == api.Event && e.isPending() && (e.Queue != q || e.event.number > follows) {
			events = append(events, e)
		}
	}
	return follows, events
}

// enqueuedBefore returns the number of the last command that was surely in the queue at some time.
// Two calls that overlap may have reached the driver in either order.
func (q *Queue) enqueuedBefore(t time.Duration) uint64 {
	number := q.enqueued
	for i := len(q.pending) - 1; i >= 0 && q.pending[i].returned > t; i-- {
		number = q.pending[i].first - 1
	}
	return number
}

// commandBufferQueue returns the queue that a command buffer is enqueued on: the first that the call
// names, or else the one that the buffer was made for.
func commandBufferQueue(c *Call) *Object {
	if queue := c.First(api.Queue); queue != nil {
		return queue
	}
	if buffer := c.First(api.CommandBuffer); buffer != nil && buffer.Parent != nil && buffer.Parent.Kind == api.Queue {
		return buffer.Parent
	}
	return nil
}

// maxBusyQueues is how many queues of a process keep their commands in detail.
const maxBusyQueues = 128

func (p *Process) addBusyQueue(q *Queue) {
	p.busyQueues = slices.DeleteFunc(p.busyQueues, func(other *Queue) bool {
		other.busy = !other.IsEmpty()
		return !other.busy
	})
	if len(p.busyQueues) == maxBusyQueues {
		oldest := p.busyQueues[0]
		oldest.summarize(len(oldest.pending))
		oldest.pending, oldest.busy = slices.Clone(oldest.pending), false
		p.busyQueues = slices.Delete(p.busyQueues, 0, 1)
	}
	q.busy = true
	p.busyQueues = append(p.busyQueues, q)
}

// BusyQueues returns the last few queues that have unfinished launches.
func (p *Process) BusyQueues() []*Queue {
	const shown = 8
	busy := slices.DeleteFunc(slices.Clone(p.busyQueues), func(q *Queue) bool { return q.UnfinishedLaunches() == 0 })
	return busy[max(len(busy)-shown, 0):]
}
