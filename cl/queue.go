package cl

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Queue runs commands on a device, in order unless it was made with [OutOfOrder].
type Queue struct {
	object
	device     *Device
	properties loader.CommandQueueProperties
	pending    pending
	slices     *heldSlices

	launching sync.Mutex // held for the whole of a launch
	history   history
}

// QueueOption changes how a queue is made.
type QueueOption struct{ properties loader.CommandQueueProperties }

// OutOfOrder lets a command start as soon as the events that it comes after are complete.
func OutOfOrder() QueueOption { return QueueOption{loader.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE} }

// Profiling makes [Event.Profile] work.
func Profiling() QueueOption { return QueueOption{loader.CL_QUEUE_PROFILING_ENABLE} }

// NewQueue makes a queue on one of the context's devices.
func (c *Context) NewQueue(device *Device, options ...QueueOption) (*Queue, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	if device == nil || !slices.Contains(c.deviceHandles(), device.Handle()) {
		return nil, fmt.Errorf("cl: a queue's device must be one of its context's, which is on %q: %w", c.devices[0], loader.CL_INVALID_DEVICE)
	}
	q := &Queue{device: device}
	for _, option := range options {
		q.properties |= option.properties
	}
	if offered, err := queryValue[loader.CommandQueueProperties](device.query(loader.CL_DEVICE_QUEUE_PROPERTIES).optional()); err == nil && q.properties&^offered != 0 {
		return nil, unsupported(device, "has no queues with %s", api.Types[api.T_cl_command_queue_properties].NameOf(int64(q.properties&^offered)))
	}
	var handle loader.CommandQueue
	var err error
	if c.has(api.CreateCommandQueueWithProperties) {
		handle, err = loader.CreateCommandQueueWithProperties(c.Handle(), device.Handle(), properties[loader.QueueProperties](loader.CL_QUEUE_PROPERTIES, uintptr(q.properties)))
	} else {
		handle, err = loader.CreateCommandQueue(c.Handle(), device.Handle(), q.properties)
	}
	if err != nil {
		return nil, c.explain(err)
	}
	return c.ownQueue(q, handle)
}

func (c *Context) ownQueue(q *Queue, handle loader.CommandQueue) (*Queue, error) {
	q.slices = &heldSlices{queue: handle, canFlush: !c.flushRunsCommands, byEvent: map[loader.Event]unsafe.Pointer{}}
	runtime.AddCleanup(q, func(h *heldSlices) { go h.outliveQueue() }, q.slices)
	// The release waits for the commands, because only their events tell when the slices of transfers are free.
	q.free = func() error {
		return c.afterCommands([]*Queue{q}, func() error {
			c.mu.Lock()
			c.queues = slices.DeleteFunc(c.queues, func(other *Queue) bool { return other == q })
			c.mu.Unlock()
			q.pending.releasing.Lock()
			defer q.pending.releasing.Unlock()
			q.pending.released = true
			return loader.ReleaseCommandQueue(handle)
		})
	}
	if _, err := own(c, q, api.Queue, uintptr(handle)); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queues = append(c.queues, q)
	return q, nil
}

// Handle returns the cl_command_queue.
func (q *Queue) Handle() loader.CommandQueue { return loader.CommandQueue(q.handle) }

// Context returns the context or the scope that the queue was made in.
func (q *Queue) Context() *Context { return q.scope }

// Device returns the queue's device.
func (q *Queue) Device() *Device { return q.device }

// lockLaunches locks q.launching and returns true, unless that could take for ever. While a gate is open,
// a launch may be stuck in the driver until the calling goroutine ends that gate.
func (q *Queue) lockLaunches() bool {
	if q.launching.TryLock() {
		return true
	}
	if q.context.gated() {
		return false
	}
	q.launching.Lock()
	return true
}

func (q *Queue) inOrder() bool {
	return q.properties&loader.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

// Flush starts the commands that the driver is holding back. There is no need to call it before a wait.
func (q *Queue) Flush() error {
	if err := base(q).acquire(); err != nil {
		return err
	}
	defer q.release()
	return q.context.explain(loader.Flush(q.Handle()))
}

// Finish waits until every command in the queue is complete. For a wait that can be cancelled, use [Queue.Marker].
func (q *Queue) Finish() error {
	if err := base(q).acquire(); err != nil {
		return err
	}
	defer q.release()
	checkpoint, earlier := q.checkpoint(), q.pending.snapshot()
	err := q.context.explain(loader.Finish(q.Handle()))
	if err == nil {
		q.confirm(checkpoint, true)
		for _, e := range earlier { // on rusticl, a poll could still find them running
			e.wait()
		}
	}
	q.sweep()
	return err
}

// Marker returns an event that completes when the given events have. With no events, it completes when all earlier commands have.
func (q *Queue) Marker(after ...*Event) (*Event, error) {
	var c command
	if err := c.begin(q, after, true); err != nil {
		return nil, err
	}
	return c.end(c.enqueueMarker(q.Handle()))
}

// markEvenIfClosed is Marker for this package's own use. It returns nil if the queue has been released or refuses.
func (q *Queue) markEvenIfClosed() *Event {
	var c command
	c.start(q, true)
	marker, _ := c.finish(q.whileValid(c.enqueueMarker))
	return marker
}

func (c *command) enqueueMarker(queue loader.CommandQueue) error {
	if c.q.context.has(api.EnqueueMarkerWithWaitList) {
		return loader.EnqueueMarkerWithWaitList(queue, c.count, c.list, c.out)
	}
	if c.count > 0 {
		if err := loader.EnqueueWaitForEvents(queue, c.count, c.list); err != nil {
			return err
		}
	}
	return loader.EnqueueMarker(queue, c.out)
}

// Barrier holds later commands back until the given events are complete. With no events, it does so until all earlier commands are.
func (q *Queue) Barrier(after ...*Event) error {
	var c command
	if err := c.begin(q, after, false); err != nil {
		return err
	}
	var err error
	switch {
	case q.context.has(api.EnqueueBarrierWithWaitList):
		err = loader.EnqueueBarrierWithWaitList(q.Handle(), c.count, c.list, c.out)
	case c.count > 0:
		err = loader.EnqueueWaitForEvents(q.Handle(), c.count, c.list)
	default:
		err = loader.EnqueueBarrier(q.Handle())
	}
	return noEvent(c.end(err))
}

// Close waits for the queue's commands and releases it. While any command waits for an open user event,
// Close does not wait: the queue is released later, when its commands are over.
func (q *Queue) Close() error { return base(q).close() }

// CloseContext is Close, except that it returns the cause as soon as ctx ends. Closing then goes on by itself.
func (q *Queue) CloseContext(ctx context.Context) error { return base(q).closeContext(ctx) }
