package cl

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Queue runs commands on a device, in order unless it was made with [OutOfOrder].
type Queue struct {
	object
	device     *Device
	properties loader.CommandQueueProperties
	pending    pending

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
	if offered, err := queryValue[loader.CommandQueueProperties](device.query(loader.CL_DEVICE_QUEUE_PROPERTIES)); err == nil && q.properties&^offered != 0 {
		return nil, unsupported(device, "has no queues with %s", api.Types[api.T_cl_command_queue_properties].NameOf(int64(q.properties&^offered)))
	}
	handle, err := loader.CreateCommandQueueWithProperties(c.Handle(), device.Handle(), properties[loader.QueueProperties](loader.CL_QUEUE_PROPERTIES, uintptr(q.properties)))
	if errors.Is(err, errors.ErrUnsupported) {
		handle, err = loader.CreateCommandQueue(c.Handle(), device.Handle(), q.properties)
	}
	if err != nil {
		return nil, c.explain(err)
	}
	return c.ownQueue(q, handle)
}

func (c *Context) ownQueue(q *Queue, handle loader.CommandQueue) (*Queue, error) {
	// Transfers hold on to slices until their events are seen to be complete.
	q.free = func() error {
		return c.unlessGated(func() error {
			q.drain()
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

// Context returns the queue's context.
func (q *Queue) Context() *Context { return q.context }

// Device returns the queue's device.
func (q *Queue) Device() *Device { return q.device }

func (q *Queue) inOrder() bool {
	return q.properties&loader.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

// Flush starts the commands that the driver is holding back. Waits do so by themselves.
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
	launches, earlier := q.launches(), q.pending.snapshot()
	err := q.context.explain(loader.Finish(q.Handle()))
	if err == nil {
		q.history.clear(launches)
		for _, e := range earlier { // rusticl may not yet admit that they are complete
			e.wait()
		}
	}
	q.sweep()
	return err
}

// Marker returns an event that is complete when some events are, or without any, when all earlier commands are.
func (q *Queue) Marker(after ...*Event) (*Event, error) {
	var c command
	if err := c.begin(q, after, true); err != nil {
		return nil, err
	}
	err := loader.EnqueueMarkerWithWaitList(q.Handle(), c.count, c.list, c.out)
	if errors.Is(err, errors.ErrUnsupported) {
		if err = c.holdBack(); err == nil {
			err = loader.EnqueueMarker(q.Handle(), c.out)
		}
	}
	return c.end(err)
}

// Barrier holds later commands back until some events are complete, or without any, until all earlier commands are.
func (q *Queue) Barrier(after ...*Event) error {
	var c command
	if err := c.begin(q, after, false); err != nil {
		return err
	}
	err := loader.EnqueueBarrierWithWaitList(q.Handle(), c.count, c.list, nil)
	if errors.Is(err, errors.ErrUnsupported) {
		if err = c.holdBack(); err == nil && c.count == 0 {
			err = loader.EnqueueBarrier(q.Handle())
		}
	}
	_, err = c.end(err)
	return err
}

// holdBack is how OpenCL 1.1 makes a queue wait.
func (c *command) holdBack() error {
	if c.count == 0 {
		return nil
	}
	return loader.EnqueueWaitForEvents(c.q.Handle(), c.count, c.list)
}

// Close waits for the queue's commands and releases it. While a user event is open, that is left to [Context.Close].
func (q *Queue) Close() error { return base(q).close() }
