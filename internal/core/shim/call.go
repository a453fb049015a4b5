//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// call lies in Entry's frame, and starts as rubbish. Entry calls the target itself,
// so that no Go frame is between a driver and the program.
type call struct {
	args     api.Args
	thread   *thread
	platform *dispatch.Platform
	errcode  uintptr    // the caller's errcode_ret
	status   api.Status // what the target gets in its place
	id       api.ID
	followed bool // leave has work to do
	steered  bool

	// The rest is for steer.
	admitted bool
	watched  timing.Call
}

// unwritten is no status, so it shows that a driver has left errcode_ret alone.
const unwritten api.Status = 0x7c1ea700

// enter returns the function to call and its number of arguments, or else 0 and the call's result.
// The site is the return address, and stack is where the caller has put its further arguments.
// The assembly reads the counter, because a call from here would cost as much again.
func enter(c *call, stub uintptr, t *thread, site, stack uintptr, now uint64) (target, count uintptr) {
	r := &routes[stub]
	if target = r.target.Load(); target == 0 || t == nil {
		return enterSlowly(c, stub, t, site, stack)
	}
	id := r.id
	f := &api.Funcs[id]
	count = uintptr(len(f.Params))
	for i := uintptr(registerArgs); i < min(count, api.MaxArgs); i++ {
		c.args[i] = api.Word(stack, i-registerArgs)
	}
	f.Normalize(&c.args)
	if c.followed = false; target == byHandle && t.lean && f.Traits&api.Direct != 0 {
		p := rules.Platforms.Sole(dispatch.TableOf(c.args[0]))
		if p != nil && p.Entries[id] != 0 && (check.SameTable(f, &c.args, p.Table) && check.NoLists(id, f, &c.args) ||
			id == api.SetKernelArg && rules.Native(c.args[0], c.args[3]) || owns(f, &c.args, p)) {
			openShortcut(stub, id, p)
			return p.Entries[id], count
		}
	}
	if c.thread, c.id = t, id; steered[id] {
		return t.steer(c, r, target, site, stack)
	} else if !t.recording {
		return target, count
	}

	known := t.siteSlot(site)
	if known.address != site || known.depth != 0 || !t.counter {
		site = t.findSite(known, site, stack)
		now = t.lane.Now()
	}
	t.depth++
	if c.platform = t.lane.Enter(id, &c.args, site, now, &rules.Platforms); c.platform == nil || r.platform != nil && r.platform != c.platform {
		t.routeSlowly(c, r.platform)
	}
	c.followed, c.steered = true, false
	c.lendStatus(f)
	return target, count
}

// lendStatus gives the target a place for its status, whether or not the caller wants it.
func (c *call) lendStatus(f *api.Func) {
	if f.Errcode != api.None {
		slot := &c.args[f.Errcode%api.MaxArgs]
		c.errcode, c.status, *slot = *slot, unwritten, uintptr(unsafe.Pointer(&c.status))
	}
}

// enterSlowly does what a first call needs, and answers the calls that go no further.
func enterSlowly(c *call, stub uintptr, t *thread, site, stack uintptr) (target, count uintptr) {
	switch stub {
	case threadExitStub:
		api.Pointer[thread](c.args[0]).retire()
		return 0, 0
	case forkStub:
		forked(t)
		return 0, 0
	case exitStub:
		if watcher.Pending() {
			if t == nil {
				t = newThread()
			}
			watcher.Finish(&t.watch)
		}
		return 0, 0
	}
	if stub >= firstMissingStub && stub < firstSpareStub {
		return 0, missing(api.ID(stub-firstMissingStub), &c.args, stack)
	}
	errno := saveErrno()
	if t == nil {
		t = newThread()
	}
	if behindLoader() && stub < api.NumFuncs {
		api.Funcs[stub].Normalize(&c.args)
		t.caller = site
		result := t.answerLoader(api.ID(stub), &c.args)
		errno.restore()
		return 0, result
	}
	if routes[stub].target.Load() == 0 && Config.Attach == Preload {
		t.forwardToLoader(site)
	} else if routes[stub].target.Load() == 0 && !t.becomeLoader() {
		errno.restore()
		return 0, missing(api.ID(stub), &c.args, stack)
	}
	errno.restore()
	return enter(c, stub, t, site, stack, t.now())
}

// routeSlowly completes the entry of a call that is not Direct, and notes a function that was meant for another driver.
func (t *thread) routeSlowly(c *call, provider *dispatch.Platform) {
	if c.platform == nil {
		t.routeInputs(c, provider)
	}
	if provider != nil && provider.Driver != c.platform.Driver {
		t.lane.RemarkWord(c.id, record.ProviderItem, uint64(provider.Number), t.lane.Now())
	}
}

// routeInputs finds a call's platform, or else takes that of its function.
func (t *thread) routeInputs(c *call, presumed *dispatch.Platform) {
	f := &api.Funcs[c.id]
	var verdict check.Verdict
	if f.Route != api.None {
		route := rules.Route(f, &c.args, &verdict)
		if c.platform = route.Platform; c.platform != nil && !route.Certain && namesakesDiffer(c.platform) {
			errno := t.saveErrno()
			c.platform = rules.Platforms.Exact(&t.ask, c.platform, route.Object, route.Handle)
			errno.restore()
		}
	}
	if c.platform == nil {
		c.platform = presumed
	}
	number := uint32(0)
	if c.platform != nil {
		number = c.platform.Number
	}
	if verdict.Fault == check.NullHandle { // it will be refused, so its pointers need not be good
		f = &noInputs
	}
	t.lane.Inputs(f, &c.args, number)
}

var noInputs api.Func

// leave takes the target's result, and returns what the program gets.
func leave(c *call, result uintptr, now uint64) uintptr {
	t := c.thread
	if !c.followed {
		return result
	} else if c.steered {
		return t.conclude(c, result, now)
	}
	f := &api.Funcs[c.id]
	if !t.recording { // this is a child, forked during the call
		_ = c.takeStatus(f, result)
		return result
	}
	if !t.counter {
		now = t.lane.Now()
	}
	if c.platform == nil || f.Traits&api.Direct == 0 || !f.OnlyStatus(&c.args) || int32(result) != 0 || !t.lane.ReturnStatus(c.id, api.CL_SUCCESS, now) {
		result = t.leaveSlowly(c, result, now)
	}
	t.depth--
	return result
}

func (t *thread) leaveSlowly(c *call, result uintptr, now uint64) uintptr {
	f := &api.Funcs[c.id]
	status := c.takeStatus(f, result)
	if c.platform == nil || f.Traits&(api.Direct|api.Describe) != api.Direct || status != api.CL_SUCCESS {
		errno := t.saveErrno()
		result = t.learn(c, status, result, now)
		errno.restore()
	}
	t.lane.Return(c.id, &c.args, status, result, now)
	return result
}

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
