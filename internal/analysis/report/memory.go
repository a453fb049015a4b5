package report

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// pinnedRange is host memory that the driver has handed out, and can move at full speed.
type pinnedRange struct {
	owner        *model.Object // nil if its creation is not in the trace
	start, bytes uint64
}

// maxPinned is how many ranges are remembered. A further one replaces the oldest.
const maxPinned = 256

// allocate counts memory against the first device of its context, since the driver does not tell where it is.
func (t *counter) allocate(c *model.Call, memory *model.Object) {
	if c.ID == api.HostMemAllocINTEL {
		t.process.pin(memory, memory.Handle, memory.Size)
	}
	u := t.use(memory.Device)
	if u.bytes += memory.BytesInUse; c.IsOutside {
		return
	}
	u.device.PeakBytes = max(u.device.PeakBytes, u.bytes)

	if direction, bytes := c.Transfer(); direction != "" {
		transfer := t.Transfers.at(newTransferKey(c, u.name, direction, bytes))
		transfer.Count++
		transfer.addBytes(bytes, t.process.usesOrdinaryMemory(c, bytes))
		if u.isIdleAt(c.Start) {
			transfer.timedByHost(c.Duration, bytes)
		}
	}
}

func (t *counter) free(memory *model.Object) {
	t.use(memory.Device).bytes -= memory.BytesInUse
	t.process.pinned = slices.DeleteFunc(t.process.pinned, func(r pinnedRange) bool { return r.owner == memory })
}

// pin remembers a range until its owner is freed, since programs go on using one that they have unmapped.
func (p *process) pin(owner *model.Object, start, bytes uint64) {
	r := pinnedRange{owner, start, bytes}
	if bytes >= largeTransfer && !slices.Contains(p.pinned, r) {
		p.pinned = append(p.pinned[max(len(p.pinned)+1-maxPinned, 0):], r)
	}
}

// usesOrdinaryMemory reports whether a transfer is large, and its host memory is not pinned.
func (p *process) usesOrdinaryMemory(c *model.Call, bytes uint64) bool {
	if bytes < largeTransfer || c.HostAddress() == 0 || c.WasStaged() {
		return false
	}
	address := c.HostAddress()
	isPinned := slices.ContainsFunc(p.pinned, func(r pinnedRange) bool { return address-r.start < r.bytes })
	return !isPinned || c.Func.Creates == api.Mem // a driver copies for a new object, whatever the memory
}
