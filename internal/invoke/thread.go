package invoke

import (
	"runtime"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// lanes gives each operating system thread a lane, which is its stream of records in the trace, and takes no lock to find it.
// A goroutine is locked to its thread for the whole of a recorded call. So the thread on record
// is the one that the driver saw, and the calls of a callback nest within the call that ran it.
type lanes struct {
	file      *record.File
	borrowed  bool              // file is the outer recording's
	outerFile *record.File      // nil unless each call goes to the outer recording's trace as well
	tracker   *timing.Tracker   // nil unless commands are timed or waited for
	capturer  *capture.Capturer // nil unless a trace takes data
	allStacks bool
	buckets   [256]atomic.Pointer[thread]
	closed    chan struct{}
}

// thread is a recording's state for one operating system thread.
type thread struct {
	key     ccall.Thread
	next    *thread // in its bucket
	turn    turn
	lane    record.Lane
	holder  *recorder  // keeps the trace mapped while calls are open
	depth   int        // how many calls are open
	frames  [256]frame // a cache for site
	returns []uintptr  // room for a stack
	pipeline.Thread
}

// files yields the traces that the calls go to.
func (l *lanes) files(yield func(*record.File) bool) {
	if yield(l.file) && l.outerFile != nil {
		yield(l.outerFile)
	}
}

func (l *lanes) bucket(key ccall.Thread) *atomic.Pointer[thread] {
	return &l.buckets[key*0x9E3779B97F4A7C15>>56]
}

func (l *lanes) thread(key ccall.Thread) *thread {
	bucket := l.bucket(key)
	for t := bucket.Load(); t != nil; t = t.next {
		if t.key == key {
			return t
		}
	}
	t := &thread{key: key, lane: record.Lane{File: l.file}}
	if l.outerFile != nil {
		t.lane.Twin = &record.Lane{File: l.outerFile}
	}
	ask := newAsker()
	t.Thread = pipeline.Thread{Ask: ask, Lane: &t.lane, Tracker: l.tracker, Timing: timing.Thread{Ask: ask, Lane: &t.lane}}
	t.Capturer, t.Capture = l.capturer, capture.Thread{Ask: ask, Lane: &t.lane}
	for t.next = bucket.Load(); !bucket.CompareAndSwap(t.next, t); {
		t.next = bucket.Load()
	}
	return t
}

func (l *lanes) close() {
	for i := range l.buckets {
		for t := l.buckets[i].Load(); t != nil; t = t.next {
			t.turn.take()
			t.lane.Close()
		}
	}
	if !l.borrowed {
		l.file.Close()
	}
	close(l.closed)
}

// beginRecord is the first half of the shortcut for a call that is only recorded. It writes the entry, and returns
// the platform if the first argument's dispatch table identifies one. The thread is nil if the recording has just stopped, or there are two.
func beginRecord(id api.ID, args *api.Args) (*thread, *dispatch.Platform) {
	r := single.Load()
	if r == nil {
		return nil, nil
	}
	t := r.borrow()
	return t, t.lane.Enter(id, args, t.siteOf(id), t.lane.Now(), &rules.Platforms)
}

// endRecord is the second half. It leaves a return that needs more than its own record to the pipeline.
func (t *thread) endRecord(id api.ID, frame *ccall.Frame, p *dispatch.Platform, status api.Status) {
	f, now := &api.Funcs[id], t.lane.Now()
	if status != api.CL_SUCCESS || !pipeline.ReturnIsEnough(id) || !t.HasDescribed(id, &frame.Args) || t.Region != 0 {
		t.endInPipeline(id, frame, p, status, now)
	} else if !f.OnlyStatus(&frame.Args) || !t.lane.ReturnStatus(id, status, now) {
		t.lane.Return(id, &frame.Args, status, frame.Result, now)
	}
	t.giveBack()
}

func (t *thread) endInPipeline(id api.ID, frame *ccall.Frame, p *dispatch.Platform, status api.Status, now uint64) {
	c := newPassage(id, &frame.Args)
	defer c.free()
	c.Platform, c.Status, c.Result = p, status, frame.Result
	pipe.Resume(&c.Call)
	pipe.After(&t.Thread, &c.Call, now)
}

// borrow locks the goroutine to its thread until giveBack, and returns the thread's state.
func (r *recorder) borrow() *thread {
	runtime.LockOSThread()
	key := ccall.CurrentThread()
	t := r.bucket(key).Load()
	if t == nil || t.key != key {
		t = r.thread(key)
	}
	t.turn.take()
	t.lane.Thread, t.holder = key.ID(), r
	if t.depth++; regions.last.Load() != 0 {
		t.Region = regions.innermost.Get(ccall.CurrentGoroutine())
	}
	return t
}

func (t *thread) giveBack() {
	r := t.holder
	if t.depth--; t.depth == 0 {
		t.holder = nil
	}
	t.turn.give()
	runtime.UnlockOSThread()
	runtime.KeepAlive(r)
}
