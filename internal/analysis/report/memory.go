package report

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
)

// memory is what a process has allocated, by handle or by address.
type memory struct {
	live   map[uint64]allocation
	pinned []pinnedRange
}

type allocation struct {
	on         *use
	bytes      uint64
	references int
	parent     uint64 // that it keeps alive
}

// pinnedRange is host memory that the driver has handed out, and can move at full speed.
type pinnedRange struct{ owner, start, bytes uint64 }

// Allocations beyond the first limit count as never freed, and ranges beyond the second replace the oldest.
const (
	maxLive   = 1 << 18
	maxPinned = 256
)

func (t *counter) allocate(c *call) {
	m, handle := &c.p.memory, c.result()
	if handle == 0 {
		return
	}
	a := allocation{bytes: c.Allocation(), references: 1}
	switch {
	case c.raw.Func == api.HostMemAllocINTEL:
		m.pin(handle, handle, a.bytes)
		a.bytes = 0
	case c.raw.Func == api.CreateSubBuffer:
		a.parent = c.raw.Args[0]
	case a.bytes == 0:
		a.parent = c.Arg("image_desc").Field("buffer").Uint()
	}
	if a.parent != 0 && a.parent != handle {
		m.retain(a.parent)
	}
	// Another thread may get an address before the release that freed it has returned.
	if old, reused := m.live[handle]; reused {
		a.references += old.references
		m.free(old)
	}
	if a.bytes > 0 {
		a.on = t.context(c)
		a.on.bytes += a.bytes
		a.on.device.PeakBytes = max(a.on.device.PeakBytes, a.on.bytes)
	}
	if len(m.live) < maxLive {
		m.live[handle] = a
	}

	if direction, bytes := c.Transfer(); direction != "" {
		u := t.context(c)
		transfer := t.Transfers.at(newTransferKey(c, u.name, direction, bytes))
		transfer.Count++
		if transfer.note(c, bytes); u.unfinished == 0 && u.idleSince <= c.Start {
			transfer.timedByHost(c.Duration, bytes)
		}
	}
}

func (t *counter) retain(c *call) { c.p.memory.retain(c.raw.Args[0]) }

// release finds what is freed in the last argument, where every such function has it.
func (t *counter) release(c *call) { c.p.memory.release(c.raw.Args[len(c.raw.Args)-1]) }

func (m *memory) retain(handle uint64) {
	if a, ok := m.live[handle]; ok {
		a.references++
		m.live[handle] = a
	}
}

func (m *memory) release(handle uint64) {
	a, ok := m.live[handle]
	if a.references--; a.references > 0 {
		m.live[handle] = a
	} else if ok {
		delete(m.live, handle)
		m.pinned = slices.DeleteFunc(m.pinned, func(r pinnedRange) bool { return r.owner == handle })
		m.free(a)
	}
}

func (m *memory) free(a allocation) {
	if a.on != nil {
		a.on.bytes -= a.bytes
	}
	if a.parent != 0 {
		m.release(a.parent)
	}
}

// pin remembers a range until its owner is freed, since programs go on using one that they have unmapped.
func (m *memory) pin(owner, start, bytes uint64) {
	if r := (pinnedRange{owner, start, bytes}); bytes >= largeTransfer && !slices.Contains(m.pinned, r) {
		m.pinned = append(m.pinned[max(len(m.pinned)+1-maxPinned, 0):], r)
	}
}

func (m *memory) isPinned(address uint64) bool {
	return slices.ContainsFunc(m.pinned, func(r pinnedRange) bool { return address-r.start < r.bytes })
}
