package report

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// A blocking transfer also waits for the commands before it. So the host's time says how fast
// a transfer is only if the device had nothing else to do, and this file keeps track of that.

// queue is what the counter remembers about a queue.
type queue struct {
	*use
	occupied bool // it may have unfinished commands
}

// soleTransfer is a transfer that was enqueued on a device with nothing else to do.
type soleTransfer struct {
	totals *transferTally
	bytes  uint64
	call   period
}

func (t *counter) queueOf(o *model.Object) *queue {
	q := t.queues.Of(o)
	if q.use == nil {
		q.use = t.use(o.Device)
	}
	return q
}

func (t *counter) createQueue(c *model.Call, o *model.Object) {
	// Nothing tells when the commands of a released queue end. They are taken to be over once another queue is made.
	for _, q := range t.process.endedQueues {
		q.becomeEmpty(period{To: c.Start})
	}
	t.process.endedQueues = nil
	if q := t.queueOf(o); q.Site == "" {
		q.Site = c.Origin().Place()
	}
}

func (t *counter) endQueue(o *model.Object) {
	if q := t.queueOf(o); q.occupied {
		t.process.endedQueues = append(t.process.endedQueues, q)
	}
}

func (t *counter) enqueue(c *model.Call) {
	if c.Queue == nil {
		t.process.busyOnUnknownQueue = true
		return
	}
	q := t.queueOf(c.Queue)
	wasIdle := q.isIdleAt(c.Start) && !t.process.busyOnUnknownQueue
	if !q.occupied {
		q.occupied = true
		q.occupiedQueues++
	}
	q.sole = soleTransfer{}
	if !c.Is(api.Marker) && !c.IsOutside {
		t.countCommand(c, q, wasIdle)
	}
	if c.ID == api.EnqueueMapBuffer {
		t.process.pin(c.First(api.Mem), c.ResultHandle(), c.Number("size"))
	}
	if c.Blocks() {
		t.waitedOn(c.Queue, c)
	}
}

func (t *counter) countCommand(c *model.Call, q *queue, wasIdle bool) {
	for i := range c.Batch {
		l := &c.Batch[i]
		alike := t.launchesLike(l.Kernel, &l.Global, &l.Local, q.name)
		alike.Count++
		q.enqueued(c, alike, true)
	}
	if c.Batch != nil {
		return
	}
	alike, transfer, bytes := t.classify(c, q.use)
	alike.Count++
	q.enqueued(c, alike, c.Is(api.Launches))
	if transfer != nil {
		transfer.addBytes(bytes, t.process.usesOrdinaryMemory(c, bytes))
		if wasIdle && c.Number("num_events_in_wait_list") == 0 {
			q.sole = soleTransfer{transfer, bytes, periodOf(c)}
		}
	}
}

// classify finds the totals of the commands that are like this one, whether it has just been enqueued or has run.
func (t *counter) classify(c *model.Call, u *use) (alike *commands, transfer *transferTally, bytes uint64) {
	if c.Is(api.Launches) {
		return t.launchesLike(c.Kernel, &c.Global, &c.Local, u.name), nil, 0
	}
	if direction, bytes := c.Transfer(); direction != "" {
		transfer = t.Transfers.at(newTransferKey(c, u.name, direction, bytes))
		return &transfer.commands, transfer, bytes
	}
	return &t.otherCommands[c.ID], nil, 0
}

func (t *counter) executed(c *model.Call) {
	if c.Is(api.Marker) {
		return
	}
	u, x := t.use(c.Device()), c.Execution()
	for i := range c.Batch {
		l := &c.Batch[i]
		t.launchesLike(l.Kernel, &l.Global, &l.Local, u.name).Device.add(c.TimePerCommand(), 0, x.Every > 1 || c.BatchCommands > 1)
	}
	isFirst := false
	if c.Batch == nil {
		alike, _, bytes := t.classify(c, u)
		isFirst = c.Is(api.Launches) && alike.Device.Count == 0
		alike.Device.add(x.Ended-x.Started, bytes, x.Every > 1)
	}
	u.ran(c, isFirst)
}

// wait takes clFinish and clWaitForEvents.
func (t *counter) wait(c *model.Call) {
	if c.ID == api.Finish {
		t.process.busyOnUnknownQueue = false
	}
	t.waitedOn(c.Queue, c)
	for _, u := range c.Uses {
		if u.Kind == api.Event && u.Queue != nil {
			t.waitedOn(u.Queue.Object, c)
		}
	}
}

func (t *counter) waitedOn(o *model.Object, wait *model.Call) {
	if o != nil && o.Queue.IsEmpty() {
		t.queueOf(o).becomeEmpty(periodOf(wait))
	}
}

// becomeEmpty notes that a wait has seen the last of a queue's commands.
func (q *queue) becomeEmpty(wait period) {
	if !q.occupied {
		return
	}
	// If the host did much else before it waited, the transfer may have ended long before.
	transfer, took := q.sole, wait.To-q.sole.call.From
	if transfer.totals != nil && wait.From >= transfer.call.From && wait.From-transfer.call.To < took/8 {
		transfer.totals.timedByHost(took, transfer.bytes)
	}
	q.occupied, q.sole = false, soleTransfer{}
	q.occupiedQueues--
	q.idleSince = max(q.idleSince, wait.To)
}
