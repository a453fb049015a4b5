package tracer

import (
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Execution is when a device dealt with a command. The times are aligned with the host's, and count
// from when the recording began. Their differences are exactly those that the driver reported.
type Execution struct {
	Queued, Submitted, Started, Ended time.Duration
	// Every is N if one command in N was timed, among those that are alike, and 1 if all were.
	Every int
}

// Execution returns the times of an [Executed] event. For other kinds it is zero.
func (e *Event) Execution() Execution {
	if x := e.execution; e.Kind == Executed {
		return Execution{e.Start + x.Queued, e.Start + x.Submitted, e.Start + x.Started, e.Start + x.Ended, x.Every}
	}
	return Execution{}
}

// Queue returns the handle of the queue that the call is about, or 0.
func (e *Event) Queue() uint64 {
	if params := e.function.Params; len(params) > 0 && params[0].Object == api.Queue {
		return e.call.Args[0]
	}
	return 0
}

// Device returns the device of that queue, or nil. For a sub-device it is the root device.
func (e *Event) Device() *Device {
	if e.Kind == Executed {
		return e.device
	}
	return e.Process.commands.devices[e.Queue()]
}

// maxWaiting bounds the memory for commands whose times never come. Drivers hold far fewer.
const maxWaiting = 1 << 17

// commands joins a process's enqueues with their times.
type commands struct {
	devices map[uint64]*Device // of queues and sub-devices
	offsets map[*Device]time.Duration
	waiting map[uint64]*Event // by ticket
	spare   []*Event
}

// DeviceOf returns the device that a handle stands for so far: a device, a sub-device's root, or a queue's. It is nil if that is not known.
func (p *Process) DeviceOf(handle uint64) *Device {
	for _, platform := range p.Platforms {
		for _, d := range platform.Devices {
			if d.Handle == handle {
				return d
			}
		}
	}
	return p.commands.devices[handle]
}

// note learns from a call that has succeeded.
func (c *commands) note(e *Event) {
	switch {
	case e.function.Creates == api.Queue:
		c.devices[capturedWord(e.call, record.ResultItem)] = e.Process.DeviceOf(e.call.Args[1])
	case e.call.Func == api.CreateSubDevices || e.call.Func == api.CreateSubDevicesEXT:
		for _, part := range e.Arg("out_devices").Items() {
			c.devices[part.Uint()] = e.Process.DeviceOf(e.call.Args[0])
		}
	default:
		if ticket, timed := e.call.Word(record.TicketItem); timed && len(c.waiting) < maxWaiting {
			c.waiting[ticket] = c.keep(e)
		}
	}
}

func (c *commands) keep(e *Event) (kept *Event) {
	if last := len(c.spare) - 1; last >= 0 {
		kept, c.spare = c.spare[last], c.spare[:last]
	} else {
		kept = new(Event)
	}
	e.CopyTo(kept)
	_, kept.bytes = e.Transfer()
	kept.Kind, kept.kernel, kept.device = Executed, e.Kernel(), e.Device()
	return kept
}

// finish returns the enqueue that some times belong to, or nil if there is none or the command failed.
func (c *commands) finish(call *tracefile.Call) *Event {
	t := record.Times{Ticket: call.Args[0], Queued: call.Args[1], Submitted: call.Args[2], Start: call.Args[3], End: call.Args[4]}
	e := c.waiting[t.Ticket]
	if e == nil {
		return nil
	}
	delete(c.waiting, t.Ticket)
	if c.spare = append(c.spare, e); t.End == 0 || t.End < t.Start {
		return nil
	}
	if t.Queued == 0 || t.Queued > t.Start { // some drivers know only the last two
		t.Queued = t.Start
	}
	t.Submitted = min(max(t.Submitted, t.Queued), t.Start)

	// A driver reads its clock for Queued during the enqueue. Moving the offset only as far as
	// that demands finds the tightest bound, and follows a clock that drifts either way.
	earliest := e.Start - time.Duration(t.Queued)
	offset, known := c.offsets[e.device]
	if !known {
		offset = earliest
	}
	offset = min(max(offset, earliest), earliest+e.Duration)
	c.offsets[e.device] = offset
	at := func(device uint64) time.Duration { return time.Duration(device) + offset - e.Start }
	e.execution = Execution{at(t.Queued), at(t.Submitted), at(t.Start), at(t.End), int(max(call.Thread, 1))}
	return e
}
