package hazards

import (
	"cmp"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// host is what is known about a process's own memory.
type host struct {
	hostMemory memory
	reads      []read // non-blocking ones that may not have ended
	lastCall   uint64 // the count of calls at the last one that returned

	// These need a capture.
	tickets   map[uint64]*transfer
	isFlooded bool
	changes   []*transfer // the writes whose memory has changed

	hostPointers []*model.Object // the objects that use the host's memory, by address
}

type read struct {
	stamp
	at         model.Origin
	size, call uint64
}

// transfer is a non-blocking one in a capture.
type transfer struct {
	at     model.Origin
	data   tracefile.Data // as it was last seen
	thread int
	stamp  stamp
	// isExcused says that a command may have changed its memory. isOnDeadStack says that the function which held the memory has returned.
	isExcused, isOnDeadStack bool

	// For one whose memory has changed: the call in which that was seen, and what was seen.
	seenAt model.Origin
	seen   tracefile.Data
}

// maxRemembered bounds each of the lists in host. Each new transfer is compared with all the tickets, so those are fewer.
const maxRemembered, maxTickets = 1 << 12, 1 << 8

// describeHostSide adds the host's memory to the accesses of a read or a write of a buffer.
func (p *process) describeHostSide(c *model.Call, cmd *command, from, to model.Region) {
	address, isRead := c.NumberAt(c.Func.Host), c.Func.Moves.Direction == api.Read
	if c.CopiesPointers() && (from.Root == nil) != (to.Root == nil) {
		if address, isRead = c.Number("src_ptr"), to.Root == nil; isRead {
			address = c.Number("dst_ptr")
		}
	}
	size := max(from.Size(), to.Size())
	if address == 0 || size == 0 || size > 1<<62 {
		return
	}
	if c.Func.Params[c.Func.Moves.Extent].Shape != api.Value { // with pitches, only its first byte is sure
		if size = 1; c.Triple("host_origin") != [3]uint64{} {
			return
		}
	}
	cmd.addAccess(&p.hostMemory, new(api.Range(address, size)), noArgument, isRead, !isRead)
	cmd.readBytes = max(from.Size(), to.Size())
}

func (p *process) noteRead(cmd *command, e *event) {
	if len(p.reads) == cap(p.reads) {
		p.reads = slices.DeleteFunc(p.reads, func(r read) bool { return p.hasEnded(&r.stamp) })
	}
	if len(p.reads) < maxRemembered {
		p.reads = append(p.reads, read{e.stamp, cmd.at, cmd.readBytes, p.Calls})
	}
}

func (p *process) concludeHost() {
	for _, t := range p.changes {
		p.reportChange(t)
	}
	// A program that was stopped, or that has failed, had no chance to wait.
	run := p.Run()
	if run != nil && run.Status != 0 || p.lastCall < p.Calls {
		return
	}
	for _, r := range p.reads {
		if p.hasEnded(&r.stamp) || run == nil && r.call == p.Calls {
			continue
		}
		if f, isNew := p.Findings.At(r.at, HostRace, finding.Warning, "never awaited"); isNew {
			f.Headline(r.at, "reads %d bytes without blocking, and the program never waits for that", r.size)
			f.Say("Until a wait has returned, the host's memory may hold its old bytes, and the driver may write there at any time.")
			f.NeedsWholeTrace, f.Fix = true, "pass CL_TRUE for blocking, or wait with clWaitForEvents or clFinish before using the data"
		}
	}
}

// dropKnownTransfers precedes the effects of a call. A driver may have been slow to mark an event as complete,
// so that the memory was captured only now, though an earlier wait has set the program free to change it.
func (p *process) dropKnownTransfers(all []tracefile.Data) {
	for _, data := range all {
		if t := p.tickets[data.Subject]; t != nil && t.stamp.chain != nil && p.hasEnded(&t.stamp) {
			delete(p.tickets, data.Subject)
		}
	}
}

// checkCapturedData compares the host memory of a non-blocking transfer with what it was when the transfer began.
func (p *process) checkCapturedData(c *model.Call, all []tracefile.Data) {
	defer func() { p.isFlooded = p.isFlooded && c.ID != api.Finish }()
	for _, data := range all {
		if data.Role == record.Awaited || data.Role == record.Output && data.Subject == 0 {
			p.excuseChanges(data.Host, c)
		}
	}
	for _, data := range all {
		switch t := p.tickets[data.Subject]; {
		case data.Subject == 0 || data.Role == record.SharedBefore || data.Role == record.SharedAfter:
		case data.Role == record.Input || data.Role == record.Awaited:
			p.beginTransfer(c, data)
		case t == nil:
		case data.Role == record.Renewed:
			t.data.Blob = data.Blob
		default:
			delete(p.tickets, data.Subject)
			if t.seenAt, t.seen = c.Origin(), data; data.Late == 0 {
				p.endTransfer(c, t)
			}
		}
	}
}

func (p *process) beginTransfer(c *model.Call, data tracefile.Data) {
	if p.tickets == nil {
		p.tickets = map[uint64]*transfer{}
	}
	if len(p.tickets) == maxTickets { // a forgotten read could no longer excuse a write, so all are forgotten, until the program waits
		clear(p.tickets)
		p.isFlooded = true
	}
	if p.isFlooded || p.isDevicesToo(data.Host) {
		return
	}
	t := &transfer{at: c.Origin(), data: data, thread: c.TID, stamp: p.newest, isExcused: c.Func.Moves.Direction == api.Map}
	for _, other := range p.tickets { // a read or a map that is still filling the memory
		t.isExcused = t.isExcused || other.data.Role == record.Awaited && overlap(other.data.Host, data.Host)
	}
	p.tickets[data.Subject] = t
}

func overlap(a, b api.Box) bool { return a.Offset < b.End() && b.Offset < a.End() }

// isDevicesToo reports whether some host memory is also a memory object's, which a kernel may change.
func (p *process) isDevicesToo(b api.Box) bool {
	return p.AllocationAt(b.Offset) != nil ||
		slices.ContainsFunc(p.hostPointers, func(o *model.Object) bool {
			return !o.Ended() && overlap(hostRange(o), b) && p.memories.Of(o).accesses != nil
		})
}

// excuseChanges takes host memory that a command writes to or takes away. A write from there that has been enqueued before may well be over by then.
func (p *process) excuseChanges(b api.Box, c *model.Call) {
	for _, t := range p.tickets {
		t.isExcused = t.isExcused || overlap(t.data.Host, b)
	}
	// The call may have been under way on another thread when the change was seen.
	p.changes = slices.DeleteFunc(p.changes, func(t *transfer) bool { return c.Raw.Start <= t.seen.Ticks && overlap(t.data.Host, b) })
}

// maxStack is how far a stack may unwind between two calls. Further than that, the program has switched to another stack.
const maxStack = 8 << 20

func (p *process) endTransfer(c *model.Call, t *transfer) {
	address, then, now := t.data.Host.Offset, t.data.Stack, t.seen.Stack
	t.isOnDeadStack = c.TID == t.thread && then != 0 && then <= address && address < now && now-then < maxStack
	isChanged := !t.seen.IsWhole() || t.data.Role == record.Input && !t.seen.Equal(&t.data.Blob)
	if (t.isOnDeadStack || isChanged && !t.isExcused && (t.data.Role != record.Input || t.data.IsWhole())) && len(p.changes) < maxAccesses {
		p.changes = append(p.changes, t)
	}
}

func (p *process) reportChange(t *transfer) {
	f, isNew := p.Findings.At(t.at, HostRace, finding.Warning, "changed")
	if !isNew {
		return
	}
	direction := map[bool]string{true: "from", false: "into"}[t.data.Role == record.Input]
	f.Headline(t.at, "moves %d bytes %s the host's memory without blocking, and that memory does not last until the transfer is known to be complete", t.data.Size, direction)
	switch {
	case t.isOnDeadStack:
		f.Say("It lies at %#x on the stack, in a function that had returned before the wait in %s.", t.data.Host.Offset, t.seenAt)
	case !t.seen.IsWhole():
		f.Say("It lies at %#x, and had been freed before the wait in %s.", t.data.Host.Offset, t.seenAt)
	default:
		f.Say("It lies at %#x, and had been changed or freed before the wait in %s.", t.data.Host.Offset, t.seenAt)
	}
	f.Say("Some drivers copy small data at once, which hides the mistake.")
	f.Fix = "pass CL_TRUE for blocking, or leave the memory alone until clWaitForEvents or clFinish has returned"
}

func hostRange(o *model.Object) api.Box { return api.Range(o.Layout.HostPointer, o.Layout.Size()) }

// checkHostPointer takes a new memory object.
func (p *process) checkHostPointer(c *model.Call) {
	if len(c.Made) == 0 || c.Made[0].Layout == nil || c.Made[0].Layout.HostPointer == 0 || c.Made[0].Layout.Root != c.Made[0] {
		return
	}
	made := c.Made[0]
	if rowPitch := c.Number("image_row_pitch") | c.Arg("image_desc").Field("image_row_pitch").Uint(); rowPitch > made.Layout.Width {
		return // tiles of one picture interleave
	}
	if len(p.hostPointers) == cap(p.hostPointers) {
		p.hostPointers = slices.DeleteFunc(p.hostPointers, (*model.Object).Ended)
	}
	mine := hostRange(made)
	i, _ := slices.BinarySearchFunc(p.hostPointers, mine.End(), func(o *model.Object, end uint64) int { return cmp.Compare(o.Layout.HostPointer, end) })
	for _, other := range slices.Backward(p.hostPointers[max(i-maxAccesses, 0):i]) {
		if shared, found := common(hostRange(other), mine); found && !other.Ended() {
			p.reportOverlap(c, made, other, shared)
			break
		}
	}
	if len(p.hostPointers) < maxRemembered {
		i, _ = slices.BinarySearchFunc(p.hostPointers, mine.Offset, func(o *model.Object, start uint64) int { return cmp.Compare(o.Layout.HostPointer, start) })
		p.hostPointers = slices.Insert(p.hostPointers, i, made)
	}
}

func (p *process) reportOverlap(c *model.Call, made, other *model.Object, shared api.Box) {
	severity := finding.Warning
	if made.Flags&other.Flags&api.CL_MEM_READ_ONLY != 0 {
		severity = finding.Note
	}
	f, isNew := p.Findings.At(c.Origin(), OverlappingMemory, severity, severity+other.Made.String())
	if !isNew {
		return
	}
	f.Headline(c.Origin(), "makes a CL_MEM_USE_HOST_PTR object of %d bytes, whose host memory overlaps that of another", made.Layout.Size())
	f.Say("They share %d bytes at %#x. The other is %s, at %#x.", shared.Size(), shared.Offset, describeMemory(other), other.Layout.HostPointer)
	f.Say("A device with memory of its own keeps a copy of each, so a change through one may not show in the other.")
	f.NeedsWholeTrace, f.Fix = true, "make one buffer over all of the memory, and use sub-buffers or offsets; or release the other object first"
}
