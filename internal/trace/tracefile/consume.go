package tracefile

import "github.com/cleat-cl/cleat/internal/core/record"

// Consume makes a Reader that follows a trace take the place of its collector, which was planned with OnlyTotals.
// The rings are reused as soon as they have been read, so the file does not grow, and writers wait if the reader lags.
// Calls come once, and in order across threads. Closing the Reader lets the writers go on without it.
func (r *Reader) Consume(collector *record.File) { r.consuming = collector }

// awaitRecords sleeps until a ring is filling up. It then sets the horizon to the present. Every call that led to
// a record from before the horizon is already in the file, so those records can be read in order. Later ones must wait.
func (r *Reader) awaitRecords() {
	file := r.consuming
	if file.AwaitWork(); r.following.Err() != nil {
		r.following, r.horizon = nil, never
		return
	}
	now := file.Snapshot()
	r.horizon = now.Ticks
	r.noteClock(now)
}

// consumed frees the records of a ring that have been copied.
func (r *Reader) consumed(p *piece) {
	ring, errno := r.consuming.MapRing(uint64(p.Offset))
	if errno != 0 {
		r.err = errno
		return
	}
	ring.Drained(p.to)
	ring.Unmap()
}
