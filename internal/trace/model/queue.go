package model

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Queue is how far a command queue has got, as far as the program's own waits show.
// Its commands are numbered from 1, in the order of their enqueues.
type Queue struct {
	Object *Object
	// OutOfOrder is also set for a queue whose properties are not known.
	OutOfOrder bool

	enqueued position
	finished position // every command up to here has finished
	// In an out-of-order queue, finishedAlone counts the later commands that have finished,
	// and barrier is the last command that all later ones wait for.
	finishedAlone, barrier position

	launches [keptLaunches]launchGroup
	newest   int  // in launches
	busy     bool // it is among its process's busyQueues
}

// position counts a queue's commands, and the launches among them.
type position struct{ commands, launches uint64 }

// command is what an event stands for.
type command struct {
	position // its own number, and the launches up to and including it
	// follows is the part of the queue that has finished once this command has.
	follows  position
	isLaunch bool
	finished bool // by a wait of its own
}

// IsEmpty reports whether waits have seen all of the queue's commands finish.
func (q *Queue) IsEmpty() bool { return q.finished.commands == q.enqueued.commands }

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

// progressEffectOf returns the effect of a function that tells how far commands have got, or nil.
func progressEffectOf(id api.ID) func(*Process, *Call) {
	switch id {
	case api.Finish:
		return func(_ *Process, c *Call) {
			if c.Queue != nil {
				c.Queue.Queue.finishThrough(c.Queue.Queue.enqueued)
			}
		}
	case api.WaitForEvents:
		return func(_ *Process, c *Call) { finishEvents(c) }
	case api.SetCommandQueueProperty:
		return func(_ *Process, c *Call) {
			if c.Queue != nil && c.Number("enable") != 0 && c.Number("properties")&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
				c.Queue.Queue.OutOfOrder = true
			}
		}
	}
	return nil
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
	q.enqueued.commands++
	cmd := command{isLaunch: c.Is(api.Launches) && c.Kernel != nil}
	if cmd.isLaunch {
		p.addLaunch(c, q)
	}
	cmd.position, cmd.follows = q.enqueued, q.enqueued
	if q.OutOfOrder {
		cmd.follows = q.orderOutOfOrder(c)
	}
	if c.NumberAt(c.Func.Blocking) != 0 || c.syncSucceeded() {
		q.finish(&cmd)
		finishEvents(c)
	}
	for _, event := range c.Made {
		event.Queue, event.command, event.Name = q, cmd, c.KernelName()
	}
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

// syncSucceeded reports whether --sync has waited for the call's command, and that has run well.
func (c *Call) syncSucceeded() bool {
	status, waited := c.Raw.Word(record.WaitedItem)
	return waited && api.Status(status) == api.CL_SUCCESS
}

// orderOutOfOrder returns the part of an out-of-order queue that its newest command waits for.
func (q *Queue) orderOutOfOrder(c *Call) position {
	switch c.ID {
	case api.EnqueueBarrier, api.EnqueueBarrierWithWaitList:
		if c.Number("num_events_in_wait_list") == 0 {
			q.barrier = q.enqueued
		}
	case api.EnqueueMarker, api.EnqueueMarkerWithWaitList:
		if c.Number("num_events_in_wait_list") == 0 {
			return q.enqueued
		}
	}
	return q.barrier
}

// finishEvents notes that the commands of all the events in a call's arguments have finished.
func finishEvents(c *Call) {
	for _, u := range c.Uses {
		if u.Kind == api.Event && u.Queue != nil {
			u.Queue.finish(&u.command)
		}
	}
}

func (q *Queue) finish(cmd *command) {
	q.finishThrough(cmd.follows)
	if cmd.finished || cmd.commands <= q.finished.commands {
		return
	}
	cmd.finished = true
	q.finishedAlone.commands++
	if cmd.isLaunch {
		q.finishLaunch(cmd.launches)
	}
	if q.finished.commands+q.finishedAlone.commands == q.enqueued.commands {
		q.finishThrough(q.enqueued)
	}
}

func (q *Queue) finishThrough(to position) {
	if to.commands <= q.finished.commands {
		return
	}
	q.finished = to
	// The commands that finished alone may lie on either side. Forgetting them errs towards "unfinished".
	if q.finishedAlone.commands > 0 {
		q.finishedAlone = position{}
		for i := range q.launches {
			q.launches[i].finishedAlone = 0
		}
	}
}
