//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// call lives in Entry's frame on the C stack, and is not zeroed. Set each field before reading it.
// Entry calls the target itself, so that no Go frame lies between a driver and the program.
type call struct {
	pipeline.Call
	thread  *thread
	stack   uintptr    // see openCall
	errcode uintptr    // the program's errcode_ret
	status  api.Status // the target writes here instead, so that the status is known even if errcode_ret is NULL
	depth   uint8      // how many calls were open on the thread before this one
	ending  ending
}

// ending says what leave has to do. The assembly does not call it for endNothing.
type ending uint8

const (
	endNothing  ending = iota
	endRecord          // the call was only recorded
	endPipeline        // it went through the pipeline
)

// unwritten is no valid status, so it shows that a driver has left errcode_ret alone.
const unwritten api.Status = 0x7c1ea700

// enter begins a call. It returns the function to call and its number of arguments, or else 0 and the call's result.
// The site is the return address, and stack is where the caller has put the arguments that registers do not hold.
// The assembly reads the time, because a call from here would double its cost.
//
// It deals only with the commonest case: an outermost call that needs nothing but to be recorded.
func enter(c *call, stub uintptr, t *thread, site, stack uintptr, now uint64) (target, count uintptr) {
	r := &routes[stub]
	target = r.target.Load()
	if target == 0 || t == nil || t.busy || !t.isCurrent() {
		return enterUnusually(c, stub, t, site, stack)
	}
	id := r.id
	f := &api.Funcs[id]
	if len(f.Params) > registerArgs {
		c.loadStackArguments(f, stack)
	}
	f.Normalize(&c.Sent)
	c.ID, c.Target, c.Provider, c.thread, c.stack = id, target, r.provider, t, stack
	if !t.counter || t.depth != 0 || !pipe.MaySkip(id, pipeline.Record) {
		return t.enterGenerally(c, stub, site)
	}

	t.busy = true
	t.open[0], t.depth, c.depth = openCall{stack, site, id}, 1, 0
	if known := t.siteSlot(site); known.address != site || !known.asIs {
		site = t.findSite(known, site, stack)
		now = t.lane.Now()
	}
	c.Platform = t.lane.Enter(c.ID, &c.Sent, site, now, &checker.Platforms)
	if c.Platform == nil || c.Provider != nil && c.Provider != c.Platform {
		c.Recorded = pipeline.ProgressAfterEnter(c.Platform)
		return c.thread.enterPipeline(c)
	}
	c.ending = endRecord
	c.lendStatus(f)
	c.thread.busy = false
	return c.Target, uintptr(len(f.Params))
}

// enterGenerally goes on from enter for any other call.
func (t *thread) enterGenerally(c *call, stub, site uintptr) (target, count uintptr) {
	id, f := c.ID, &api.Funcs[c.ID]
	c.ending, count = endNothing, uintptr(len(f.Params))
	if c.Target == byHandle && (f.Traits&api.Direct != 0 || pipeline.ChangesCount(id)) && pipe.MaySkip(id, pipeline.Routing) {
		if p := plainOwner(id, &c.Sent); p != nil {
			openShortcut(stub, id, p)
			return p.Entries[id], count
		}
	}
	if pipe.MaySkip(id, 0) || leadsToLayer(stub, c.Target) {
		return c.Target, count
	}

	t.busy = true
	if t.abandonLeftCalls(c.stack); t.depth == maxDepth {
		t.busy = false
		return c.passOn(stub, c.stack, record.DeepNesting)
	}
	t.open[t.depth], c.depth = openCall{c.stack, site, id}, uint8(t.depth)
	t.depth++
	c.Platform, c.Recorded = nil, pipeline.NothingRecorded
	if t.Lane != nil {
		c.Site = t.findSite(t.siteSlot(site), site, c.stack)
	}
	return t.enterPipeline(c)
}

// loadArguments completes the arguments that the assembly has taken from registers.
func (c *call) loadArguments(f *api.Func, stack uintptr) {
	c.loadStackArguments(f, stack)
	f.Normalize(&c.Sent)
}

func (c *call) loadStackArguments(f *api.Func, stack uintptr) {
	for i := uintptr(registerArgs); i < min(uintptr(len(f.Params)), api.MaxArgs); i++ {
		c.Sent[i] = api.Word(stack, i-registerArgs)
	}
}

