package model

import (
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Process is a process that recorded calls. After exec it counts as a new one.
type Process struct {
	PID       int
	Host      string
	Rank      int // in an MPI job, or else -1
	Command   []string
	Platforms []*Platform
	Loader    string   // the libOpenCL that its calls went through, if there was one and it is known
	Parent    *Process // that it was forked from, if that had already used OpenCL
	// Notes holds its notes of the kinds that the model does not read itself.
	Notes []tracefile.Note

	// IsCaptured is set if the trace also holds its data.
	IsCaptured bool

	// Calls counts the calls that have been read so far.
	Calls uint64
	// MayHaveMissedObjects is set once the program has fetched a function that cleat does not know, and that may
	// create objects. From then on a released handle may stand for a new object.
	MayHaveMissedObjects bool
	// HasCallbacks is set once the program has registered a callback, other than a context's for errors.
	HasCallbacks bool
	// FailedUserEvent is set once the program has given a user event an error. The commands that waited for it fail too.
	FailedUserEvent bool

	trace          *Reader
	model          *Model
	isGo, isMixed  bool              // its calls come from cleat's Go packages; or from those and from the shim
	stacks         map[uint64]*stack // by key
	phases         map[uint64]*Phase // that are open, by ID
	sites          map[uint64]*site  // by return address
	recentSites    [cacheSlots]*site
	objects        handleTable
	allocations    map[uint64]*Object // shared and unified memory, by address
	addresses      addressIndex       // of the allocations
	freed          addressIndex
	freedInOrder   []*Object
	busyQueues     []*Queue  // that may have unfinished commands
	finishedEvents []*Object // whose consequences have yet to be drawn
	synced         bool      // a call has shown that --sync is in use
	stretch        uint64    // counts the calls that end a stretch of routine ones
	recentLaunches *[cacheSlots]recentLaunch
	executions     executions
	attached       *attached
}

// Platform is a platform that a process had open.
type Platform struct {
	Handle                 uint64
	Name, Version, Library string
	APIVersion             api.Version // as Version states it
	Devices                []*Device

	missing string // a bit for each slot of the dispatch table
}

// Lacks reports whether the platform is known to lack an entry point of the dispatch table.
func (p *Platform) Lacks(id api.ID) bool {
	return int(id/8) < len(p.missing) && p.missing[id/8]&(1<<(id%8)) != 0
}

// Device is a root device of a platform.
type Device struct {
	Handle        uint64
	Name          string
	Type          string // GPU, CPU, accelerator or custom
	DriverVersion string
	Discrete      bool // it is a GPU with memory of its own
}

// Run is a command that cleat trace has run to its end.
type Run struct {
	Command []string
	Attach  string // preload, layer or icd
	Status  int    // its exit status, or 128 plus Signal
	Signal  int    // that ended it, or 0
	// If no call was seen, Reason is the likely one, and Fix is what to try.
	Reason, Fix string

	endTicks uint64
}

// Run returns the command that cleat trace ran for this process. It is nil if the program made the trace
// by itself, or has not ended.
func (p *Process) Run() *Run {
	if runs := p.trace.Runs; len(runs) > 0 {
		return &runs[len(runs)-1]
	}
	return nil
}

// Uses reports whether a flag of cleat trace, such as "--sync", was in effect. It is false if the trace does not tell.
func (p *Process) Uses(flag string) bool {
	return slices.Contains(p.trace.Flags, flag) || flag == "--sync" && p.synced
}

// End returns when the process's run ended. Without a run, it is the last time at which the recording is known to have been going on.
func (p *Process) End() time.Duration {
	ticks := p.trace.File.End()
	if run := p.Run(); run != nil {
		ticks = run.endTicks
	}
	return p.trace.File.Since(ticks) + p.trace.Offset
}

// MayLackCalls reports whether calls may be missing that are later than the first in the trace.
func (p *Process) MayLackCalls() bool {
	file := p.trace.File
	isBeingWritten := file.Idle != nil || file.HasTotals() // its warnings then say nothing about the calls that were read
	return len(file.Losses()) > 0 || !isBeingWritten && len(file.Warnings()) > 0
}

func newProcess(trace *Reader) *Process {
	return &Process{
		Rank: -1, trace: trace, model: trace.model,
		sites:       map[uint64]*site{},
		objects:     handleTable{all: map[uint64]*Object{}},
		allocations: map[uint64]*Object{},
		executions:  executions{clockOffsets: map[*Device]time.Duration{}},
	}
}

func newRun(n tracefile.Note) Run {
	return Run{
		Command: commandOf(n), Attach: n.Text(record.NameField),
		Status: int(n.Number(record.NumberField)), Signal: int(n.Number(record.SignalField)),
		Reason: n.Text(record.ReasonField), Fix: n.Text(record.FixField), endTicks: n.Ticks,
	}
}

func commandOf(n tracefile.Note) []string {
	return strings.Split(strings.TrimSuffix(n.Text(record.CommandField), "\x00"), "\x00")
}

func (p *recorder) applyNote(n tracefile.Note) {
	switch n.Kind {
	case record.ProcessNote:
		p.PID, p.Host, p.Command = int(n.Number(record.NumberField)), n.Text(record.HostField), commandOf(n)
		if parent := p.trace.recorders[uint32(n.Number(record.ParentField))]; parent != nil {
			p.Parent = parent.Process
		}
		p.isGo = n.Number(record.GoField) != 0
		if n.Text(record.RankField) != "" {
			p.Rank = int(n.Number(record.RankField))
		}
	case record.CaptureNote:
		p.IsCaptured = true
	case record.LoaderNote:
		p.Loader = n.Text(record.PathField)
	case record.SiteNote, record.PlaceNote:
		p.applySiteNote(n)
	case record.StackNote:
		p.applyStackNote(n)
	case record.PlatformNote:
		platform := &Platform{
			Handle: n.Number(record.HandleField), Name: n.Text(record.NameField), Version: n.Text(record.VersionField),
			Library: n.Text(record.PathField), missing: n.Text(record.MissingField),
		}
		platform.APIVersion = dispatch.ParseVersion([]byte(platform.Version))
		if i := slices.IndexFunc(p.Platforms, func(known *Platform) bool { return known.Handle == platform.Handle }); i >= 0 && p.isMixed {
			platform = p.Platforms[i]
		} else {
			p.Platforms = append(p.Platforms, platform)
		}
		p.platforms[uint8(n.Number(record.NumberField))] = platform
	case record.DeviceNote:
		platform := p.platforms[uint8(n.Number(record.PlatformField))]
		if platform == nil || p.isMixed && slices.ContainsFunc(platform.Devices, func(d *Device) bool { return d.Handle == n.Number(record.HandleField) }) {
			return
		}
		platform.missing = n.Text(record.MissingField) // a device's extensions can add entry points
		platform.Devices = append(platform.Devices, &Device{
			Handle: n.Number(record.HandleField), Name: n.Text(record.NameField), Type: api.DeviceKind(n.Number(record.TypeField)),
			DriverVersion: n.Text(record.VersionField), Discrete: n.Number(record.DiscreteField) != 0,
		})
	case record.UnrecordedNote:
		p.MayHaveMissedObjects = true
		fallthrough
	default:
		p.Notes = append(p.Notes, n)
	}
}

// deviceOfType returns the first device of a type such as CL_DEVICE_TYPE_GPU, or else the first of any type, or nil.
func (p *Platform) deviceOfType(deviceType uint64) *Device {
	if p == nil || len(p.Devices) == 0 {
		return nil
	}
	i := slices.IndexFunc(p.Devices, func(d *Device) bool { return d.Type == api.DeviceKind(deviceType) })
	return p.Devices[max(i, 0)]
}
