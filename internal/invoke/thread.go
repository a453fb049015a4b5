package invoke

import (
	"runtime"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// lanes gives each thread a lane, with no lock. A goroutine stays on its thread for the whole of
// a traced call, so that the thread is the one that the driver sees, and callbacks nest.
type lanes struct {
	file    *record.File
	buckets [256]atomic.Pointer[thread]
	closed  chan struct{}
}

type thread struct {
	key  ccall.Thread
	next *thread
	turn turn
	lane record.Lane
	// holder keeps the mappings alive while calls are open.
	holder  *recorder
	depth   int
	entered bool // the newest entry is complete
	// described holds kernels and images that the trace is known to describe.
	described [128]uintptr
	frames    [256]frame
	watching  *timing.Thread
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
	l.file.Close()
	close(l.closed)
}

// beginRecord writes a call's entry, and returns the platform if that is plain to see. The thread is nil if nothing is being recorded.
func beginRecord(id api.ID, args *api.Args, platforms *dispatch.Registry) (*thread, *dispatch.Platform) {
	r := current.Load()
	if r == nil {
		return nil, nil
	}
	t := r.borrow()
	site := uintptr(0)
	if id != api.SetKernelArg { // which takes less time than finding one
		site = t.site()
	}
	p := t.lane.Enter(id, args, site, t.lane.Now(), platforms)
	t.entered = p != nil
	return t, p
}

// borrow ties the goroutine to its thread, until giveBack.
func (r *recorder) borrow() *thread {
	runtime.LockOSThread()
	key := ccall.CurrentThread()
	t := r.bucket(key).Load()
	if t == nil || t.key != key {
		t = r.thread(key)
	}
	t.turn.take()
	t.lane.Thread, t.holder = key.ID(), r
	t.depth++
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

// inputs completes the entry, unless it is complete.
func (t *thread) inputs(id api.ID, args *api.Args, p *dispatch.Platform) {
	number := uint32(0)
	if p != nil {
		number = p.Number
	}
	if !t.entered {
		t.lane.Inputs(&api.Funcs[id], args, number)
	}
}

// finish records the return of a call. Its platform is nil if no driver has seen it.
func (t *thread) finish(id api.ID, frame *ccall.Frame, p *dispatch.Platform, status api.Status) {
	t.leave(id, frame, p, status, t.lane.Now())
	t.giveBack()
}

func (t *thread) leave(id api.ID, frame *ccall.Frame, p *dispatch.Platform, status api.Status, now uint64) {
	if status != api.CL_SUCCESS && p != nil {
		args, result := frame.Args, frame.Result
		Ask(func(ask *dispatch.Asker) { t.lane.RemarkBuildLog(ask, p, id, &args, status, result, now) })
	} else if status == api.CL_SUCCESS && (id != api.SetKernelArg || *t.description(frame.Args[0]) != frame.Args[0]) {
		t.describe(id, frame, p)
	}
	if !api.Funcs[id].OnlyStatus(&frame.Args) || !t.lane.ReturnStatus(id, status, now) {
		t.lane.Return(id, &frame.Args, status, frame.Result, now)
	}
}

// describe also covers objects that are used, because they may be older than the recording.
func (t *thread) describe(id api.ID, frame *ccall.Frame, p *dispatch.Platform) {
	switch f := &api.Funcs[id]; {
	case f.Traits&api.Describe != 0:
		Ask(func(ask *dispatch.Asker) { t.lane.DescribeCreated(ask, &p.Entries, f, &frame.Args, frame.Result) })
	case f.Traits&api.Launches != 0:
		t.describeOnce(p, api.Kernel, frame.Args[1])
	case id == api.SetKernelArg:
		t.describeOnce(p, api.Kernel, frame.Args[0])
	case f.Moves.Image != api.None:
		t.describeOnce(p, api.Mem, frame.Args[f.Moves.Image])
	}
}

func (t *thread) describeOnce(p *dispatch.Platform, kind api.Object, handle uintptr) {
	if known := t.description(handle); *known != handle {
		*known = handle
		Ask(func(ask *dispatch.Asker) { t.lane.Describe(ask, &p.Entries, kind, handle) })
	}
}

func (t *thread) description(handle uintptr) *uintptr {
	return &t.described[handle*0x9E3779B97F4A7C15>>57]
}
