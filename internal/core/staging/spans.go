package staging

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// span is when a transfer's first chunk was queued, submitted and started, or zeros if its queue does not profile.
type span [3]uint64

// Spans lets the event of a transfer's last chunk have the times of the whole. Drivers reuse handles,
// so an entry counts only for an event that has ended at the same nanosecond. None is removed.
type Spans struct {
	ends  bare.Table
	times [len(span{})]bare.Table
}

func (s *span) begin(r *Request, event uintptr) {
	if r.Ask.Long(r.entry(api.GetCommandQueueInfo), r.Args[0], api.CL_QUEUE_PROPERTIES)&api.CL_QUEUE_PROFILING_ENABLE != 0 {
		for i := range s {
			s[i] = r.Ask.Long(r.entry(api.GetEventProfilingInfo), event, api.CL_PROFILING_COMMAND_QUEUED+uintptr(i))
		}
	}
}

func (s *Spans) add(r *Request, event uintptr, whole *span) {
	if whole[0] != 0 {
		for i, time := range whole {
			s.times[i].Set(event, time)
		}
		s.ends.Set(event, r.Ask.Long(r.entry(api.GetEventProfilingInfo), event, api.CL_PROFILING_COMMAND_END))
	}
}

// MayHave reports whether Widen can change a time of an event.
func (s *Spans) MayHave(event uintptr) bool { return s.ends.Get(event) != 0 }

// Widen corrects the answer to a query such as CL_PROFILING_COMMAND_START, given the event's end.
func (s *Spans) Widen(event, query uintptr, end uint64, answer *uint64) {
	if i := query - api.CL_PROFILING_COMMAND_QUEUED; i < uintptr(len(s.times)) && end != 0 && s.ends.Get(event) == end {
		*answer = s.times[i].Get(event)
	}
}
