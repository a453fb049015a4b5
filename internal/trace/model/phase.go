package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Phase is what a Go program has marked with tracer.Region. Users know it as a region, but here a [Region] is memory.
type Phase struct {
	Name       string
	Parent     *Phase // that it lies in, or nil
	Depth      int    // how many it lies in
	Process    *Process
	TID        int // of the thread on which it began
	Start, End time.Duration
}

// maxOpenPhases bounds the memory for phases that are never ended. Deeper ones than maxPhaseDepth count as outermost.
const maxOpenPhases, maxPhaseDepth = 1 << 16, 64

func (p *Process) applyPhase(raw *tracefile.Call) {
	id, parent, now := raw.Args[0], raw.Args[1], p.trace.File.Since(raw.Start)+p.trace.Offset
	name, begins := raw.Captured(record.NameItem)
	if !begins {
		p.endPhase(id, now)
		return
	}
	if p.phases == nil {
		p.phases = map[uint64]*Phase{}
	}
	phase := &Phase{Name: string(name), Process: p, TID: int(raw.Thread), Start: now}
	if outer := p.phases[parent]; outer != nil && outer.Depth < maxPhaseDepth {
		phase.Parent, phase.Depth = outer, outer.Depth+1
	}
	if len(p.phases) < maxOpenPhases {
		p.phases[id] = phase
	}
}

func (p *Process) endPhase(id uint64, now time.Duration) {
	if phase := p.phases[id]; phase != nil {
		delete(p.phases, id)
		if phase.End = max(now, phase.Start); p.model.PhaseEnded != nil {
			p.model.PhaseEnded(phase)
		}
	}
}

// endPhases follows the last call.
func (p *Process) endPhases(lastCall time.Duration) {
	for _, id := range slices.SortedFunc(maps.Keys(p.phases), func(a, b uint64) int { return cmp.Compare(b, a) }) {
		p.endPhase(id, max(lastCall, p.End()))
	}
}
