package export

import (
	"cmp"
	"io"
	"strconv"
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
	process          *model.Process
	thread           int
	site             *model.Site
	function, kernel string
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

// Pprof writes a profile whose stacks are a call site, the function that it calls, and the kernel that that launches.
func Pprof(w io.Writer, s *report.Source) error {
	p := &profiler{samples: map[sampleKey]*profile.Sample{}, locations: map[frame]*profile.Location{}}
	p.SampleType = []*profile.ValueType{
		callsValue: {Type: "calls", Unit: "count"}, hostValue: {Type: "host", Unit: "nanoseconds"},
		deviceValue: {Type: "device", Unit: "nanoseconds"}, bytesValue: {Type: "bytes", Unit: "bytes"},
	}
	p.DefaultSampleType, p.PeriodType, p.Period = "host", p.SampleType[callsValue], 1
	// With these set, pprof does not look for the program to name its addresses.
	p.Mapping = []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}}
	var end time.Duration
	if err := s.Export(func(c *model.Call) error {
		p.add(c)
		end = max(end, intervalOf(c).end)
		return nil
	}); err != nil {
		return err
	}
	p.DurationNanos = int64(end)
	return p.Write(w)
}

func (p *profiler) add(c *model.Call) {
	key := sampleKey{process: c.Process, thread: c.TID, site: c.Site(), function: c.Func.Name}
	if c.Is(api.Launches) {
		key.kernel = c.KernelName()
	}
	sample := p.samples[key]
	if sample == nil {
		sample = p.newSample(key)
	}
	if x := c.Execution(); c.Kind == model.Executed {
		sample.Value[deviceValue] += int64(x.Ended-x.Started) * int64(x.Every)
		return
	}
	sample.Value[callsValue]++
	sample.Value[hostValue] += int64(c.Duration)
	if _, bytes := c.Transfer(); c.Kind == model.Returned && !c.Failed() {
		sample.Value[bytesValue] += int64(bytes)
	}
}

func (p *profiler) newSample(key sampleKey) *profile.Sample {
	sample := &profile.Sample{Value: make([]int64, len(p.SampleType)),
		Label: map[string][]string{"pid": {strconv.Itoa(key.process.PID)}, "tid": {strconv.Itoa(key.thread)}}}
	if key.kernel != "" {
		sample.Location = append(sample.Location, p.location(frame{function: "kernel " + key.kernel}))
	}
	sample.Location = append(sample.Location, p.location(frame{function: key.function}))
	if site := key.site; site != nil && site.File != "" {
		sample.Location = append(sample.Location, p.location(frame{cmp.Or(site.Function, site.String()), site.File, site.Line}))
	} else if site != nil { // only the offset tells it from others in its function
		sample.Location = append(sample.Location, p.location(frame{function: site.String()}))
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
