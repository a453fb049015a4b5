package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/tracer"
)

// Summary is the totals of some traces. Its JSON is that of cleat report.
type Summary struct {
	Calls     uint64        `json:"calls"`
	Dropped   uint64        `json:"dropped"`
	Span      time.Duration `json:"span_ns"`
	Waited    time.Duration `json:"waited_ns"`
	Processes []Process     `json:"processes"`
	Platforms []*Platform   `json:"platforms"`
	Functions []*Function   `json:"functions"`
	Kernels   []*Kernel     `json:"kernels"`
	Transfers []*Transfer   `json:"transfers"`
	InFlight  []Call        `json:"in_flight"`
	Findings  []Finding     `json:"findings"`
	Warnings  []string      `json:"warnings"`
}

// Process is a process that made calls.
type Process struct {
	PID     int      `json:"pid"`
	Host    string   `json:"host"`
	Command []string `json:"command"`
	Loader  string   `json:"loader,omitempty"`
}

// Platform is a platform that some process had open.
type Platform struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Library string   `json:"library"`
	Calls   uint64   `json:"calls"`
	Devices []Device `json:"devices"`
}

// Device is one of its devices.
type Device struct {
	Name          string `json:"name"`
	Type          string `json:"type"`
	DriverVersion string `json:"driver_version"`
}

// Function totals the calls of an entry point.
type Function struct {
	Name     string            `json:"name"`
	Count    uint64            `json:"count"`
	Errors   uint64            `json:"errors"`
	Total    time.Duration     `json:"total_ns"`
	Statuses map[string]uint64 `json:"statuses,omitempty"` // of the errors
}

// Kernel totals the launches that drivers accepted.
type Kernel struct {
	Name   string         `json:"name"`
	Count  uint64         `json:"count"`
	Device *time.Duration `json:"device_ns"` // nil if it was not measured
}

// Transfer totals the transfers that drivers accepted.
type Transfer struct {
	Direction string          `json:"direction"`
	Count     uint64          `json:"count"`
	Bytes     uint64          `json:"bytes"`
	Sizes     []*TransferSize `json:"sizes"`
}

// TransferSize totals those of one device whose sizes are within a factor of two.
type TransferSize struct {
	Device      string   `json:"device"`
	Smallest    uint64   `json:"smallest"`
	Largest     uint64   `json:"largest"`
	Count       uint64   `json:"count"`
	Bytes       uint64   `json:"bytes"`
	GBPerSecond *float64 `json:"gb_per_s"` // nil if none was timed
}

type totals struct {
	Summary
	first, last time.Duration
	platforms   map[*tracer.Platform]*Platform
	functions   map[string]*Function
	kernels     map[string]*Kernel
	transfers   map[string]*Transfer
}

// Analysis sees every event of a source, and then tells what it has found.
type Analysis interface {
	Add(*tracer.Event)
	Findings() []Finding
}

// Summarize reads the traces to their end.
func Summarize(s *Source, analyses ...Analysis) (*Summary, error) {
	t := &totals{
		Summary:   Summary{Processes: []Process{}, Platforms: []*Platform{}, InFlight: []Call{}, Findings: []Finding{}, Dropped: s.Dropped()},
		platforms: map[*tracer.Platform]*Platform{}, functions: map[string]*Function{},
		kernels: map[string]*Kernel{}, transfers: map[string]*Transfer{},
	}
	for _, in := range s.inputs {
		t.Waited += in.Waited()
		for _, p := range in.Processes() {
			t.addProcess(p)
		}
	}
	err := s.Each(func(e *tracer.Event) error {
		for _, a := range analyses {
			a.Add(e)
		}
		if e.Kind == tracer.Executed {
			return nil
		}
		return t.add(e)
	})
	if err != nil {
		return nil, err
	}
	for _, a := range analyses {
		t.Findings = append(t.Findings, a.Findings()...)
	}
	if t.Calls == 0 && t.Dropped == 0 {
		t.Findings = append(t.Findings, nothingTraced(s))
	}
	t.Span, t.Warnings = t.last-t.first, s.Warnings()
	t.Functions = sorted(t.functions, func(f *Function) uint64 { return uint64(f.Total) })
	t.Kernels = sorted(t.kernels, func(k *Kernel) uint64 { return k.Count })
	t.Transfers = sorted(t.transfers, func(t *Transfer) uint64 { return t.Bytes })
	return &t.Summary, nil
}

// sorted lists the heaviest first, and equals by name.
func sorted[T any](byName map[string]*T, weight func(*T) uint64) []*T {
	list := []*T{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, byName[name])
	}
	slices.SortStableFunc(list, func(a, b *T) int { return cmp.Compare(weight(b), weight(a)) })
	return list
}

func (t *totals) addProcess(process *tracer.Process) {
	t.Processes = append(t.Processes, Process{process.PID, process.Host, process.Command, process.Loader})
	for _, p := range process.Platforms {
		platform := &Platform{Name: p.Name, Version: p.Version, Library: p.Library, Devices: []Device{}}
		for _, d := range p.Devices {
			platform.Devices = append(platform.Devices, Device{d.Name, d.Type, d.DriverVersion})
		}
		i := slices.IndexFunc(t.Platforms, func(other *Platform) bool {
			return other.Name == p.Name && other.Version == p.Version && other.Library == p.Library
		})
		if i < 0 {
			i, t.Platforms = len(t.Platforms), append(t.Platforms, platform)
		} else if len(platform.Devices) > len(t.Platforms[i].Devices) {
			t.Platforms[i].Devices = platform.Devices
		}
		t.platforms[p] = t.Platforms[i]
	}
}

func (t *totals) add(e *tracer.Event) error {
	if t.Calls++; t.Calls == 1 {
		t.first = e.Start
	}
	t.first, t.last = min(t.first, e.Start), max(t.last, e.Start+e.Duration)
	if p := t.platforms[e.Platform()]; p != nil {
		p.Calls++
	}
	f := t.functions[e.Function]
	if f == nil {
		f = &Function{Name: e.Function, Statuses: map[string]uint64{}}
		t.functions[e.Function] = f
	}
	f.Count++
	f.Total += e.Duration

	switch {
	case e.Kind == tracer.InFlight:
		t.InFlight = append(t.InFlight, NewCall(e))
		return nil
	case e.Status != api.CL_SUCCESS:
		f.Errors++
		f.Statuses[e.Status.String()]++
		return nil
	case e.Launches():
		name := cmp.Or(e.Kernel(), "(unknown)")
		if t.kernels[name] == nil {
			t.kernels[name] = &Kernel{Name: name}
		}
		t.kernels[name].Count++
	}
	if direction, bytes := e.Transfer(); direction != "" {
		if t.transfers[direction] == nil {
			t.transfers[direction] = &Transfer{Direction: direction}
		}
		t.transfers[direction].Count++
		t.transfers[direction].Bytes += bytes
	}
	return nil
}
