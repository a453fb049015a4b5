package synthetic

import (
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Call is a call that has begun. If nothing ends it, it is in flight.
type Call struct {
	trace *Trace
	lane  *record.Lane
	id    api.ID
	args  api.Args
}

// Enter begins a call now. Arguments that are left out are 0.
func (p *Trace) Enter(id api.ID, args ...uintptr) *Call {
	c := &Call{trace: p, lane: p.Lane(), id: id}
	copy(c.args[:], args)
	c.lane.Enter(id, &c.args, p.Line, p.ticks(), nil)
	c.lane.Inputs(&api.Funcs[id], &c.args, p.Platform)
	return c
}

// With adds an item to the call.
func (c *Call) With(item record.Item, data []byte) *Call {
	c.lane.Remark(c.id, item, data, c.trace.ticks())
	return c
}

// WithWords adds an item of numbers.
func (c *Call) WithWords(item record.Item, words ...uint64) *Call {
	var data []byte
	for i := range words {
		data = append(data, record.Bytes(&words[i])...)
	}
	return c.With(item, data)
}

// Return ends the call some time later.
func (c *Call) Return(later time.Duration, status api.Status, result uintptr) {
	c.trace.Now += later
	c.lane.Return(c.id, &c.args, status, result, c.trace.ticks())
}

// Abandon ends the call as an exception would.
func (c *Call) Abandon() { c.lane.Abandon(c.id) }

// Call records a call that succeeds after some time, and returns a new handle as its result. An enqueue gets a ticket for Ran.
func (p *Trace) Call(id api.ID, took time.Duration, args ...uintptr) uintptr {
	c, result := p.Enter(id, args...), p.NewHandle()
	if api.Funcs[id].Event != api.None {
		c.WithWords(record.TicketItem, p.NewTicket())
	}
	c.Return(took, api.CL_SUCCESS, result)
	return result
}

// NewTicket returns the ticket that Ran will use.
func (p *Trace) NewTicket() uint64 {
	p.lastTicket++
	return p.lastTicket
}

// Do is Call for one that takes a microsecond, and is followed by a pause of a nanosecond, so that it overlaps no other.
func (p *Trace) Do(id api.ID, args ...uintptr) uintptr {
	result := p.Call(id, time.Microsecond-1, args...)
	p.Now++
	return result
}

// Fail records a call that returns an error after a microsecond.
func (p *Trace) Fail(status api.Status, id api.ID, args ...uintptr) {
	p.Enter(id, args...).Return(time.Microsecond, status, 0)
}

// Enqueue records an enqueue that waits for some events, and returns its own event. The arguments are those before the wait list.
func (p *Trace) Enqueue(id api.ID, args []uintptr, waitFor ...uintptr) (event uintptr) {
	var all api.Args
	copy(all[:], args)
	param := api.Funcs[id].Event
	if len(waitFor) > 0 {
		all[param-2], all[param-1] = uintptr(len(waitFor)), p.Words(waitFor...)
	}
	event = p.NewHandle()
	all[param] = p.Words(event)
	p.Do(id, all[:]...)
	return event
}

// Kernel makes a kernel of no known program.
func (p *Trace) Kernel(name string) uintptr { return p.Do(api.CreateKernel, 0, p.Text(name)) }

// Buffer makes a buffer in the Context.
func (p *Trace) Buffer(bytes uintptr) uintptr { return p.Do(api.CreateBuffer, p.Context, 0, bytes) }

// SetArgument gives a kernel eight bytes, such as a handle.
func (p *Trace) SetArgument(kernel, index, value uintptr) {
	p.Do(api.SetKernelArg, kernel, index, 8, p.Words(value))
}

// Launch enqueues a kernel on the Queue, in no time and without an event.
func (p *Trace) Launch(kernel uintptr, global ...uintptr) {
	p.Call(api.EnqueueNDRangeKernel, 0, p.Queue, kernel, uintptr(len(global)), 0, p.Words(global...))
}

// LaunchOn enqueues a kernel with one work-item, and returns its event.
func (p *Trace) LaunchOn(queue, kernel uintptr, waitFor ...uintptr) (event uintptr) {
	return p.Enqueue(api.EnqueueNDRangeKernel, []uintptr{queue, kernel, 1, 0, p.Words(1)}, waitFor...)
}

// UserEvent makes a user event in the Context.
func (p *Trace) UserEvent() uintptr { return p.Do(api.CreateUserEvent, p.Context) }

// OutOfOrderQueue makes one on the first device.
func (p *Trace) OutOfOrderQueue() uintptr {
	return p.Do(api.CreateCommandQueue, p.Context, 1, api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
}

// Poll records a query that finds an event in some state, such as CL_RUNNING.
func (p *Trace) Poll(event uintptr, status int32) {
	p.Do(api.GetEventInfo, event, api.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, Address(p, status))
}

// Reuse records a creation to which the driver gives a handle that it has given before.
func (p *Trace) Reuse(handle uintptr, id api.ID, args ...uintptr) {
	p.Enter(id, args...).Return(time.Microsecond, api.CL_SUCCESS, handle)
}

// Wait records a clWaitForEvents that succeeds.
func (p *Trace) Wait(events ...uintptr) {
	p.Do(api.WaitForEvents, uintptr(len(events)), p.Words(events...))
}

// Ran gives device times to the last enqueue, which has just returned. It stands for one command in every so many.
func (p *Trace) Ran(start, took time.Duration, every uint32) {
	at := func(t time.Duration) uint64 { return uint64(origin + t) }
	p.Lane().Executed(&record.Times{Ticket: p.lastTicket, Queued: at(p.Now), Submitted: at(p.Now), Start: at(start), End: at(start + took)}, every)
}

// Timed records an enqueue of 10 µs, whose command starts after a wait and runs for some time, on a clock that is far
// from the host's. The function that it returns records those times.
func (p *Trace) Timed(wait, length time.Duration, id api.ID, args ...uintptr) (done func(every uint32)) {
	const deviceClock = 77 * time.Hour
	at := func(later time.Duration) uint64 { return uint64(deviceClock + p.Now + later) }
	times := record.Times{Queued: at(0), Submitted: at(wait / 4), Start: at(wait), End: at(wait + length)}
	p.Call(id, 10*time.Microsecond, args...)
	times.Ticket = p.lastTicket
	lane := p.Lane()
	return func(every uint32) { lane.Executed(&times, every) }
}
