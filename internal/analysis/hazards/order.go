package hazards

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Commands are numbered in the order in which they may start, and are strung into chains, in which each waits for the one before.
// An in-order queue is one chain. A command's clock says, for each chain, up to which number it waits for that chain's commands.
// The trace does not show the program's locks, so once a wait has returned on any thread, its commands precede all later ones.

// chain is some commands that run one after another.
type chain struct {
	of       *queue // the out-of-order queue that it is a part of, or nil
	serial   uint64
	last     uint64 // the number of its newest command
	finished uint64 // up to which the host knows that they have ended
}

// clock is sorted by its chains' serials, and is never changed once a command has it.
type clock []tick

type tick struct {
	*chain
	number uint64
}

// maxTicks bounds a clock. A command that waits for more chains is taken to wait for all.
const maxTicks = 256

// stamp is a command's place in the order.
type stamp struct {
	number uint64
	// queue is the chain of its whole queue: a tick there covers all the commands up to its number, even if they are out of order.
	chain, queue *chain
}

type queue struct {
	chain
	object     *model.Object
	outOfOrder bool
	// start is the clock that each new command has at least. For an out-of-order queue, all is that of all its commands together.
	start, all clock
	held       int // how many of its commands are
}

type event struct {
	stamp
	clock   clock
	command *command // while that is held
	isOpen  bool     // a user event without a status
}

func (e *event) holdsBack() bool { return e.isOpen || e.command != nil }

// ordering is a process's part of the order.
type ordering struct {
	number  uint64
	floor   uint64 // all commands up to this number count as finished
	newest  stamp  // of the last command that was enqueued, unless it is held
	isBlind bool
	chains  uint64 // how many have begun
	// These are work space.
	merging, foreign clock
	running          event
	held             []*command // by a user event, in the order of their enqueues
	// doubted is how many of the first held commands may have run already.
	doubted int
}

// maxHeld is how many commands may wait for user events. Beyond that, they are taken to have run.
const maxHeld = 1 << 10

func (p *process) queueOf(o *model.Object) *queue {
	q := p.queues.Of(o)
	if q.object, q.outOfOrder = o, o.Queue.OutOfOrder; q.serial == 0 {
		p.chains++
		q.serial = p.chains
	}
	return q
}

func (o *ordering) forgetAll() { o.floor = o.number }

func (o *ordering) hasEnded(s *stamp) bool {
	return s.number <= o.floor || s.number <= s.chain.finished || s.number <= s.queue.finished
}

// precedes reports whether a command has ended before one with a stamp and a clock starts.
func (o *ordering) precedes(earlier, later *stamp, c clock) bool {
	if earlier.chain == later.chain || o.hasEnded(earlier) {
		return true
	}
	return c.at(earlier.chain) >= earlier.number || earlier.queue != earlier.chain && c.at(earlier.queue) >= earlier.number
}

