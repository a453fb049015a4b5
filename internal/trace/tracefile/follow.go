package tracefile

import (
	"context"
	"time"

	"github.com/cleat-cl/cleat/internal/core/record"
)

const (
	followInterval = 25 * time.Millisecond
	// patience is how many intervals a call may take before it is shown in flight.
	patience = 8
)

// Follow makes Next wait for more calls until the context ends, and then read what is left. Next returns a call
// that takes long twice: first as in flight, and again when it has returned. Call Follow before the first Next.
func (r *Reader) Follow(ctx context.Context) {
	r.following, r.lanes = ctx, nil
	r.scanner.resume, r.seen, r.Notes = int64(record.HeaderSize), map[int64]bool{}, nil
	clear(r.all)
}

// awaitMore sleeps, and then adds to each lane what has been written since.
func (r *Reader) awaitMore() error {
	if r.Idle != nil {
		var open []*Call
		for _, l := range r.all {
			open = append(open, l.Open()...)
		}
		r.Idle(open, r.End())
	}
	if r.consuming != nil {
		r.awaitRecords()
	} else {
		select {
		case <-r.following.Done():
			r.following = nil
		case <-time.After(followInterval):
		}
	}
	// Rings are read before the scan for blocks. So any record that has left a ring by then is found in a block.
	for _, l := range r.all {
		if r.consuming == nil {
			l.noteSlowCalls(r)
		}
		l.dropRings()
		for _, ring := range l.rings {
			l.pieces = append(l.pieces, r.newPiece(ring))
		}
	}
	r.scanner.damaged = 0 // a chunk that is still being written is not damaged
	if err := r.scanner.refresh(); err != nil {
		return err
	}
	return r.index()
}

func (l *lane) dropRings() {
	kept := l.pieces[:0]
	for _, p := range l.pieces {
		if p.Kind != record.RingChunk {
			kept = append(kept, p)
		}
	}
	for l.pieces = kept; len(l.rings) > 1 && l.rings[1].Position <= l.position; {
		l.rings = l.rings[1:]
	}
}

func (l *lane) noteSlowCalls(r *Reader) {
	for _, c := range l.Open() {
		if c.age++; c.age == patience {
			shown := new(Call)
			c.CopyTo(shown)
			r.slow = append(r.slow, shown)
		}
	}
}
