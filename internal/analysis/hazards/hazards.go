// Package hazards finds the mistakes in the order of a program's commands, and in its use of memory, that no status shows.
//
// A false alarm is worse than a miss. Wherever the trace leaves doubt, commands count as ordered. The calls do not show which
// bytes a kernel touches, so most conflicts with a launch are only a [Suspicion], which a replay can confirm.
package hazards

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// The kinds of finding.
const (
	Race              = "race"
	HostRace          = "host-race"
	SharedKernel      = "shared-kernel"
	MappedUse         = "mapped-use"
	OverlappingMemory = "overlapping-memory"
)

// Analysis is a model.Analysis.
type Analysis struct {
	Findings *draft.List
	// ParameterName returns the name of one of a live kernel's parameters, or "".
	ParameterName func(p *model.Process, kernel *model.Object, index int) string
	// KeepsSuspicions leaves all conflicts with launches to the caller, who finds them in Suspicions.
	KeepsSuspicions bool
	Suspicions      []*Suspicion
	// LeftOut counts the suspicions past the limit.
	LeftOut int

	suspected map[suspicionKey]int
	states    model.Attachment[process]
	queues    model.Attachment[queue]
	events    model.Attachment[event]
	memories  model.Attachment[memory]
	kernels   model.Attachment[kernel]
	processes []*process
	current   *process
}

// process is what the analysis remembers about a process, apart from its objects.
type process struct {
	*Analysis
	*model.Process
	ordering
	host
	sharing
	mappedAt map[uint64][]*mapping // by address, oldest first
	scratch  command
}

// Add checks the next call.
func (a *Analysis) Add(c *model.Call) {
	if c.Kind != model.Returned || c.ID == model.Unknown {
		return
	}
	if a.current == nil || a.current.Process != c.Process {
		a.current = a.states.OfProcess(c.Process)
		if a.current.Process == nil {
			*a.current = process{Analysis: a, Process: c.Process, mappedAt: map[uint64][]*mapping{}}
			a.processes = append(a.processes, a.current)
		}
	}
	p := a.current
	var captured []tracefile.Data
	if p.IsCaptured {
		captured = c.Raw.Captures()
		p.dropKnownTransfers(captured)
	}
	switch {
	case c.Failed():
		p.takeFailure(c)
	case c.Is(api.SetsArgument):
		p.setArgument(c)
		p.lastCall = p.Calls
		return
	case c.Is(api.Enqueues):
		p.enqueue(c)
	case c.Func.Creates == api.Mem:
		p.checkHostPointer(c)
	default:
		p.takeProgress(c)
	}
	if p.IsCaptured {
		p.checkCapturedData(c, captured)
	}
	p.lastCall = p.Calls
}

// Finish makes the findings that depend on how the programs went on and ended.
func (a *Analysis) Finish() {
	for _, p := range a.processes {
		p.concludeHost()
		p.concludeSharing()
	}
}

// command is what is kept about an enqueue.
type command struct {
	label
	queue     *queue
	waits     []*event
	made      *event // or nil
	accesses  []access
	mapping   *mapping // that it begins or ends
	readBytes uint64

	waitsAll, isBarrier, isUnmap bool
	isWatched                    bool // a callback tells the program of its end
}

// label identifies a command for a finding.
type label struct {
	at       model.Origin
	kernel   *model.Object // of a launch
	launch   uint64
	hasEvent bool
}

func (l *label) String() string {
	if l.kernel == nil {
		return l.at.String()
	}
	return fmt.Sprintf("the launch %s:%d, by %s", l.kernel.Name, l.launch, l.at)
}

func (p *process) enqueue(c *model.Call) {
	// Without a queue, or through an extension such as semaphores, commands are ordered in ways that are not followed.
	if c.Queue == nil || c.Queue.Queue == nil || c.Func.Since == 0 && c.Is(api.Marker) || c.ID == api.EnqueueNativeKernel {
		p.isBlind = p.isBlind || c.Func.Since == 0
		p.forgetAll()
		return
	}
	cmd := &p.scratch
	waits, accesses := cmd.waits[:0], cmd.accesses[:0]
	*cmd = command{} // here and below, fields are set in place: a literal is copied through the stack, which shows in the profile of launches
	cmd.at, cmd.hasEvent, cmd.queue, cmd.waits, cmd.accesses = c.Origin(), len(c.Made) > 0, p.queueOf(c.Queue), waits, accesses
	for i := range c.Uses {
		if u := &c.Uses[i]; u.Kind == api.Event {
			cmd.waits = append(cmd.waits, p.events.Of(u.Object))
		}
	}
	if c.Func.Event != api.None && c.ID != api.EnqueueMarker && uint64(len(cmd.waits)) < c.Raw.Args[c.Func.Event-2] {
		p.forgetAll() // an event that the trace does not know
	}
	if cmd.hasEvent {
		cmd.made = p.events.Of(c.Made[0])
	}
	if c.Is(api.Marker) {
		cmd.waitsAll, cmd.isBarrier = c.WaitsForAll(), c.IsBarrier()
	} else if c.Launch != 0 {
		p.describeLaunch(c, cmd)
	} else {
		p.describeTransfer(c, cmd)
	}
	p.newest = stamp{}
	p.submit(cmd, c.Blocks())
}