// at returns the number up to which a clock waits for a chain, or 0.
func (c clock) at(of *chain) uint64 {
	low, high := 0, len(c)
	for low < high {
		if middle := (low + high) / 2; c[middle].serial < of.serial {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low < len(c) && c[low].chain == of {
		return c[low].number
	}
	return 0
}

// with returns a clock that also has the ticks of another. It leaves out those of one chain, and those that have ended.
func (o *ordering) with(c clock, except *chain, ticks ...tick) clock {
	merged, rest, isChanged := o.merging[:0], c, false
	keep := func(t tick) {
		if t.number > max(t.finished, o.floor) {
			merged = append(merged, t)
		}
	}
	for _, t := range ticks {
		if t.chain == except || t.number <= max(t.finished, o.floor) {
			continue
		}
		for ; len(rest) > 0 && rest[0].serial < t.serial; rest = rest[1:] {
			keep(rest[0])
		}
		if len(rest) > 0 && rest[0].chain == t.chain {
			if rest[0].number >= t.number {
				continue
			}
			rest = rest[1:]
		}
		merged, isChanged = append(merged, t), true
	}
	if !isChanged {
		return c
	}
	for _, t := range rest {
		keep(t)
	}
	if o.merging = merged; len(merged) > maxTicks {
		o.forgetAll()
		return nil
	}
	return slices.Clone(merged)
}

// submit runs a command, or holds it until its user events are set. Only then is it known what has ended before it starts.
func (p *process) submit(cmd *command, blocks bool) {
	if cmd.queue.held == 0 && !slices.ContainsFunc(cmd.waits, (*event).holdsBack) {
		e := p.run(cmd, true)
		if p.newest = e.stamp; blocks {
			p.finish(e)
		}
		return
	}
	kept := new(*cmd)
	kept.waits, kept.accesses, kept.isWatched = slices.Clone(cmd.waits), slices.Clone(cmd.accesses), blocks
	if cmd.made != nil {
		cmd.made.command = kept
	}
	p.held = append(p.held, kept)
	cmd.queue.held++
	if cmd.queue.outOfOrder { // it may overtake those that are held
		p.release()
	}
	if blocks && slices.Contains(p.held, kept) || len(p.held) > maxHeld {
		p.doubt()
	}
}

// doubt follows a wait that has returned for a held command. Another thread has set its user event, in a call that has yet to return.
func (p *process) doubt() {
	p.doubted = len(p.held)
	if len(p.held) > maxHeld {
		for _, cmd := range p.held {
			cmd.waits = nil
		}
		p.release()
	}
	p.forgetAll()
}

// release runs the held commands that no longer wait for a user event.
func (p *process) release() {
	behind, barred := map[*queue]bool{}, map[*queue]bool{}
	still, doubted := p.held[:0], 0
	for i, cmd := range p.held {
		if q := cmd.queue; barred[q] || cmd.waitsAll && behind[q] || slices.ContainsFunc(cmd.waits, (*event).holdsBack) {
			still, behind[q], barred[q] = append(still, cmd), true, barred[q] || !q.outOfOrder || cmd.isBarrier
			if i < p.doubted {
				doubted++
			}
			continue
		}
		cmd.queue.held--
		if e := p.run(cmd, i >= p.doubted); cmd.isWatched || i < p.doubted {
			p.finish(e)
		}
	}
	clear(p.held[len(still):])
	p.held, p.doubted = still, doubted
}

// run gives a command its place in the order, and checks its accesses. The result lasts until the next run.
func (p *process) run(cmd *command, checks bool) *event {
	q, e := cmd.queue, &p.running
	e.chain, e.queue, e.clock = &q.chain, &q.chain, q.start
	implied := &q.chain
	if q.outOfOrder {
		implied = nil
	}
	for _, w := range cmd.waits {
		if w.chain != nil {
			e.clock = p.with(p.with(e.clock, implied, w.clock...), implied, tick{w.chain, w.number})
		}
	}
	if q.outOfOrder {
		p.placeOutOfOrder(cmd, e)
	} else {
		q.start = e.clock
	}
	p.number++
	e.number, e.chain.last, q.last = p.number, p.number, p.number
	if q.outOfOrder && cmd.isBarrier {
		q.start = p.with(e.clock, nil, tick{e.chain, e.number})
	}
	if cmd.made != nil {
		*cmd.made = *e
	}
	p.access(cmd, e, checks && !p.isBlind)
	return e
}

func (p *process) placeOutOfOrder(cmd *command, e *event) {
	q := cmd.queue
	if cmd.waitsAll {
		e.clock = p.with(q.all, nil, tick{&q.chain, q.last})
	}
	// The queue's own chains need no place in all, since a tick of the queue covers them.
	p.foreign = slices.DeleteFunc(append(p.foreign[:0], e.clock...), func(t tick) bool { return t.of == q })
	q.all = p.with(q.all, nil, p.foreign...)
	// It goes on a chain that ends with a command that it waits for, or else begins one.
	for _, t := range e.clock {
		if t.of == q && t.number == t.last {
			e.chain = t.chain
			return
		}
	}
	p.chains++
	e.chain = &chain{of: q, serial: p.chains}
}

// finish notes that the host knows of a command's end, and so of the end of all that it waited for.
func (p *process) finish(e *event) {
	switch {
	case e.command != nil:
		p.doubt()
	case e.chain != nil:
		e.chain.finished = max(e.chain.finished, e.number)
		for _, t := range e.clock {
			t.finished = max(t.finished, t.number)
		}
	}
}

// takeProgress takes a successful call that may tell how far commands have got.
func (p *process) takeProgress(c *model.Call) {
	switch c.ID {
	case api.Finish:
		p.finishQueue(c)
	case api.CreateUserEvent:
		for _, made := range c.Made {
			p.events.Of(made).isOpen = true
		}
	case api.GetEventInfo:
		if status, polled := c.EventStatus(); polled && status <= api.CL_COMPLETE {
			p.finish(p.events.Of(c.First(api.Event)))
		}
	case api.SetMemObjectDestructorCallback: // it tells the program that all the commands which use the object have ended
		p.forgetAll()
	case api.WaitForEvents, api.GetEventProfilingInfo, api.SetEventCallback, api.SetUserEventStatus:
		for _, u := range c.Uses {
			p.takeEvent(c, p.events.Of(u.Object))
		}
	}
}

func (p *process) finishQueue(c *model.Call) {
	if c.Queue == nil || c.Queue.Queue == nil {
		return
	}
	q := p.queueOf(c.Queue)
	if q.held > 0 {
		p.doubt()
	}
	p.finish(&event{stamp: stamp{number: q.last, chain: &q.chain}, clock: q.start})
	p.finish(&event{stamp: stamp{chain: &q.chain}, clock: q.all})
}

func (p *process) takeEvent(c *model.Call, e *event) {
	switch {
	case c.ID == api.SetUserEventStatus:
		if e.isOpen = false; int32(c.Number("execution_status")) < 0 { // the commands behind it never run
			p.doubted = len(p.held)
		}
		p.release()
	case c.ID == api.SetEventCallback && e.command != nil:
		e.command.isWatched = true
	default: // a callback may tell the program of the end at any time from now on
		p.finish(e)
	}
}

// takeFailure takes a wait that has failed. Its commands have ended all the same, in some way.
func (p *process) takeFailure(c *model.Call) {
	if c.Is(api.Waits) || c.Blocks() {
		p.doubt()
	}
}
