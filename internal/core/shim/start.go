//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// The library has no constructor. All that it needs is set up by the first call that needs it.

var (
	pipe    pipeline.Pipeline
	checker check.Checker
	tracker timing.Tracker
)

// configure opens the trace and plans the pipeline. It runs before the process's first call, and again after a fork.
func configure() {
	checker.Strict = timing.Flag(getenv(timing.CheckVariable + "\x00"))
	tracker = timing.Tracker{Every: timing.Rate(getenv(timing.TimeVariable + "\x00")), Sync: timing.Flag(getenv(timing.SyncVariable + "\x00"))}
	pipe.Checker, pipe.Defaults, pipe.Discover = &checker, defaultPlatforms, discover
	pipe.ChosenDevice, pipe.WildPointers = Config.Choice.Device, true

	var steps pipeline.Steps
	if openTrace(); trace != nil {
		steps |= pipeline.Record
	}
	if trace != nil && tracker.Active() {
		steps |= pipeline.Timing
	}
	if checker.Strict {
		steps |= pipeline.Lifetimes | pipeline.Owners | pipeline.HostRange | pipeline.CountObjects
	}
	if Config.Attach == Loader {
		steps |= pipeline.Routing | pipeline.CountObjects
	}
	if Config.Choice.Made {
		steps |= pipeline.DefaultPlatform | pipeline.Choice
	}
	pipe.Plan(steps)
}

// enterFirst is enter for a thread's first call, and for a stub that has no route, or has none yet.
func enterFirst(c *call, stub uintptr, t *thread, site, stack uintptr) (target, count uintptr) {
	if stub >= api.NumFuncs && stub < firstMissingStub {
		runHook(stub, t, c.Sent[0])
		return 0, 0
	}
	if stub >= firstMissingStub && stub < firstSpareStub {
		return 0, missing(api.ID(stub-firstMissingStub), &c.Sent, stack)
	}
	errno := saveErrno()
	if t == nil {
		t = newThread()
	}
	var result uintptr
	switch {
	case behindLoader() && stub < api.NumFuncs:
		api.Funcs[stub].Normalize(&c.Sent)
		t.loaderSite = site
		result = t.answerLoader(api.ID(stub), &c.Sent)
	case routes[stub].target.Load() != 0:
	case Config.Attach == Preload:
		t.forwardToLoader(site)
	case !t.becomeLoader():
		result = missing(api.ID(stub), &c.Sent, stack)
	}
	errno.restore()
	if routes[stub].target.Load() == 0 {
		return 0, result
	}
	return enter(c, stub, t, site, stack, t.now())
}

// runHook serves the stubs that the C library calls, and not the program.
func runHook(stub uintptr, t *thread, argument uintptr) {
	switch stub {
	case threadExitStub:
		api.Pointer[thread](argument).retire()
	case forkStub:
		forked(t)
	case exitStub:
		collectLastTimes(t)
	}
}

// missing answers for a function that the loader lacks.
func missing(id api.ID, args *api.Args, stack uintptr) uintptr {
	f := &api.Funcs[id]
	if id == api.GetPlatformIDs {
		f.Normalize(args)
		return uintptr(dispatch.List(nil, args))
	}
	if f.Errcode >= registerArgs {
		args[f.Errcode] = api.Word(stack, uintptr(f.Errcode)-registerArgs)
	}
	return f.Fail(args, api.CL_INVALID_OPERATION)
}
