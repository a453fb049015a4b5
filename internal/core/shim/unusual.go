//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// enterUnusually is enter when the thread or the stub is not ready: for a first call, for one that
// interrupts the shim's own work, and for the stubs that lead to no function.
func enterUnusually(c *call, stub uintptr, t *thread, site, stack uintptr) (target, count uintptr) {
	c.ending = endNothing
	switch {
	case stub >= api.NumFuncs && stub < firstMissingStub:
		runHook(stub, t, c.Sent[0], stack)
		return 0, 0
	case stub >= firstMissingStub && stub < firstSpareStub:
		return 0, c.failAsMissing(api.ID(stub-firstMissingStub), stack)
	case t != nil && t.isCurrent() && t.busy:
		return c.passOn(stub, stack, record.Interrupted)
	}
	errno := saveErrno()
	if t == nil || !t.isCurrent() {
		t = newThread()
	}
	if t == nil {
		errno.restore()
		return c.passOn(stub, stack, record.NoMemory)
	}
	t.busy = true
	result := t.prepareRoute(c, stub, site, stack)
	t.busy = false
	errno.restore()
	if routes[stub].target.Load() == 0 {
		return 0, result
	}
	return enter(c, stub, t, site, stack, t.now())
}

// prepareRoute gives a stub its target. If the stub is to have none, it returns the result of the call instead.
func (t *thread) prepareRoute(c *call, stub, site, stack uintptr) (result uintptr) {
	switch {
	case behindLoader() && stub < api.NumFuncs:
		c.loadArguments(&api.Funcs[stub], stack)
		t.loaderSite = site
		return t.answerLoader(api.ID(stub), &c.Sent)
	case routes[stub].target.Load() != 0:
	case Config.Attach == Preload:
		t.withRoom((*thread).forwardToLoader, site)
	case !t.becomeLoader():
		return c.failAsMissing(api.ID(stub), stack)
	}
	return 0
}

// passOn sends a call that cannot be recorded or checked safely, and counts it as lost. It takes no lock, and needs no thread.
func (c *call) passOn(stub, stack uintptr, cause record.Cause) (target, count uintptr) {
	r := &routes[stub]
	if target = r.target.Load(); target == 0 { // the drivers are still being opened
		return 0, c.failAsMissing(api.ID(stub), stack)
	}
	f := &api.Funcs[r.id]
	c.loadArguments(f, stack)
	if leadsToLayer(stub, target) {
		return target, uintptr(len(f.Params))
	}
	if trace != nil {
		trace.CountLoss(cause)
	}
	checker.Missed(f)
	switch {
	case r.id == api.GetPlatformIDs && listsPlatforms() && platformsFound.Load():
		return 0, uintptr(dispatch.List(offered[:numOffered], &c.Sent))
	case target == byHandle:
		if target = checker.GuessTarget(r.id, &c.Sent, preferred[:numOffered]); target == 0 {
			return 0, f.Fail(&c.Sent, api.CL_INVALID_OPERATION)
		}
	}
	return target, uintptr(len(f.Params))
}

// runHook serves the stubs that the C library calls, and not the program.
func runHook(stub uintptr, t *thread, argument, stack uintptr) {
	switch stub {
	case threadExitStub:
		api.Pointer[thread](argument).retire()
	case forkStub:
		forked()
	case exitStub:
		collectTimes(t, (*timing.Tracker).Finish)
	case copierStub:
		runCopier()
	case CollectStub:
		collectTimes(t, (*timing.Tracker).Collect)
	case DestructorStub:
		finalize(t, stack)
	}
}

// failAsMissing answers for a function that the loader lacks, or does not have yet.
func (c *call) failAsMissing(id api.ID, stack uintptr) uintptr {
	f := &api.Funcs[id]
	c.loadArguments(f, stack)
	if id == api.GetPlatformIDs {
		return uintptr(dispatch.List(nil, &c.Sent))
	}
	return f.Fail(&c.Sent, api.CL_INVALID_OPERATION)
}
