package probe

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/guard"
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
	if c.thread, c.id = t, id; !t.recording {
		return target, count
	}

	known := &t.sites[site*0x9E3779B97F4A7C15>>(64-siteBits)]
	if known.address != site || known.depth != 0 || !t.counter {
		site = t.findSite(known, site, stack)
		now = t.lane.Now()
	}
	t.depth++
	if c.platform = t.lane.Enter(id, &c.args, site, now, &rules.Platforms); c.platform == nil {
		t.routeSlowly(c, r.platform)
	}
	if f.Errcode != api.None {
		slot := &c.args[f.Errcode%api.MaxArgs]
		c.errcode, c.status, *slot = *slot, unwritten, uintptr(unsafe.Pointer(&c.status))
	}
	return target, count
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
	}
	if stub >= firstMissingStub && stub < firstSpareStub {
		return 0, missing(api.ID(stub-firstMissingStub), &c.args, stack)
	}
	errno := saveErrno()
	if t == nil {
		t = newThread()
	}
	if Config.Attach != Preload && stub < api.NumFuncs {
		api.Funcs[stub].Normalize(&c.args)
		t.caller = site
		result := t.answerLoader(api.ID(stub), &c.args)
		errno.restore()
		return 0, result
	}
	if routes[stub].target.Load() == 0 {
		t.forwardToLoader(site)
	}
	errno.restore()
	now := uint64(0)
	if t.recording {
		now = t.lane.Now()
	}
	return enter(c, stub, t, site, stack, now)
}

// routeSlowly finds the platform of a call that is not Direct, or else takes that of its function.
func (t *thread) routeSlowly(c *call, presumed *dispatch.Platform) {
	f := &api.Funcs[c.id]
	var verdict guard.Verdict
	if f.Route != api.None {
		route := rules.Route(f, &c.args, &verdict)
		if c.platform = route.Platform; c.platform != nil && !route.Certain && namesakesDiffer(c.platform) {
			errno := saveErrno()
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
	if verdict.Fault == guard.NullHandle { // it will be refused, so its pointers need not be good
		f = &noInputs
	}
	t.lane.Inputs(f, &c.args, number)
}

var noInputs api.Func

// leave takes the target's result, and returns what the program gets.
func leave(c *call, result uintptr, now uint64) uintptr {
	t := c.thread
	if !t.recording {
		return c.leaveUnrecorded(result)
	}
	if !t.counter {
		now = t.lane.Now()
	}
	f, status := &api.Funcs[c.id], api.Status(result)
	if t.depth--; c.platform != nil && f.Traits&api.Direct != 0 && f.OnlyStatus(&c.args) && t.lane.ReturnStatus(c.id, status, now) {
		return result
	}
	return t.leaveSlowly(c, status, result, now)
}

func (t *thread) leaveSlowly(c *call, status api.Status, result uintptr, now uint64) uintptr {
	t.depth++
	f := &api.Funcs[c.id]
	if f.Returns != api.ReturnsStatus {
		status = c.takeStatus(f)
	}
	if c.platform == nil || f.Traits&(api.Direct|api.Describe) != api.Direct {
		errno := saveErrno()
		result = t.learn(c, status, result)
		errno.restore()
	}
	t.lane.Return(c.id, &c.args, status, result, now)
	t.depth--
	return result
}

// leaveUnrecorded also ends, in a child, the call during which its parent forked.
func (c *call) leaveUnrecorded(result uintptr) uintptr {
	if f := &api.Funcs[c.id]; f.Errcode != api.None && c.args[f.Errcode] == uintptr(unsafe.Pointer(&c.status)) {
		_ = c.takeStatus(f)
	}
	return result
}

func (c *call) takeStatus(f *api.Func) api.Status {
	if f.Errcode == api.None || c.status == unwritten {
		return api.CL_SUCCESS
	}
	if c.errcode != 0 {
		*api.Pointer[api.Status](c.errcode) = c.status
	}
	return c.status
}

// learn asks the driver for what a reader will need to know about a call's results.
func (t *thread) learn(c *call, status api.Status, result uintptr) uintptr {
	switch c.id {
	case api.GetExtensionFunctionAddress:
		return t.wrapExtension(c.args[0], result, nil)
	case api.GetExtensionFunctionAddressForPlatform:
		return t.wrapExtension(c.args[1], result, c.platform)
	case api.GetPlatformIDs, api.GetPlatformInfo, api.GetDeviceIDs, api.CreateContextFromType, api.CreateContext:
		if c.platform == nil && t.depth == 1 { // a nested call may come from a driver that is starting
			t.findPlatforms()
		}
	}
	switch f := &api.Funcs[c.id]; {
	case status != api.CL_SUCCESS:
	case c.id == api.GetDeviceIDs && c.args[3] != 0:
		t.findDevices(api.Word(c.args[3], 0))
	case f.Creates == api.Context:
		t.findDevices(result)
	case f.Traits&api.Describe != 0 && c.platform != nil:
		t.lane.DescribeCreated(&t.ask, &c.platform.Entries, f, &c.args, result)
	}
	return result
}
