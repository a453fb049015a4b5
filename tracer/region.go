package tracer

import "github.com/cleat-cl/cleat/internal/invoke"

// Phase is a region that has begun.
type Phase struct{ region invoke.Region }

// Region marks a phase of the calling goroutine, until the result's End is called:
//
//	defer tracer.Region("frame").End()
//
// Regions nest. A report totals the time of each, and that of the commands which its goroutine enqueued within it.
// Without a recording, Region does nothing.
func Region(name string) Phase { return Phase{invoke.BeginRegion(name)} }

// End ends the region. Later calls of End have no effect.
func (p Phase) End() { p.region.End() }
