package report

import (
	"encoding/binary"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// A blocking transfer also waits for the commands before it. So the host's time says how fast
// a transfer is only if the device had nothing else to do, and this file keeps track of that.

type queue struct {
	*use
	handle     uint64
	outOfOrder bool
	commands   int    // since it was last known to be empty
	lastEvent  uint64 // of its last command, or 0
}

// soleTransfer is a transfer that was enqueued on a device with nothing else to do.
type soleTransfer struct {
	totals *transferTally
	bytes  uint64
	call   period
}

func (t *counter) queue(c *call) *queue {
	handle := c.raw.Args[0]
	if q := c.p.lastQueue; q != nil && q.handle == handle {
		return q
	}
	q := c.p.queues[handle]
	if q == nil { // its creation is not in the trace
		q = &queue{use: t.use(c, c.Device()), handle: handle, outOfOrder: true}
		c.p.queues[handle] = q
	}
	c.p.lastQueue = q
	return q
}

func (t *counter) createQueue(c *call) {
	if old := c.p.queues[c.result()]; old != nil {
		c.p.settle(old, period{To: c.Start})
	}
	properties := c.Arg("properties")
	if c.raw.Func != api.CreateCommandQueue {
		properties = properties.Field("CL_QUEUE_PROPERTIES")
	}
	q := &queue{use: t.use(c, c.p.DeviceOf(c.result())), handle: c.result(), outOfOrder: properties.Uint()&api.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0}
	if c.p.queues[q.handle], c.p.lastQueue = q, q; q.Site == "" {
		q.Site = c.site()
	}
}

func (t *counter) enqueue(c *call) {
	q := t.queue(c)
	alone := q.unfinished == 0 && q.idleSince <= c.Start && c.arg(c.role.waits) == 0
	if c.p.occupy(q); c.arg(c.role.Event) != 0 {
		q.lastEvent, _ = c.raw.Word(record.Item(c.role.Event))
	}
	if c.role.marks {
		return
	}

	w, transfer, bytes := t.classify(c, q.use)
	w.Count++
	q.enqueued(c, w)
	if transfer != nil {
		if transfer.note(c, bytes); alone {
			q.sole = soleTransfer{transfer, bytes, c.period()}
		}
	}
	switch c.raw.Func {
	case api.EnqueueMapBuffer:
		c.p.memory.pin(c.raw.Args[1], c.result(), bytes)
	case api.EnqueueSVMFree, api.EnqueueSVMFreeARM:
		for _, pointer := range c.Arg("svm_pointers").Items() {
			c.p.memory.release(pointer.Uint())
		}
	}
	if c.arg(c.role.Blocking) != 0 && (!q.outOfOrder || q.commands == 1) {
		c.p.settle(q, c.period())
	}
}

// enqueueAnywhere is for a command buffer, which need not name its queues.
func (t *counter) enqueueAnywhere(c *call) {
	for _, q := range c.p.queues {
		c.p.occupy(q)
	}
}

func (p *process) occupy(q *queue) {
	if q.commands++; q.commands == 1 {
		q.unfinished++
		p.pending = append(p.pending, q)
	}
	q.lastEvent, q.sole = 0, soleTransfer{}
}

// classify finds the totals for a command, whether it has just been enqueued or has run.
func (t *counter) classify(c *call, u *use) (_ *commands, transfer *transferTally, bytes uint64) {
	if c.Launches() {
		return t.launches(c, u.name), nil, 0
	}
	if direction, bytes := c.Transfer(); direction != "" {
		transfer = t.Transfers.at(newTransferKey(c, u.name, direction, bytes))
		return &transfer.commands, transfer, bytes
	}
	return &t.other[c.raw.Func], nil, 0
}

func (t *counter) executed(c *call) {
	if c.role.marks {
		return
	}
	u, x := t.use(c, c.Device()), c.Execution()
	w, _, bytes := t.classify(c, u)
	w.Device.add(x.Ended-x.Started, bytes, x.Every > 1)
	u.device.ran(x, c.site())
}

func (t *counter) finish(c *call) { c.p.settle(t.queue(c), c.period()) }

// maxSearched bounds the search for an event's queue, in a program that abandons queues.
const maxSearched = 64

func (t *counter) waitForEvents(c *call) {
	for events, _ := c.raw.Captured(1); len(events) >= 8; events = events[8:] {
		event, recent := binary.LittleEndian.Uint64(events), c.p.pending[max(len(c.p.pending)-maxSearched, 0):]
		if i := slices.IndexFunc(recent, func(q *queue) bool { return q.lastEvent == event && (!q.outOfOrder || q.commands == 1) }); i >= 0 {
			c.p.settle(recent[i], c.period())
		}
	}
}

// settle notes that a wait has emptied a queue.
func (p *process) settle(q *queue, wait period) {
	if q.commands == 0 {
		return
	}
	// If the host did much else before it waited, the transfer may have ended long before.
	if s, took := q.sole, wait.To-q.sole.call.From; s.totals != nil && wait.From >= s.call.From && wait.From-s.call.To < took/8 {
		s.totals.timedByHost(took, s.bytes)
	}
	for i, other := range slices.Backward(p.pending) {
		if other == q {
			p.pending = slices.Delete(p.pending, i, i+1)
			break
		}
	}
	q.commands, q.sole, q.unfinished, q.idleSince = 0, soleTransfer{}, q.unfinished-1, max(q.idleSince, wait.To)
}
