package cl

import (
	"errors"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Queue runs commands on a device, in order.
type Queue struct {
	object
	device *Device
}

// QueueOption changes how a queue is made.
type QueueOption func(*loader.CommandQueueProperties)

// NewQueue makes a queue on one of the context's devices.
func (c *Context) NewQueue(device *Device, options ...QueueOption) (*Queue, error) {
	if err := c.acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	if device == nil || !slices.ContainsFunc(c.devices, func(d *Device) bool { return d.handle == device.handle }) {
		return nil, errors.New("cl: a queue's device must be one that its context was made on")
	}
	var properties loader.CommandQueueProperties
	for _, option := range options {
		option(&properties)
	}
	handle, err := loader.CreateCommandQueue(c.Handle(), device.handle, properties)
	if err != nil {
		return nil, err
	}
	q := &Queue{device: device}
	return q, c.adopt(&q.object, api.Queue, uintptr(handle))
}

// Handle returns the cl_command_queue.
func (q *Queue) Handle() loader.CommandQueue { return loader.CommandQueue(q.handle) }

// Finish waits until every command in the queue is complete.
func (q *Queue) Finish() error {
	if err := q.acquire(); err != nil {
		return err
	}
	defer q.release()
	return loader.Finish(q.Handle())
}

// Close releases the queue. Its commands still run.
func (q *Queue) Close() error { return q.close() }
