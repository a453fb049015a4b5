package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// DeviceUse is what a device did between the start of its first command and the end of its last.
type DeviceUse struct {
	Name      string         `json:"name"`
	Type      string         `json:"type"`
	Platform  string         `json:"platform"`
	Index     int            `json:"index"` // among the platform's devices
	Host      string         `json:"host"`
	Rank      *int           `json:"rank,omitempty"` // if ranks may each have been shown another GPU
	Processes int            `json:"processes"`
	Commands  uint64         `json:"commands"`
	Busy      *time.Duration `json:"busy_ns"` // nil, like Idle, if it was not measured
	Idle      *time.Duration `json:"idle_ns"`
	Estimated bool           `json:"estimated"`
	PeakBytes uint64         `json:"peak_bytes"` // the most that one process had allocated
}

// deviceKey tells the devices of different processes apart, as far as a trace can.
type deviceKey struct {
	Host, Platform, Name, Type string
	Index, Among               int // its position among the platform's devices, and their number
	Rank                       int // the MPI rank plus one, if ranks get separate rows, and otherwise 0
	Discrete                   bool
}

func (k deviceKey) coarser() deviceKey {
	return deviceKey{Platform: k.Platform, Name: k.Name, Type: k.Type, Discrete: k.Discrete}
}

func newDeviceKey(p *model.Process, d *model.Device) deviceKey {
	for _, platform := range p.Platforms {
		if i := slices.Index(platform.Devices, d); i >= 0 {
			k := deviceKey{p.Host, platform.Name, d.Name, d.Type, i, len(platform.Devices), 0, d.Discrete}
			if k.Among == 1 && d.Type == "GPU" { // launchers often show each rank only its own
				k.Rank = p.Rank + 1
			}
			return k
		}
	}
	return deviceKey{Host: p.Host, Name: unknown}
}

type deviceTally struct {
	Commands, Launches uint64
	PeakBytes          uint64
	Users              []user
	Timed              period // from the first command to the last, if they were timed
	Busy               time.Duration
	Estimated          bool
	// Starved sums the gaps in which the device had no command enqueued. The key is the site of the enqueue that ended a gap.
	Starved map[string]time.Duration

	enqueued  map[*commands]*uint64
	last      *commands // the latest key of enqueued, whose value is lastCount
	lastCount *uint64
	recent    []interval
	retired   period // of the intervals that are in Busy
}

// user is a process that enqueued commands.
type user struct {
	Site   string // that made its first queue
	Active period
}

// use is what one process does with one device.
type use struct {
	user
	name   string
	device *deviceTally
	bytes  uint64 // that are allocated

	occupiedQueues int
	idleSince      time.Duration
	sole           soleTransfer
}

// use returns the current process's use of a device, which is nil if it is not known.
func (t *counter) use(d *model.Device) *use {
	p := t.process
	u := p.uses[d]
	if u == nil {
		k := newDeviceKey(p.Process, d)
		u = &use{name: k.Name, device: t.Devices.at(k)}
		p.uses[d], t.uses = u, append(t.uses, u)
	}
	return u
}

// isIdleAt reports whether the process had no unfinished command on the device at some time.
func (u *use) isIdleAt(t time.Duration) bool { return u.occupiedQueues == 0 && u.idleSince <= t }

// enqueued counts a command. It is given the totals of the command's group.
func (u *use) enqueued(c *model.Call, alike *commands) {
	d := u.device
	d.Commands++
	if c.Is(api.Launches) {
		d.Launches++
	}
	if alike != d.last {
		if d.enqueued == nil {
			d.enqueued = map[*commands]*uint64{}
		}
		if d.enqueued[alike] == nil {
			d.enqueued[alike] = new(uint64)
		}
		d.last, d.lastCount = alike, d.enqueued[alike]
	}
	*d.lastCount++
	u.Active.include(periodOf(c))
}

func (u *use) close() {
	if u.Active != (period{}) {
		u.Active.To = max(u.Active.To, u.idleSince)
		u.device.Users = append(u.device.Users, u.user)
	}
}

