package export

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// The values of a sample.
const (
	callsValue = iota
	hostValue
	deviceValue
	bytesValue
)

type sampleKey struct {
	process         *model.Process
	thread          int
	origin          model.Origin
	kernel, regions string
}

type frame struct {
	function, file string
	line           int
}

type profiler struct {
	profile.Profile
	samples   map[sampleKey]*profile.Sample
	locations map[frame]*profile.Location
}

// Pprof writes a profile whose stacks are the regions, a call's stack or its site, the function that is called, and the kernel that it launches.
func Pprof(w io.Writer, s *report.Source) error {
	p := &profiler{samples: map[sampleKey]*profile.Sample{}, locations: map[frame]*profile.Location{}}
	p.SampleType = []*profile.ValueType{
		callsValue: {Type: "calls", Unit: "count"}, hostValue: {Type: "host", Unit: "nanoseconds"},
		deviceValue: {Type: "device", Unit: "nanoseconds"}, bytesValue: {Type: "bytes", Unit: "bytes"},
	}
	p.DefaultSampleType, p.PeriodType, p.Period = "host", p.SampleType[callsValue], 1
	// With these set, pprof does not look for the program to name its addresses.
	p.Mapping = []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}}
	begin, end := time.Duration(math.MaxInt64), time.Duration(0)
	if err := s.Export(func(c *model.Call) error {
		p.add(c)
		begin, end = min(begin, c.Start), max(end, intervalOf(c).end)
		return nil
	}); err != nil {
		return err
	}
	p.DurationNanos = int64(max(end-begin, 0))
	return p.Write(w)
}

func (p *profiler) add(c *model.Call) {
	key := sampleKey{process: c.Process, thread: c.TID, origin: c.Origin()}
	if c.Is(api.Launches) {
		key.kernel = c.KernelName()
	}
	for phase := c.Phase; phase != nil; phase = phase.Parent {
		key.regions += "\n" + text.Safe(phase.Name)
	}
	sample := p.sample(key)
	if x := c.Execution(); c.Kind == model.Executed {
		rest := x.Ended - x.Started
		for _, l := range c.Batch { // a command buffer's time is shared out
			key.kernel, rest = l.Kernel.Name, rest-c.TimePerCommand()
			p.sample(key).Value[deviceValue] += int64(c.TimePerCommand()) * int64(x.Every)
		}
		sample.Value[deviceValue] += int64(rest) * int64(x.Every)
		return
	}
	sample.Value[callsValue]++
	sample.Value[hostValue] += int64(c.Duration)
	if _, bytes := c.Transfer(); c.Kind == model.Returned && !c.Failed() {
		sample.Value[bytesValue] += int64(bytes)
	}
}

func (p *profiler) sample(key sampleKey) *profile.Sample {
	if known := p.samples[key]; known != nil {
		return known
	}
	sample := &profile.Sample{Value: make([]int64, len(p.SampleType)),
		Label: map[string][]string{"pid": {strconv.Itoa(key.process.PID)}, "tid": {strconv.Itoa(key.thread)}}}
	push := func(f frame) { sample.Location = append(sample.Location, p.location(f)) }
	if key.kernel != "" {
		push(frame{function: "kernel " + key.kernel})
	}
	push(frame{function: key.origin.Func.Name})
	stack := key.origin.Stack()
	for _, site := range stack {
		push(frame{cmp.Or(site.Function, site.String()), site.File, site.Line})
	}
	if site := key.origin.Site(); stack == nil && site != nil && site.File != "" {
		push(frame{cmp.Or(site.Function, site.String()), site.File, site.Line})
	} else if stack == nil && site != nil { // only the offset tells it from others in its function
		push(frame{function: site.String()})
	}
	if regions := strings.Split(key.regions, "\n")[1:]; len(regions) > 0 {
		for _, name := range regions {
			push(frame{function: "region " + name})
		}
		slices.Reverse(regions)
		sample.Label["region"] = []string{strings.Join(regions, " > ")}
	}
	p.samples[key], p.Sample = sample, append(p.Sample, sample)
	return sample
}

func (p *profiler) location(f frame) *profile.Location {
	if p.locations[f] == nil {
		id := uint64(len(p.Location) + 1)
		function := &profile.Function{ID: id, Name: text.Safe(f.function), Filename: text.Safe(f.file)}
		p.locations[f] = &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function, Line: int64(f.line)}}}
		p.Function, p.Location = append(p.Function, function), append(p.Location, p.locations[f])
	}
	return p.locations[f]
}
