package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	// Other gaps are not the enqueues' fault: those in which the program was building, those before the
	// first launch of a kind began, and those between one process's last command and another's first.
	Building, Preparing, Between time.Duration
	SlowFirsts                   uint64 // how many launches Preparing sums
	SlowestFirst                 delayedLaunch

	builds    []period // that later gaps may overlap
	enqueued  map[*commands]*uint64
	last      *commands // the latest key of enqueued, whose value is lastCount
	lastCount *uint64
	recent    []interval
	retired   period // of the intervals that are in Busy
}

type delayedLaunch struct {
	Kernel, Site string
	Delay        time.Duration
}

// span returns the time in which some process was using the device.
func (d *deviceTally) span() time.Duration { return d.Timed.length() - d.Between }

func (d *deviceTally) noteBuild(p period) {
	if len(d.builds) < maxGroups {
		d.builds = append(d.builds, p)
	}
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

	hasRun         bool // a command of its has been timed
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
func (u *use) enqueued(c *model.Call, alike *commands, isLaunch bool) {
	d := u.device
	d.Commands, d.PeakBytes = d.Commands+1, max(d.PeakBytes, u.bytes)
	if isLaunch {
		d.Launches++
	}
	if alike != d.last {
		if d.enqueued == nil {
			d.enqueued = map[*commands]*uint64{}
		}
		if d.last, d.lastCount = alike, d.enqueued[alike]; d.lastCount == nil {
			d.lastCount = new(uint64)
			d.enqueued[alike] = d.lastCount
		}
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
	queued  time.Duration
	site    string
	kernel  string // if it is the first launch of its kind
	isFirst bool   // of its process
}

// Busy time is the union of the commands' intervals, which arrive out of order. maxRecent is how many are sorted
// at a time. An interval that arrives more than half that many too late counts in full, even if it overlapped another.
const maxRecent = 1 << 13

func (u *use) ran(c *model.Call, isFirstOfItsKind bool) {
	d, x := u.device, c.Execution()
	i := interval{period{x.Started, x.Ended}, x.Queued, c.Origin().Place(), when(isFirstOfItsKind, c.KernelName()), !u.hasRun}
	u.hasRun = true
	d.Estimated = d.Estimated || x.Every > 1
	d.Timed.include(period{x.Started, x.Ended})
	if d.recent = append(d.recent, i); len(d.recent) == maxRecent {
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
		d.explainGap(i, first)
		if first || i.From > d.retired.To {
			d.retired = period{i.From, i.From}
		}
		d.Busy += max(i.To-d.retired.To, 0)
		d.retired.To = max(d.retired.To, i.To)
	}
	d.recent = slices.Delete(d.recent, 0, n)
}

// explainGap takes the time before an interval in which the device did nothing.
func (d *deviceTally) explainGap(i interval, isFirst bool) {
	const leastCompilation = 20 * time.Millisecond
	if delay := i.From - max(i.queued, d.retired.To); i.kernel != "" && delay >= leastCompilation {
		if d.Preparing, d.SlowFirsts = d.Preparing+delay, d.SlowFirsts+1; delay > d.SlowestFirst.Delay {
			d.SlowestFirst = delayedLaunch{i.kernel, i.site, delay}
		}
	}
	gap := period{d.retired.To, i.queued}
	if isFirst || gap.length() <= 0 {
		return
	} else if i.isFirst {
		d.Between += gap.length()
		return
	}
	for len(d.builds) > 0 && d.builds[0].To <= gap.From {
		d.builds = d.builds[1:]
	}
	starved := gap.length()
	for j := 0; j < len(d.builds) && d.builds[j].From < gap.To; j++ {
		shared := min(max(min(d.builds[j].To, gap.To)-max(d.builds[j].From, gap.From), 0), starved)
		d.Building, starved = d.Building+shared, starved-shared
	}
	d.Starved[i.site] += starved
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
	if d.Timed != (period{}) && timed != (period{}) {
		d.Between += max(timed.From-d.Timed.To, d.Timed.From-timed.To, 0)
	}
	d.Timed.include(timed)
	d.Building, d.Preparing, d.Between, d.SlowFirsts = d.Building+other.Building, d.Preparing+other.Preparing, d.Between+other.Between, d.SlowFirsts+other.SlowFirsts
	if other.SlowestFirst.Delay > d.SlowestFirst.Delay {
		d.SlowestFirst = other.SlowestFirst
	}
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
			row.Busy = new(min(d.Busy, d.span()))
			row.Idle = new(d.span() - *row.Busy)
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
