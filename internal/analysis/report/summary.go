package report

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Summary is the totals of some traces. Its JSON is that of cleat report.
type Summary struct {
	Calls     uint64            `json:"calls"`
	Dropped   uint64            `json:"dropped"`
	Trimmed   uint64            `json:"trimmed"` // how many of the dropped calls --max-size removed
	Losses    []Loss            `json:"losses"`  // the rest of Dropped by cause, and the functions whose calls were not even counted
	Cuts      []Cut             `json:"cuts"`
	Span      time.Duration     `json:"span_ns"`
	Waited    time.Duration     `json:"waited_ns"`
	Processes []Process         `json:"processes"`
	Platforms []*Platform       `json:"platforms"`
	Devices   []*DeviceUse      `json:"devices"`
	Functions []*Function       `json:"functions"`
	Kernels   []*Kernel         `json:"kernels"`
	Transfers []*Transfer       `json:"transfers"`
	Builds    []*Build          `json:"builds"`
	Regions   []*Region         `json:"regions"`
	InFlight  []Unfinished      `json:"in_flight"`
	Findings  []finding.Finding `json:"findings"`
	Warnings  []string          `json:"warnings"`

	tally       *tally
	triedTiming bool // --device-time was in use
}

// Process is a process that made calls.
type Process struct {
	PID     int      `json:"pid"`
	Host    string   `json:"host"`
	Rank    *int     `json:"rank,omitempty"`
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

// Device is a device of a Platform.
type Device struct {
	Name          string `json:"name"`
	Type          string `json:"type"`
	DriverVersion string `json:"driver_version"`
}

// Function totals the calls of an entry point. Its times are measured on the host, and cover the calls that returned.
type Function struct {
	Name     string            `json:"name"`
	Count    uint64            `json:"count"`
	Errors   uint64            `json:"errors"`
	Total    time.Duration     `json:"total_ns"`
	Median   time.Duration     `json:"p50_ns"`
	P90      time.Duration     `json:"p90_ns"`
	P99      time.Duration     `json:"p99_ns"`
	Longest  time.Duration     `json:"max_ns"`
	Statuses map[string]uint64 `json:"statuses,omitempty"` // of the errors
}

// Unfinished is a call that was in flight. It has the text and the JSON of a [Call].
type Unfinished struct{ call unfinishedCall }

type unfinishedCall struct {
	JSON json.RawMessage
	Line string
}

func (u Unfinished) String() string { return u.call.Line }

// MarshalJSON implements json.Marshaler.
func (u Unfinished) MarshalJSON() ([]byte, error) { return u.call.JSON.MarshalJSON() }

// Summarize reads the traces to their end. It shows each call to the analyses, in their order, and takes the source's
// findings into the summary. The calls of one trace come in order. Between traces, the order is right to within a millisecond.
func Summarize(s *Source, analyses ...model.Analysis) (*Summary, error) {
	t := new(counter)
	s.OnPhase(func(p *model.Phase) {
		t.AddPhase(p)
		for _, a := range analyses {
			if timeline, ok := a.(interface{ AddPhase(*model.Phase) }); ok {
				timeline.AddPhase(p)
			}
		}
	})
	bar := s.startBar()
	if s.skipsRoutine && !s.isLimited {
		s.model.Routine = func(c *model.Call) {
			t.addRoutine(c)
			bar.tick()
		}
	}
	err := s.each(time.Millisecond, func(c *model.Call) error {
		for _, a := range analyses {
			a.Add(c)
		}
		if t.Add(c); s.Findings.BlamesRoutine { // whose repeats must be counted too
			s.model.Routine = nil
		}
		bar.tick()
		return nil
	})
	bar.erase()
	if err != nil {
		return nil, err
	}
	t.Finish()
	s.mergeTotals(&t.tally)
	s.Findings.IsDeaf = s.limits.To.time != nil // what the analyses find now is about the end of the run
	for _, a := range analyses {
		a.Finish()
	}
	t.Findings = append(s.Findings.Final(s.Whole()), t.Findings...)
	return t.summary(s), nil
}

// Totals returns what a trace made with --summary-only keeps.
func (s *Summary) Totals() ([]byte, error) { return json.Marshal(s.tally) }

func (t *tally) summary(source *Source) *Summary {
	s := &Summary{Calls: t.Calls, Dropped: source.Dropped(), Trimmed: source.trimmed(), Span: t.Span.length(), Processes: []Process{}, Platforms: []*Platform{},
		Devices: t.devices(), Functions: t.functions(), Kernels: t.kernels(), Transfers: t.transfers(), Builds: t.builds(), Regions: t.regions(),
		InFlight: []Unfinished{}, Warnings: source.Warnings(), Losses: source.losses(), Cuts: source.listCuts(), tally: t}
	var processes []*model.Process
	for _, in := range source.inputs {
		s.Waited += in.File.Waited()
		s.triedTiming = s.triedTiming || slices.Contains(in.Flags, "--device-time")
		processes = append(processes, in.Processes...)
	}
	slices.SortStableFunc(processes, func(a, b *model.Process) int { return cmp.Compare(a.Rank, b.Rank) })
	for _, p := range processes {
		s.addProcess(p)
	}
	for _, call := range t.InFlight {
		s.InFlight = append(s.InFlight, Unfinished{call})
	}

	s.Findings = append(append([]finding.Finding{}, t.Findings...), t.speedFindings(processes)...)
	isExplained := slices.ContainsFunc(t.Findings, func(f finding.Finding) bool { return f.Severity != finding.Note })
	if s.Calls == 0 && !source.isLimited && source.Whole() && !isExplained {
		s.Findings = append(s.Findings, nothingTraced(source))
	}
	heaviestFirst(s.Findings, func(f finding.Finding) int64 { return int64(finding.Rank(f.Severity)) })
	return s
}

func (s *Summary) addProcess(process *model.Process) {
	row := Process{PID: process.PID, Host: process.Host, Command: process.Command, Loader: process.Loader}
	if process.Rank >= 0 {
		row.Rank = &process.Rank
	}
	s.Processes = append(s.Processes, row)
	for _, p := range process.Platforms {
		platform := &Platform{Name: p.Name, Version: p.Version, Library: p.Library, Devices: []Device{}}
		platform.Calls = *s.tally.Platforms.at(platformKey{p.Name, p.Version, p.Library})
		for _, d := range p.Devices {
			platform.Devices = append(platform.Devices, Device{d.Name, d.Type, d.DriverVersion})
		}
		i := slices.IndexFunc(s.Platforms, func(other *Platform) bool {
			return other.Name == p.Name && other.Version == p.Version && other.Library == p.Library
		})
		if i < 0 {
			s.Platforms = append(s.Platforms, platform)
		} else if len(platform.Devices) > len(s.Platforms[i].Devices) {
			s.Platforms[i].Devices = platform.Devices
		}
	}
}

func (t *tally) functions() []*Function {
	list := []*Function{}
	for name, f := range t.Functions.all {
		at := func(percent float64) time.Duration {
			if float64(f.Count)*(100-percent) < 100 { // there are too few calls for any to lie above this percentile
				return f.Longest
			}
			return min(f.Times.percentile(percent), f.Longest)
		}
		row := &Function{Name: string(name), Count: f.Count, Total: f.Total, Median: at(50), P90: at(90), P99: at(99), Longest: f.Longest, Statuses: f.Statuses}
		for _, n := range f.Statuses {
			row.Errors += n
		}
		list = append(list, row)
	}
	heaviestFirst(list, func(f *Function) int64 { return int64(f.Total) })
	return list
}
