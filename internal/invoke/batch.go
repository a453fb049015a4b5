package invoke

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Batch is a list of calls that cross into C together, again and again. They must be Direct and
// return a status, and the caller vouches that all their handles are the platform's.
type Batch struct {
	Frames   []ccall.Frame
	ids      []api.ID
	platform *dispatch.Platform
	missing  bool
}

// NewBatch makes room for n calls.
func NewBatch(p *dispatch.Platform, n int) Batch {
	return Batch{Frames: make([]ccall.Frame, n), ids: make([]api.ID, n), platform: p}
}

// Choose sets the entry point of a call.
func (b *Batch) Choose(i int, id api.ID) {
	b.ids[i], b.Frames[i].Target = id, b.platform.Entries[id]
	b.missing = b.missing || b.Frames[i].Target == 0
}

// Run makes the calls until one fails, and returns how many succeeded.
// While tracing they cross one by one, so that each has its own time.
func (b *Batch) Run() (int, error) {
	if Undisturbed() && !b.missing {
		done, status := ccall.Batch(b.Frames)
		if status == api.CL_SUCCESS {
			return done, nil
		}
		return done, failure(b.ids[done], &b.Frames[done].Args, b.platform, status)
	}
	for i, id := range b.ids {
		if err := Call(id, &b.Frames[i]); err != nil {
			return i, err
		}
	}
	return len(b.ids), nil
}
