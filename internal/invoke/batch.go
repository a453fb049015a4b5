package invoke

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/guard"
)

// Batch is a list of calls that cross into C together. It can be reused.
type Batch struct {
	ids    []api.ID
	frames []ccall.Frame
}

// Reset empties the batch.
func (b *Batch) Reset() { b.ids, b.frames = b.ids[:0], b.frames[:0] }

// Add appends a call, and returns its arguments to be filled in.
func (b *Batch) Add(id api.ID) *api.Args {
	b.ids, b.frames = append(b.ids, id), append(b.frames, ccall.Frame{})
	return &b.frames[len(b.frames)-1].Args
}

// Run makes the calls until one fails, and returns how many succeeded.
// While tracing they cross one by one, so that each has its own time.
func (b *Batch) Run() (int, error) {
	if Undisturbed() && b.aim() {
		done, status := ccall.Batch(b.frames)
		if status == api.CL_SUCCESS {
			return done, nil
		}
		return done, Failure(b.ids[done], &b.frames[done].Args, status)
	}
	for i, id := range b.ids {
		if err := Call(id, &b.frames[i]); err != nil {
			return i, err
		}
	}
	return len(b.ids), nil
}

// aim sets each frame's target, and reports whether all the calls are plain and may go ahead.
func (b *Batch) aim() bool {
	var verdict guard.Verdict
	for i, id := range b.ids {
		f, frame := &api.Funcs[id], &b.frames[i]
		if f.Traits&api.Direct == 0 || f.Returns != api.ReturnsStatus {
			return false
		}
		p, certain := rules.Platforms.Owner(frame.Args[0])
		if p == nil || !certain && rules.Platforms.Differ(p, id) || !rules.Admit(id, &frame.Args, p, &verdict) {
			return false
		}
		frame.Target = p.Entries[id]
	}
	return true
}
