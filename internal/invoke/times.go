package invoke

import (
	"time"

	"github.com/cleat-cl/cleat/internal/core/timing"
)

// collectMeanwhile records the times of commands that the program never waits for, since a Go program can end without notice.
func (r *recorder) collectMeanwhile() {
	defer close(r.collected)
	ticks := time.Tick(10 * time.Millisecond)
	for {
		tickets := r.tracker.Tickets()
		select {
		case <-ticks:
			// Queries from a second thread would slow a stream of enqueues, so this waits for a pause.
			if tickets == r.tracker.Tickets() {
				r.newest().collectTimes(r.tracker.Collect)
			}
		case <-r.stopping:
			r.collectTimes(r.tracker.Finish)
			return
		}
	}
}

// newest returns the recorder that writes to every trace which the tracker serves.
func (r *recorder) newest() *recorder {
	if inner := current.Load(); inner != nil && inner.outer == r {
		return inner
	}
	return r
}

func (r *recorder) collectTimes(collect func(*timing.Thread)) {
	if r.tracker.Pending() || r.tracker.Peer != 0 {
		t := r.borrow()
		defer t.giveBack()
		t.Timing.Nested = false
		collect(&t.Timing)
	}
}
