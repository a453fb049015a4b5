package report

import (
	"cmp"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Build totals the calls that built, compiled or linked one program in one way.
type Build struct {
	Function string        `json:"function"`
	Source   string        `json:"source,omitempty"` // see model.Program
	Kernel   string        `json:"kernel,omitempty"` // the first that was made from it
	Options  string        `json:"options"`
	Device   string        `json:"device"`
	Site     string        `json:"site,omitempty"`
	Count    uint64        `json:"count"`
	Total    time.Duration `json:"total_ns"`

	spread spread
}

type buildKey struct{ Function, Source, Options, Device, Site string }

func (k buildKey) coarser() buildKey {
	return buildKey{Function: k.Function, Device: k.Device, Site: k.Site}
}

type buildTally struct {
	Kernel string
	Count  uint64
	Total  time.Duration
	// Repeats counts the builds that their process had already done, with the same source, options and device. Wasted is their time.
	Repeats uint64
	Wasted  time.Duration
	Times   samples
}

func (b *buildTally) merge(other *buildTally) {
	b.Times.merge(&other.Times)
	*b = buildTally{cmp.Or(b.Kernel, other.Kernel), b.Count + other.Count, b.Total + other.Total, b.Repeats + other.Repeats, b.Wasted + other.Wasted, b.Times}
}

type builtKey struct {
	on *use
	model.Program
}

func (t *counter) build(c *model.Call) {
	const deviceListParam = 2 // in all three functions
	p, last := c.Built(), new(*buildTally)
	var device *model.Device
	if o := c.Program(); o != nil {
		last, device = t.lastBuilds.Of(o), o.Device
	}
	if first, listed := c.Raw.Word(deviceListParam); listed {
		device = c.Process.DeviceOf(first)
	} else if platform := c.Platform(); device == nil && platform != nil && len(platform.Devices) == 1 {
		device = platform.Devices[0]
	}
	on := t.use(device)
	build := t.Builds.at(buildKey{c.Func.Name, p.Content, p.Options, on.name, c.Origin().Place()})
	build.Count++
	build.Total += c.Duration
	build.Times.add(c.Duration, 0, false)
	*last = build
	on.device.noteBuild(periodOf(c))

	// Two binaries of one size may differ.
	if p.Content == "" || strings.HasPrefix(p.Content, "binary") || c.Failed() || c.Number("num_input_headers") != 0 {
		return
	}
	key, built := builtKey{on, p}, t.process.built
	if built[key] {
		build.Repeats++
		build.Wasted += c.Duration
	} else if len(built) < maxGroups {
		built[key] = true
	}
}

func (t *counter) createKernel(c *model.Call, kernel *model.Object) {
	if c.ID != api.CreateKernel || c.Program() == nil {
		return
	}
	if build := *t.lastBuilds.Of(c.Program()); build != nil && build.Kernel == "" {
		build.Kernel = kernel.Name
	}
}

func (t *tally) builds() []*Build {
	list := []*Build{}
	for k, b := range t.Builds.all {
		row := &Build{cmp.Or(k.Function, others), k.Source, b.Kernel, k.Options, k.Device, k.Site, b.Count, b.Total, spread{b.Total, b.Total, b.Total, b.Count}}
		if list = append(list, row); b.Times.Count == b.Count {
			row.spread = spread{}
			row.spread.add(&b.Times, b.Count)
		}
	}
	heaviestFirst(list, func(b *Build) int64 { return int64(b.Total) })
	return list
}

// programName names a program after a kernel or its source, since programs have no names.
func programName(kernel, source string) string {
	if kernel == "" && source != "" && !strings.HasPrefix(source, "binary") {
		return "source " + source
	}
	return cmp.Or(kernel, source, unknown)
}
