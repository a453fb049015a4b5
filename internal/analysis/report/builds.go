package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Build totals the calls that built, compiled or linked one program in one way.
type Build struct {
	Function string        `json:"function"`
	Source   string        `json:"source,omitempty"` // the start of its SHA-256
	Kernel   string        `json:"kernel,omitempty"` // the first that was made from it
	Options  string        `json:"options"`
	Device   string        `json:"device"`
	Site     string        `json:"site,omitempty"`
	Count    uint64        `json:"count"`
	Total    time.Duration `json:"total_ns"`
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
}

func (b *buildTally) merge(other *buildTally) {
	*b = buildTally{cmp.Or(b.Kernel, other.Kernel), b.Count + other.Count, b.Total + other.Total, b.Repeats + other.Repeats, b.Wasted + other.Wasted}
}

// program is what the counter remembers about a program.
type program struct {
	source    string // the start of its SHA-256
	lastBuild *buildTally
}

type builtKey struct {
	on      *use
	source  string
	options [sha256.Size]byte
}

// maxOptions is how many bytes of a build's options are shown.
const maxOptions = 1000

func (t *counter) createProgram(c *model.Call, o *model.Object) {
	if source, ok := c.Raw.Captured(record.Item(c.Func.Index("strings"))); ok {
		sum := sha256.Sum256(source)
		t.programs.Of(o).source = hex.EncodeToString(sum[:8])
	}
}

func (t *counter) build(c *model.Call) {
	const deviceListParam, optionsParam = 2, 3 // in all three functions
	p := new(program)
	var device *model.Device
	if o := c.Program(); o != nil {
		p, device = t.programs.Of(o), o.Device
	}
	if first, listed := c.Raw.Word(deviceListParam); listed {
		device = c.Process.DeviceOf(first)
	} else if platform := c.Platform(); device == nil && platform != nil && len(platform.Devices) == 1 {
		device = platform.Devices[0]
	}
	on := t.use(device)
	options, _ := c.Raw.Captured(optionsParam)
	build := t.Builds.at(buildKey{c.Func.Name, p.source, string(options[:min(len(options), maxOptions)]), on.name, c.Origin().Place()})
	build.Count++
	build.Total += c.Duration
	p.lastBuild = build

	if p.source == "" || c.Failed() || c.Number("num_input_headers") != 0 {
		return
	}
	key, built := builtKey{on, p.source, sha256.Sum256(options)}, t.process.built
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
	if build := t.programs.Of(c.Program()).lastBuild; build != nil && build.Kernel == "" {
		build.Kernel = kernel.Name
	}
}

func (t *tally) builds() []*Build {
	list := []*Build{}
	for k, b := range t.Builds.all {
		list = append(list, &Build{cmp.Or(k.Function, others), k.Source, b.Kernel, k.Options, k.Device, k.Site, b.Count, b.Total})
	}
	heaviestFirst(list, func(b *Build) int64 { return int64(b.Total) })
	return list
}

// programName names a program after a kernel or its source, since programs have no names.
func programName(kernel, source string) string {
	if kernel == "" && source != "" {
		return "source " + source
	}
	return cmp.Or(kernel, unknown)
}
