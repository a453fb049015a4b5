package cltest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
)

type queue struct {
	unfinished map[*event]bool
	barrier    *event // that later commands follow; on an in-order queue that is each command
}

// event is a command, or a user event.
type event struct {
	commandType uint32
	status      api.Status
	done        chan struct{}
	times       [5]uint64 // from CL_PROFILING_COMMAND_QUEUED on
	callbacks   []func(api.Status)
}

const queueProperties = api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | api.CL_QUEUE_PROFILING_ENABLE

func init() {
	provide(createQueue, api.CreateCommandQueue, api.CreateCommandQueueWithProperties)
	provide(func(c *call) uintptr { return c.enqueue(api.CL_COMMAND_MARKER, nil) }, api.EnqueueMarker, api.EnqueueMarkerWithWaitList)
	provide(func(c *call) uintptr { return c.enqueue(api.CL_COMMAND_BARRIER, nil) }, api.EnqueueBarrier, api.EnqueueBarrierWithWaitList, api.EnqueueWaitForEvents)
	provide(finish, api.Finish)
	provide(waitForEvents, api.WaitForEvents)
	provide(createUserEvent, api.CreateUserEvent)
	provide(setUserEventStatus, api.SetUserEventStatus)
	provide(setEventCallback, api.SetEventCallback)
}

func createQueue(c *call) uintptr {
	properties := c.arg("properties")
	if c.id == api.CreateCommandQueueWithProperties {
		properties = api.PropertyValue(properties, api.CL_QUEUE_PROPERTIES)
	}
	need(properties&^queueProperties == 0, api.CL_INVALID_VALUE)
	return c.create(api.Queue, c.subject(), &object{flags: uint64(properties), queue: &queue{unfinished: map[*event]bool{}}})
}

var epoch = time.Now()

func now() uint64 { return uint64(time.Since(epoch) + time.Second) }

// waitList returns the call's events. They belong to the context of its first argument.
func (c *call) waitList() (events []*event) {
	count, list, invalid := c.arg("num_events_in_wait_list", "num_events"), c.arg("event_wait_list", "event_list"), api.CL_INVALID_EVENT_WAIT_LIST
	if c.Index("event_list") != api.None {
		need(count != 0 && list != 0, api.CL_INVALID_VALUE)
		invalid = api.CL_INVALID_EVENT
	}
	need((count == 0) == (list == 0), invalid)
	first := c.subject()
	for _, handle := range sliceAt[uintptr](list, count) {
		o := c.objects[handle]
		need(o != nil && o.event != nil, invalid)
		first = cmp.Or(first, o)
		need(o.context == first.context, api.CL_INVALID_CONTEXT)
		events = append(events, o.event)
	}
	return events
}

// enqueue starts a command that uses some objects. Its work runs without the lock, and is nil if it only orders others.
func (c *call) enqueue(commandType uint32, work func() api.Status, uses ...*object) uintptr {
	q, listed := c.subject(), c.waitList()
	need(c.id != api.EnqueueMarker || c.arg("event") != 0, api.CL_INVALID_VALUE)
	e := &event{commandType: commandType, status: api.CL_SUBMITTED, done: make(chan struct{}), times: [5]uint64{now(), now()}}
	inOrder := q.flags&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
	var earlier []*event
	if work == nil && listed == nil && !inOrder {
		earlier = slices.Collect(maps.Keys(q.queue.unfinished))
	} else if q.queue.barrier != nil {
		earlier = []*event{q.queue.barrier}
	}
	if q.queue.unfinished[e] = true; inOrder || commandType == api.CL_COMMAND_BARRIER {
		q.queue.barrier = e
	}
	uses = append(uses, q)
	if address := c.arg("event"); address != 0 {
		own := &object{event: e}
		put(address, c.create(api.Event, q, own))
		uses = append(uses, own)
	}
	for _, o := range uses {
		o.holders++
	}
	go c.run(command{e, q.queue, earlier, listed, c.holds[futureCall{c.id, c.calls[c.id]}], work, uses})
	if c.Blocking != api.None && c.args[c.Blocking] != 0 {
		if c.await(e); e.status < 0 {
			c.retract()
			panic(e.status)
		}
	}
	return 0
}

