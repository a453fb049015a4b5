package invoke

import (
	"runtime"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/record"
)

// lanes gives each thread a lane, with no lock. A goroutine stays on its thread for the whole of
// a traced call, so that the thread is the one that the driver sees, and callbacks nest.
type lanes struct {
	file    *record.File
	buckets [256]atomic.Pointer[thread]
}

type thread struct {
	key  ccall.Thread
	next *thread
	turn turn
	lane record.Lane
	// holder keeps the mappings alive while calls are open.
	holder *recorder
	depth  int
	// described holds kernels and images that the trace is known to describe.
	described [128]uintptr
}

func (l *lanes) thread() *thread {
	key := ccall.CurrentThread()
	bucket := &l.buckets[key*0x9E3779B97F4A7C15>>56]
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
}

// beginRecord writes a call's raw arguments. It returns nil if nothing is being recorded.
func beginRecord(id api.ID, args *api.Args) *thread {
	r := current.Load()
	if r == nil {
		return nil
	}
	runtime.LockOSThread()
	t := r.thread()
	t.turn.take()
	t.lane.Thread = t.key.ID()
	t.holder = r
	t.depth++
	t.lane.Enter(id, args, 0)
	return t
}

func (t *thread) inputs(id api.ID, args *api.Args, p *dispatch.Platform) {
	number := uint32(0)
	if p != nil {
		number = p.Number
	}
	t.lane.Inputs(&api.Funcs[id], args, number)
}

func (t *thread) finish(id api.ID, frame *ccall.Frame, p *dispatch.Platform, status api.Status) {
	now := t.lane.Now()
	if status == api.CL_SUCCESS {
		t.describe(id, frame, p)
	}
	t.lane.Return(id, &frame.Args, status, frame.Result, now)
	r := t.holder
	if t.depth--; t.depth == 0 {
		t.holder = nil
	}
	t.turn.give()
	runtime.UnlockOSThread()
	runtime.KeepAlive(r)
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
	if known := &t.described[handle*0x9E3779B97F4A7C15>>57]; *known != handle {
		*known = handle
		Ask(func(ask *dispatch.Asker) { t.lane.Describe(ask, &p.Entries, kind, handle) })
	}
}
