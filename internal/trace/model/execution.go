package model

import (
	"time"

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

// Execution returns the times of an [Executed] call. For other kinds it is zero.
func (c *Call) Execution() Execution { return c.execution }

// maxWaiting bounds the memory for commands whose times never come. Drivers hold far fewer.
const maxWaiting = 1 << 17

// executions joins a process's enqueues with their device times, which come later as records of their own.
// A ticket is the number that both carry.
type executions struct {
	clockOffsets map[*Device]time.Duration // from a device's clock to the trace's
	waiting      ticketTable
	spare        []*Call // copies whose memory can be reused
}

// ticketOf tells apart the tickets of a Go program's two recorders.
func ticketOf(raw *tracefile.Call, ticket uint64) uint64 { return ticket ^ uint64(raw.Process)<<44 }

// Ticket returns a number that an enqueue shares with its [Executed] call, within their process. It is 0 if the command was not timed.
func (c *Call) Ticket() uint64 {
	if ticket, timed := c.Raw.Word(record.TicketItem); timed {
		return ticketOf(c.Raw, ticket)
	}
	return 0
}

// TimePerCommand returns how long an [Executed] call's command ran. A driver times a command buffer only as a whole, so its commands get equal shares.
func (c *Call) TimePerCommand() time.Duration {
	return (c.execution.Ended - c.execution.Started) / time.Duration(max(c.BatchCommands, 1))
}

// await keeps a copy of an enqueue, if it has a ticket.
func (x *executions) await(c *Call) {
	ticket := c.Ticket()
	if ticket == 0 || x.waiting.count >= maxWaiting {
		return
	}
	var kept *Call
	if last := len(x.spare) - 1; last >= 0 {
		kept, x.spare = x.spare[last], x.spare[:last]
	} else {
		kept = new(Call)
	}
	c.CopyTo(kept)
	kept.Kind, kept.Made, kept.Ended = Executed, kept.Made[:0], kept.Ended[:0]
	x.waiting.put(ticket, kept)
}

// follow notes when a queue's command has ended. PoCL gives a command buffer the times of a marker behind it.
// So one that is too short for its commands is taken to have begun as soon as its queue was free.
func (x *Execution) follow(q *Queue, batchCommands int) {
	if x.Ended-x.Started < time.Duration(batchCommands)*time.Microsecond {
		x.Started = min(max(x.Queued, q.lastEnded), x.Started)
		x.Submitted = min(x.Submitted, x.Started)
	}
	q.lastEnded = x.Ended
}

// finish returns the enqueue that a record of times belongs to, or nil if there is none or the command failed.
func (x *executions) finish(times *tracefile.Call) *Call {
	t := record.Times{Ticket: ticketOf(times, times.Args[0]), Queued: times.Args[1], Submitted: times.Args[2], Start: times.Args[3], End: times.Args[4]}
	c := x.waiting.take(t.Ticket)
	if c == nil {
		return nil
	}
	x.spare = append(x.spare, c)
	const lastPlaceholder = 3 // rusticl 22 answers 0, 1, 2 and 3
	if t.End <= lastPlaceholder || t.End < t.Start {
		return nil
	}
	if t.Queued == 0 || t.Queued > t.Start { // some drivers know only the start and the end
		t.Queued = t.Start
	}
	t.Submitted = min(max(t.Submitted, t.Queued), t.Start)

	// A driver reads its clock for Queued during the enqueue, which bounds the offset between the clocks.
	// The offset is moved only as far as each new bound requires. So it converges, and follows a clock that drifts.
	earliest := c.Start - time.Duration(t.Queued)
	known, isKnown := x.clockOffsets[c.Device()]
	offset := min(max(known, earliest), earliest+c.Duration)
	if !isKnown {
		offset = earliest
	}
	if !isKnown || offset != known {
		x.clockOffsets[c.Device()] = offset
	}
	at := func(deviceTime uint64) time.Duration { return time.Duration(deviceTime) + offset }
	c.execution = Execution{at(t.Queued), at(t.Submitted), at(t.Start), at(t.End), int(max(times.Thread, 1))}
	if c.Queue != nil && c.Queue.Queue != nil {
		c.execution.follow(c.Queue.Queue, c.BatchCommands)
	}
	return c
}
