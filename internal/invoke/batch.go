package invoke

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Batch is a reusable list of calls that are made in one crossing from Go to C. Their functions must be api.Direct
// and return a status, and the caller vouches that all their handles are the platform's.
type Batch struct {
	Frames   []ccall.Frame
	ids      []api.ID
	platform *dispatch.Platform
	missing  bool // the platform lacks one of the functions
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

func (b *Batch) undisturbed() bool {
	for _, id := range b.ids {
		if !Undisturbed(id) {
			return false
		}
	}
	return !b.missing
}

// Run makes the calls until one fails, and returns how many succeeded.
// If one of them needs the pipeline, as when they are recorded, they cross one by one.
func (b *Batch) Run() (int, error) {
	if b.undisturbed() {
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
