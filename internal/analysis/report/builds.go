package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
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
	// Repeats made what their process had made before.
	Repeats uint64
	Wasted  time.Duration
}

func (b *buildTally) merge(other *buildTally) {
	*b = buildTally{cmp.Or(b.Kernel, other.Kernel), b.Count + other.Count, b.Total + other.Total, b.Repeats + other.Repeats, b.Wasted + other.Wasted}
}

type program struct {
	on     *use
	source string
	build  *buildTally // its last
}

type builtKey struct {
	on      *use
	source  string
	options [sha256.Size]byte
}

// maxOptions is how many bytes of a build's options are shown.
const maxOptions = 1000

func (t *counter) createProgram(c *call) {
	p := &program{on: t.context(c)}
	if source, ok := c.raw.Captured(record.Item(c.role.Index("strings"))); ok {
		sum := sha256.Sum256(source)
		p.source = hex.EncodeToString(sum[:8])
	}
	c.p.programs[c.result()] = p
}

func (t *counter) build(c *call) {
	const deviceList, optionText = 2, 3 // in all three functions
	handle := c.raw.Args[0]
	if c.raw.Func == api.LinkProgram {
		t.createProgram(c)
		handle = c.result()
	}
	p := c.p.programs[handle]
	if p == nil {
		p = &program{on: t.context(c)}
	}
	on := p.on
	if device, listed := c.raw.Word(deviceList); listed {
		on = t.use(c, c.p.DeviceOf(device))
	}
	options, _ := c.raw.Captured(optionText)
	p.build = t.Builds.at(buildKey{c.Function, p.source, string(options[:min(len(options), maxOptions)]), on.name, c.site()})
	p.build.Count++
	p.build.Total += c.Duration

	if p.source == "" || c.Status != api.CL_SUCCESS || c.Arg("num_input_headers").Uint() != 0 {
		return
	}
	if k := (builtKey{on, p.source, sha256.Sum256(options)}); c.p.built[k] {
		p.build.Repeats++
		p.build.Wasted += c.Duration
	} else if len(c.p.built) < maxGroups {
		c.p.built[k] = true
	}
}

func (t *counter) createKernel(c *call) {
	if p := c.p.programs[c.raw.Args[0]]; p != nil && p.build != nil && p.build.Kernel == "" {
		p.build.Kernel = c.Arg("kernel_name").Text()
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

// programName is a kernel's, since programs have none.
func programName(kernel, source string) string {
	if kernel == "" && source != "" {
		return "source " + source
	}
	return cmp.Or(kernel, unknown)
}