type interval struct {
	period
	queued time.Duration
	site   string
}

// Busy time is the union of the commands' intervals, which arrive out of order. maxRecent is how many are sorted
// at a time. An interval that arrives more than half that many too late counts in full, even if it overlapped another.
const maxRecent = 1 << 13

func (d *deviceTally) ran(x model.Execution, site string) {
	d.Estimated = d.Estimated || x.Every > 1
	d.Timed.include(period{x.Started, x.Ended})
	if d.recent = append(d.recent, interval{period{x.Started, x.Ended}, x.Queued, site}); len(d.recent) == maxRecent {
		d.retire(maxRecent / 2)
	}
}

// retire adds the union of the n earliest intervals to the busy time.
func (d *deviceTally) retire(n int) {
	slices.SortFunc(d.recent, func(a, b interval) int { return cmp.Compare(a.From, b.From) })
	if d.Starved == nil {
		d.Starved = map[string]time.Duration{}
	}
	for _, i := range d.recent[:n] {
		first := d.retired == period{}
		if i.From < d.retired.From {
			d.Busy += i.length()
			continue
		}
		if !first && i.queued > d.retired.To {
			d.Starved[i.site] += i.queued - d.retired.To
		}
		if first || i.From > d.retired.To {
			d.retired = period{i.From, i.From}
		}
		d.Busy += max(i.To-d.retired.To, 0)
		d.retired.To = max(d.retired.To, i.To)
	}
	d.recent = slices.Delete(d.recent, 0, n)
}

func (d *deviceTally) close() {
	if d.retire(len(d.recent)); !d.Estimated {
		return
	}
	d.Busy = 0
	for w, n := range d.enqueued {
		d.Busy += scale(w.time(), *n, w.Count)
	}
	for _, u := range d.Users { // the last commands are unlikely to be among the samples
		d.Timed.To = max(d.Timed.To, u.Active.To)
	}
}

func (d *deviceTally) merge(other *deviceTally, offset time.Duration) {
	timed := other.Timed.shifted(offset)
	// Totals do not show which commands overlapped, so the sum of two that overlap in time is an estimate.
	d.Estimated = d.Estimated || other.Estimated || d.Timed.overlaps(timed)
	d.Timed.include(timed)
	d.Commands, d.Launches, d.Busy = d.Commands+other.Commands, d.Launches+other.Launches, d.Busy+other.Busy
	d.PeakBytes = max(d.PeakBytes, other.PeakBytes)
	for _, u := range other.Users {
		d.Users = append(d.Users, user{u.Site, u.Active.shifted(offset)})
	}
	if d.Starved == nil {
		d.Starved = map[string]time.Duration{}
	}
	for site, starved := range other.Starved {
		d.Starved[site] += starved
	}
}

func (t *tally) devices() []*DeviceUse {
	list := []*DeviceUse{}
	for k, d := range t.Devices.all {
		if d.Commands == 0 && d.PeakBytes == 0 {
			continue
		}
		row := &DeviceUse{Name: cmp.Or(k.Name, others), Type: k.Type, Platform: k.Platform, Index: k.Index, Host: k.Host,
			Processes: len(d.Users), Commands: d.Commands, Estimated: d.Estimated, PeakBytes: d.PeakBytes}
		if k.Rank > 0 {
			row.Rank = new(k.Rank - 1)
		}
		if d.Timed != (period{}) {
			row.Busy = new(min(d.Busy, d.Timed.length()))
			row.Idle = new(d.Timed.length() - *row.Busy)
		}
		list = append(list, row)
	}
	heaviestFirst(list, func(d *DeviceUse) int64 { return nanos(d.Busy) }, func(d *DeviceUse) int64 { return int64(d.Commands) })
	return list
}

// where tells a device from others that have the same name.
func (d *DeviceUse) where() string {
	if d.Rank != nil {
		return fmt.Sprintf("%s rank %d", d.Host, *d.Rank)
	}
	return fmt.Sprintf("%s #%d", d.Host, d.Index)
}
