package invoke

import (
	"sync"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

var watchedCalls = sync.Pool{New: func() any { return new(timing.Call) }}

func (t *thread) watch() *timing.Thread {
	if t.watching == nil {
		t.watching = &timing.Thread{Ask: askers.Get().(*dispatch.Asker), Lane: &t.lane}
	}
	t.watching.Nested = t.depth > 1
	return t.watching
}

// sendWatched is send and finish, for a recording that follows commands.
func (t *thread) sendWatched(id api.ID, frame *ccall.Frame, p *dispatch.Platform) api.Status {
	defer t.giveBack()
	c, changed, w := watchedCalls.Get().(*timing.Call), *frame, t.holder.watcher
	defer watchedCalls.Put(c)
	c.ID, c.Platform, c.Given = id, p, frame.Args
	status := w.Before(t.watch(), c, &changed.Args)
	if status == api.CL_SUCCESS {
		status = send(id, &changed, &frame.Args, p)
		frame.Result = changed.Result
	}
	now := t.lane.Now()
	if status == api.CL_SUCCESS {
		w.After(t.watch(), c, frame.Result, now)
	}
	if t.leave(id, frame, p, status, now); status == api.CL_SUCCESS {
		w.AfterReturnRecorded(t.watch(), c)
	}
	ccall.Keep(unsafe.Pointer(c))
	return status
}

// collectMeanwhile times the commands that the program never waits for, since a Go program can end without notice.
func (r *recorder) collectMeanwhile() {
	defer close(r.collected)
	for ticks, seen := time.Tick(10*time.Millisecond), uint64(0); ; seen = r.watcher.Tickets() {
		select {
		case <-ticks:
			if seen == r.watcher.Tickets() { // it would slow a stream of enqueues
				r.withThread(r.watcher.Collect)
			}
		case <-r.stopping:
			r.withThread(r.watcher.Finish)
			return
		}
	}
}

func (r *recorder) withThread(collect func(*timing.Thread)) {
	if r.watcher.Pending() {
		t := r.borrow()
		defer t.giveBack()
		collect(t.watch())
	}
}
