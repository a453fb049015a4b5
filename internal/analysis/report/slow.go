package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
)

const (
	slowRate  = 0.2 // in GB/s: a large transfer below this rate is slow on any device
	farSlower = 10  // or one that is this many times slower than the device's best
	// The total time that the transfers of a site must have taken, to get a note or a warning.
	leastNoted  = 5 * time.Millisecond
	leastWarned = 100 * time.Millisecond
	// leastUnpinned is how many bytes make pinned memory worth its trouble.
	leastUnpinned = 16 << 20
)

// route is the transfers that one call site makes on a device, of sizes that are alike.
type route struct {
	transferKey
	*transferTally
	timed *samples
}

// crossesTheBus reports whether these transfers really move their bytes between the host and the device.
// A map or a creation may put that off until later, so its rate is not used as the device's best.
func (p route) crossesTheBus() bool {
	return (p.Direction == "write" || p.Direction == "read") && strings.HasPrefix(p.Function, "clEnqueue")
}

func (p route) String() string { return p.Function + at(p.Site) }

func (t *tally) slowTransfers() []finding.Finding {
	gpus, discrete := map[string]bool{}, map[string]bool{}
	for k := range t.Devices.all {
		if k.Type == "GPU" || k.Type == "accelerator" {
			gpus[k.Name] = true
			discrete[k.Name] = k.Discrete
		}
	}
	var routes []route
	best := map[string]route{}
	for k, transfer := range t.Transfers.all {
		// Prefer the host's times, if there are enough: they include the driver's work before the device begins.
		p := route{k, transfer, &transfer.Host}
		// If the device has times, the host's count only where even the fastest was slow, and not one that was delayed.
		if 2*p.timed.Count < transfer.Device.Count || transfer.Device.Count > 0 && (p.timed.Count < 3 || float64(p.Largest) >= slowRate*float64(p.timed.Shortest)) {
			p.timed = &transfer.Device
		}
		if k.Function == "" {
			continue
		}
		if routes = append(routes, p); p.crossesTheBus() && (best[k.Device].timed == nil || p.timed.rate() > best[k.Device].timed.rate()) {
			best[k.Device] = p
		}
	}
	heaviestFirst(routes, func(p route) int64 { return int64(p.timed.Time) })

	var slow folder
	sizes := t.transfersBySize()
	for _, p := range routes {
		if f, found := p.judge(best[p.Device], gpus[p.Device]); found {
			f.Message += p.reconcile(t.rowOf(p.coarser(), sizes.at(p.coarser())))
			slow.add(p.String(), f)
		}
	}
	unpinned := slices.DeleteFunc(routes, func(p route) bool {
		return p.Ordinary == 0 || !discrete[p.Device] || slow.repeats[p.String()] > 0
	})
	return append(slow.folded("size"), unpinnedTransfers(unpinned)...)
}

func (p route) judge(best route, onGPU bool) (f finding.Finding, found bool) {
	rate := p.timed.rate()
	if p.timed.Time < leastNoted || rate == 0 {
		return f, false
	}
	isSlow, isFarSlower := rate < slowRate, best.timed != nil && rate*farSlower < best.timed.rate()
	if found = isSlow && isFarSlower || p.Smallest >= largeTransfer && (isSlow || isFarSlower); !found {
		return f, false
	}
	f = note("slow-transfer", p.Site, p.timed.Count, fmt.Sprintf("%s moved %s at %s, in %s of %s", p, text.Bytes(p.timed.Bytes), text.Rate(rate),
		text.Count(p.timed.Count, "transfer"), sizeRange(p.Smallest, p.Largest)), p.remedy()+"; cleat bench compares the paths")
	if isFarSlower {
		f.Message += fmt.Sprintf(", where %s reached %s", best, text.Rate(best.timed.rate()))
	}
	// Warn only if even the fastest transfer was slow. A busy machine delays some transfers, and all of them if the
	// device is a CPU. And the first use of a buffer may include its allocation.
	allAreSlow := float64(p.Largest) < slowRate*float64(p.timed.Shortest)
	if onGPU && allAreSlow && p.Smallest >= largeTransfer && p.timed.Time >= leastWarned && (p.timed.Count >= 3 || isFarSlower && p.crossesTheBus()) {
		f.Severity = finding.Warning
	}
	return f, true
}

// reconcile says why a note's rate is not that in the table of transfers, if it is not.
func (p route) reconcile(row *TransferSize) string {
	switch rate := p.timed.rate(); {
	case row.GBPerSecond == nil || max(rate / *row.GBPerSecond, *row.GBPerSecond/rate) < 1.2:
		return ""
	case p.timed == &p.Host && p.commands.Device.Count > 0:
		return fmt.Sprintf("\nThat is by the host's clock, so it includes the driver's work. The table's %s is the device's part alone.", text.Rate(*row.GBPerSecond))
	}
	return fmt.Sprintf("\nThat is for these calls alone. The table's %s is from the %s of that size that the %s has timed.", text.Rate(*row.GBPerSecond), text.Count(row.Timed, "transfer"), row.Clock)
}

func (p route) remedy() string {
	switch {
	case strings.Contains(p.Function, "Image"):
		return "move the pixels through a buffer, and copy between it and the image on the device (clEnqueueCopyBufferToImage, clEnqueueCopyImageToBuffer)"
	case strings.Contains(p.Function, "Rect"):
		return "move whole rows in one plain transfer, and rearrange them on the device"
	case p.Direction == "map":
		return "create the buffer with CL_MEM_ALLOC_HOST_PTR, map what will be overwritten with CL_MAP_WRITE_INVALIDATE_REGION, or read and write instead"
	case p.Direction == "copy" || p.Direction == "fill":
		return "reuse buffers, since their first use allocates them, or do the work in a kernel"
	}
	return "reuse buffers and host memory, since their first use allocates them, and " + pinning
}

const pinning = "keep the data in pinned memory, which is a CL_MEM_ALLOC_HOST_PTR buffer that stays mapped"

// unpinnedTransfers gives one note for each device, since the remedy is the same for all its sites.
func unpinnedTransfers(routes []route) []finding.Finding {
	all, calls, byRoute := map[string]uint64{}, map[string]uint64{}, map[string]uint64{}
	for _, p := range routes {
		all[p.Device] += p.Ordinary
		calls[p.Device] += p.Count
		byRoute[p.Device+p.String()] += p.Ordinary
	}
	heaviestFirst(routes, func(p route) int64 { return int64(byRoute[p.Device+p.String()]) })
	var findings []finding.Finding
	for _, p := range routes {
		if device := p.Device; all[device] >= leastUnpinned {
			findings = append(findings, note("slow-transfer", p.Site, calls[device], fmt.Sprintf("%s moved between ordinary memory and %s, which the driver has to copy once more; %s moved %s of it",
				text.Bytes(all[device]), device, p, text.Bytes(byRoute[device+p.String()])), "run it with cleat run --fast-transfers, which needs no change to it; or "+pinning+"; cleat bench shows what that gains"))
			delete(all, device)
		}
	}
	return findings
}
