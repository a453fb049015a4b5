package report

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Transfer totals the transfers that drivers accepted.
type Transfer struct {
	Direction string          `json:"direction"`
	Count     uint64          `json:"count"`
	Bytes     uint64          `json:"bytes"`
	Sizes     []*TransferSize `json:"sizes"`

	spread spread
}

// TransferSize totals the transfers whose sizes are within a factor of two, on the devices of one name.
type TransferSize struct {
	Device   string `json:"device"`
	Smallest uint64 `json:"smallest"`
	Largest  uint64 `json:"largest"`
	Count    uint64 `json:"count"`
	Bytes    uint64 `json:"bytes"`
	// Timed counts the transfers whose times were measured. Clock says where: on the "device", or else on the "host".
	Timed       uint64         `json:"timed"`
	Clock       string         `json:"clock,omitempty"`
	Time        *time.Duration `json:"time_ns"`
	GBPerSecond *float64       `json:"gb_per_s"` // nil if none was timed
	Estimated   bool           `json:"estimated"`
}

// Below notableTransfer, latency decides the rate. From largeTransfer on, bandwidth does.
const (
	notableTransfer = 64 << 10
	largeTransfer   = 1 << 20
)

type transferKey struct {
	Device, Direction string
	Bits              int // the number of bits in the size
	// These are set only for transfers of at least notableTransfer bytes.
	Function, Site string
}

func (k transferKey) coarser() transferKey {
	return transferKey{Device: k.Device, Direction: k.Direction, Bits: k.Bits}
}

func newTransferKey(c *model.Call, device, direction string, bytes uint64) transferKey {
	k := transferKey{Device: device, Direction: direction, Bits: bits.Len64(bytes)}
	if bytes >= notableTransfer {
		k.Function, k.Site = c.Func.Name, c.Origin().Place()
	}
	return k
}

type transferTally struct {
	commands
	Bytes             uint64
	Smallest, Largest uint64
	Ordinary          uint64  // bytes of large transfers whose host memory was not pinned
	Host              samples // the transfers that ran alone on the device, timed from their enqueue to the end of the wait
}

// addBytes takes the size of the transfer that has just been added to Count.
func (t *transferTally) addBytes(bytes uint64, ordinary bool) {
	if t.Count == 1 {
		t.Smallest = bytes
	}
	t.Bytes, t.Smallest, t.Largest = t.Bytes+bytes, min(t.Smallest, bytes), max(t.Largest, bytes)
	if ordinary {
		t.Ordinary += bytes
	}
}

func (t *transferTally) timedByHost(d time.Duration, bytes uint64) { t.Host.add(d, bytes, false) }

func (t *transferTally) merge(other *transferTally) {
	if t.Count == 0 {
		t.Smallest = other.Smallest
	}
	t.commands.merge(&other.commands)
	t.Host.merge(&other.Host)
	t.Bytes, t.Ordinary = t.Bytes+other.Bytes, t.Ordinary+other.Ordinary
	t.Smallest, t.Largest = min(t.Smallest, other.Smallest), max(t.Largest, other.Largest)
}

func (t *tally) transfersBySize() *groups[transferKey, transferTally] {
	sizes := new(groups[transferKey, transferTally])
	for k, transfer := range t.Transfers.all {
		sizes.at(k.coarser()).merge(transfer)
	}
	return sizes
}

func (t *tally) transfers() []*Transfer {
	list, byDirection := []*Transfer{}, map[string]*Transfer{}
	for k, s := range t.transfersBySize().all {
		transfer := byDirection[k.Direction]
		if transfer == nil {
			transfer = &Transfer{Direction: cmp.Or(k.Direction, others)}
			byDirection[k.Direction], list = transfer, append(list, transfer)
		}
		transfer.Count, transfer.Bytes, transfer.Sizes = transfer.Count+s.Count, transfer.Bytes+s.Bytes, append(transfer.Sizes, t.rowOf(k, s))
		timed, _ := s.timed()
		transfer.spread.add(timed, s.Count)
	}
	for _, transfer := range list {
		heaviestFirst(transfer.Sizes, func(s *TransferSize) int64 { return int64(s.Bytes) })
	}
	heaviestFirst(list, func(t *Transfer) int64 { return int64(t.Bytes) })
	return list
}

// timed returns the times that stand for the transfers, and the clock that took them.
func (t *transferTally) timed() (times *samples, clock string) {
	if t.Device.Count == 0 {
		return &t.Host, "host"
	}
	return &t.Device, "device"
}

// rowOf gives no rate for a map that can have moved nothing: on a device that shares the host's memory, or faster than any bus.
func (t *tally) rowOf(k transferKey, totals *transferTally) *TransferSize {
	const fastestBus = 1000 // GB/s
	row := totals.row(k.Device)
	if k.Direction == "map" && row.GBPerSecond != nil && (*row.GBPerSecond > fastestBus ||
		!slices.ContainsFunc(t.Devices.List, func(d group[deviceKey, deviceTally]) bool { return d.Key.Name == k.Device && d.Key.Discrete })) {
		row.GBPerSecond = nil
	}
	return row
}

func (t *transferTally) row(device string) *TransferSize {
	row := &TransferSize{Device: device, Smallest: t.Smallest, Largest: t.Largest, Count: t.Count, Bytes: t.Bytes}
	timed, clock := t.timed()
	if timed.Count == 0 {
		return row
	}
	row.Timed, row.Clock, row.Estimated, row.Time = timed.Count, clock, timed.Count < t.Count, new(timed.times(t.Count))
	if *row.Time > 0 {
		row.GBPerSecond = new(float64(timed.Bytes) / float64(timed.Count) * float64(t.Count) / float64(*row.Time))
	}
	return row
}