// retract takes back the event of a blocking call that fails.
func (c *call) retract() {
	if address := c.arg("event"); address != 0 {
		o := c.objects[api.Word(address, 0)]
		o.references = 0
		c.later = c.collect(o)
		put(address, uintptr(0))
	}
}

type command struct {
	*event
	queue   *queue
	earlier []*event // whose failure does not spread to it
	listed  []*event
	hold    <-chan struct{}
	work    func() api.Status
	uses    []*object
}

func (d *Device) run(c command) {
	wait := func(done <-chan struct{}) {
		select {
		case <-done:
		case <-d.lost:
		}
	}
	for _, e := range c.earlier {
		<-e.done
	}
	for _, e := range c.listed {
		wait(e.done)
	}
	if c.hold != nil {
		wait(c.hold)
	}
	// A Go function that stands for a kernel may end its goroutine, as t.Fatal does.
	status, started := api.CL_OUT_OF_RESOURCES, now()
	defer func() { d.complete(c, status, started) }()
	switch {
	case d.isLost():
		status = api.NvidiaFault
	case slices.ContainsFunc(c.listed, func(e *event) bool { return e.status < 0 }):
		status = api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
	case c.work != nil:
		status = c.work()
	default:
		status = api.CL_COMPLETE
	}
}

func (d *Device) complete(c command, status api.Status, started uint64) {
	c.times[2], c.times[3], c.times[4] = started, now(), now()
	d.mu.Lock()
	delete(c.queue.unfinished, c.event)
	callbacks := c.settle(status)
	d.mu.Unlock()
	callbacks() // while the event is still held
	var destructors []func()
	d.mu.Lock()
	for _, o := range c.uses {
		o.holders--
		destructors = append(destructors, d.collect(o)...)
	}
	d.mu.Unlock()
	for _, run := range destructors {
		run()
	}
}

// settle ends an event. It returns a function that runs the callbacks, for when the lock is free.
func (e *event) settle(status api.Status) func() {
	callbacks := e.callbacks
	e.status, e.callbacks = status, nil
	close(e.done)
	return func() {
		for _, run := range callbacks {
			run(status)
		}
	}
}

func (c *call) await(events ...*event) {
	c.mu.Unlock()
	defer c.mu.Lock()
	for _, e := range events {
		<-e.done
	}
}

func finish(c *call) uintptr {
	c.await(slices.Collect(maps.Keys(c.subject().queue.unfinished))...)
	need(!c.isLost(), api.NvidiaFault)
	return 0
}

func waitForEvents(c *call) uintptr {
	events := c.waitList()
	c.await(events...)
	need(!slices.ContainsFunc(events, func(e *event) bool { return e.status < 0 }), api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
	return 0
}

func createUserEvent(c *call) uintptr {
	return c.create(api.Event, c.subject(), &object{event: &event{commandType: api.CL_COMMAND_USER, status: api.CL_SUBMITTED, done: make(chan struct{})}})
}

func setUserEventStatus(c *call) uintptr {
	e, status := c.subject().event, api.Status(c.arg("execution_status"))
	need(e.commandType == api.CL_COMMAND_USER, api.CL_INVALID_EVENT)
	need(status <= api.CL_COMPLETE, api.CL_INVALID_VALUE)
	need(!isClosed(e.done), api.CL_INVALID_OPERATION)
	c.later = []func(){e.settle(status)}
	return 0
}

// setEventCallback calls back at the end, whichever state was asked for. OpenCL allows a callback to be late.
func setEventCallback(c *call) uintptr {
	o, wanted, function, data := c.subject(), api.Status(c.arg("command_exec_callback_type")), c.arg("pfn_notify"), c.arg("user_data")
	need(function != 0 && wanted >= api.CL_COMPLETE && wanted <= api.CL_SUBMITTED, api.CL_INVALID_VALUE)
	run := func(status api.Status) {
		if status == api.CL_COMPLETE {
			status = wanted
		}
		ccall.Call(function, o.handle, uintptr(status), data)
	}
	if status := o.event.status; isClosed(o.event.done) {
		c.later = []func(){func() { run(status) }}
	} else {
		o.event.callbacks = append(o.event.callbacks, run)
	}
	return 0
}
