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
func enter(c *call, stub uintptr, t *thread, site, stack uintptr, now uint64) (target, count uintptr) {
	r := &routes[stub]
	target = r.target.Load()
	if target == 0 || t == nil || t.busy || !t.isCurrent() {
		return enterUnusually(c, stub, t, site, stack)
	}
	id := r.id
	f := &api.Funcs[id]
	count = uintptr(len(f.Params))
	c.loadArguments(f, stack)
	c.ending = endNothing

	if target == byHandle && f.Traits&api.Direct != 0 && pipe.MaySkip(id, pipeline.Routing) {
		if p := plainOwner(id, &c.Sent); p != nil {
			openShortcut(stub, id, p)
			return p.Entries[id], count
		}
	}
	if pipe.MaySkip(id, 0) || leadsToLayer(stub, target) {
		return target, count
	}

	t.busy = true
	if t.depth != 0 {
		t.abandonLeftCalls(stack)
		now = t.now()
		if t.depth == maxDepth {
			t.busy = false
			return c.passOn(stub, stack, record.DeepNesting)
		}
	}
	t.open[t.depth%maxDepth] = openCall{stack, site, id}
	c.thread, c.stack, c.depth, c.ID = t, stack, uint8(t.depth), id
	t.depth++

	c.Platform, c.Recorded = nil, pipeline.NothingRecorded
	if t.Lane != nil {
		known := t.siteSlot(site)
		if known.address != site || !known.asIs || !t.counter {
			site = t.findSite(known, site, stack)
			now = t.lane.Now()
		}
		if pipe.MaySkip(id, pipeline.Record) {
			c.Platform = t.lane.Enter(id, &c.Sent, site, now, &checker.Platforms)
			if c.Platform != nil && (r.provider == nil || r.provider == c.Platform) {
				c.ending = endRecord
				c.lendStatus(f)
				t.busy = false
				return target, count
			}
			c.Recorded = pipeline.ProgressAfterEnter(c.Platform)
		}
	}
	c.Target, c.Provider, c.Site = target, r.provider, site
	return t.enterPipeline(c)
}

// loadArguments completes the arguments that the assembly has taken from registers.
func (c *call) loadArguments(f *api.Func, stack uintptr) {
	for i := uintptr(registerArgs); i < min(uintptr(len(f.Params)), api.MaxArgs); i++ {
		c.Sent[i] = api.Word(stack, i-registerArgs)
	}
	f.Normalize(&c.Sent)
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
	c.ending, c.Given, c.Nested = endPipeline, c.Sent, t.depth > 1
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
	return 0, leave(c, c.Result, t.now())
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
func leave(c *call, result uintptr, now uint64) uintptr {
	if c.ending == endNothing {
		return result
	}
	t, f := c.thread, &api.Funcs[c.ID]
	if int(c.depth) >= t.depth || t.open[c.depth%maxDepth].stack != c.stack || !t.isCurrent() {
		// This is a child that was forked during the call, or a coroutine has resumed a call that seemed to have been left.
		checker.Missed(f)
		_ = c.takeStatus(f, result)
		return result
	}
	t.busy = true
	if t.depth-1 != int(c.depth) || !t.counter {
		t.abandonDownTo(int(c.depth) + 1)
		now = t.now()
	}
	if c.ending != endRecord || int32(result) != 0 || !f.OnlyStatus(&c.Sent) || !t.lane.ReturnStatus(c.ID, api.CL_SUCCESS, now) {
		result = t.leaveSlowly(c, result, now)
	}
	t.depth--
	t.busy = false
	return result
}

func (t *thread) leaveSlowly(c *call, result uintptr, now uint64) uintptr {
	f := &api.Funcs[c.ID]
	c.Status, c.Result = c.takeStatus(f, result), result
	if c.ending == endRecord {
		if c.Status == api.CL_SUCCESS && pipeline.ReturnIsEnough(c.ID) {
			t.lane.Return(c.ID, &c.Sent, c.Status, result, now)
			return result
		}
		c.Given = c.Sent
		pipe.Resume(&c.Call)
	}
	errno := t.saveErrno()
	t.learn(c, now)
	pipe.After(&t.Thread, &c.Call, now)
	errno.restore()
	return c.Result
}