// plainOwner returns the platform of a call if that is plain, as pipeline.Routing defines it, and otherwise nil.
func plainOwner(id api.ID, args *api.Args) *dispatch.Platform {
	f, p := &api.Funcs[id], checker.Platforms.Sole(dispatch.TableOf(args[0]))
	switch {
	case p == nil || p.Entries[id] == 0:
		return nil
	case check.SameTable(f, args, p.Table) && check.NoLists(id, f, args), id == api.SetKernelArg && checker.Native(args[0], args[3]):
		return p
	}
	var verdict check.Verdict
	if !checker.Owns(f, args, p, &verdict) {
		return nil
	}
	return p
}

// enterPipeline is enter for a call that no shortcut covers.
func (t *thread) enterPipeline(c *call) (target, count uintptr) {
	errno := t.saveErrno()
	f := &api.Funcs[c.ID]
	c.ending, c.Given, c.Nested, c.Stack = endPipeline, c.Sent, t.depth > 1, c.stack
	if c.Target == byHandle {
		c.Target = 0
	}
	c.lendStatus(f)
	send := pipe.Before(&t.Thread, &c.Call)
	t.tellUser(c)
	if send && (f.Traits&api.Local != 0 || c.ID == api.GetExtensionFunctionAddressForPlatform) {
		send = t.answerAsLoader(c)
	}
	errno.restore()
	t.busy = false
	if send {
		return c.Target, c.Count
	}
	c.status = c.Status
	return 0, leaveGenerally(c, c.Result, t.now())
}

// lendStatus gives the target a place for its status, whether or not the program wants that.
func (c *call) lendStatus(f *api.Func) {
	if f.Errcode != api.None {
		slot := &c.Sent[f.Errcode%api.MaxArgs]
		c.errcode, c.status, *slot = *slot, unwritten, uintptr(unsafe.Pointer(&c.status))
	}
}

// takeStatus returns the status of a call that has returned, and passes it on to the program's errcode_ret.
func (c *call) takeStatus(f *api.Func, result uintptr) api.Status {
	if f.Returns == api.ReturnsStatus {
		return api.Status(result)
	}
	if f.Errcode == api.None || c.status == unwritten {
		return api.CL_SUCCESS
	}
	if c.errcode != 0 {
		*api.Pointer[api.Status](c.errcode) = c.status
	}
	return c.status
}

// leave ends a call. It takes the target's result, and returns what the program gets.
// Like enter, it deals only with the commonest case.
func leave(c *call, result uintptr, now uint64) uintptr {
	if t := c.thread; c.ending == endRecord && int32(result) == 0 && t.depth == 1 && t.open[0].stack == c.stack && t.isCurrent() {
		t.busy = true
		if api.Funcs[c.ID].OnlyStatus(&c.Sent) && t.lane.ReturnStatus(c.ID, api.CL_SUCCESS, now) {
			t.depth, t.busy = 0, false
			return result
		}
	}
	return leaveGenerally(c, result, now)
}

func leaveGenerally(c *call, result uintptr, now uint64) uintptr {
	if c.ending == endNothing {
		return result
	}
	t := c.thread
	if int(c.depth) >= t.depth || t.open[c.depth].stack != c.stack || !t.isCurrent() {
		// This is a child that was forked during the call, or a coroutine has resumed a call that seemed to have been left.
		checker.Missed(&api.Funcs[c.ID])
		_ = c.takeStatus(&api.Funcs[c.ID], result)
		return result
	}
	t.busy = true
	if t.depth-1 != int(c.depth) || !t.counter {
		t.abandonDownTo(int(c.depth) + 1)
		now = t.now()
	}
	result = t.conclude(c, result, now)
	t.depth--
	t.busy = false
	return result
}

// conclude records a call's return, and completes the steps that it has taken.
func (t *thread) conclude(c *call, result uintptr, now uint64) uintptr {
	f := &api.Funcs[c.ID]
	c.Status, c.Result = c.takeStatus(f, result), result
	if c.ending == endRecord {
		if c.Status == api.CL_SUCCESS && pipeline.ReturnIsEnough(c.ID) {
			t.lane.Return(c.ID, &c.Sent, c.Status, result, now)
			return result
		}
		c.Given, c.Stack = c.Sent, c.stack
		pipe.Resume(&c.Call)
	}
	errno := t.saveErrno()
	t.learn(c, now)
	pipe.After(&t.Thread, &c.Call, now)
	errno.restore()
	return c.Result
}
