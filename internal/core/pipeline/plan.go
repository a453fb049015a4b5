// Package pipeline takes one OpenCL call through the steps that cleat applies to it: recording, routing, checks,
// repairs, timing, capture and staging. It serves both hosts, which are Go programs (package invoke) and foreign ones (package shim).
//
// A host fills in a [Call] and passes it to [Pipeline.Before]. If that says so, the host calls the driver. In either
// case it then passes the Call to [Pipeline.After]. There are two halves because the shim calls drivers from assembly.
//
// It is freestanding: see package freestanding.
package pipeline

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/staging"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// Steps is a set of things to do for a call.
type Steps uint32

// The steps, in the order in which Before takes them.
const (
	Record          Steps = 1 << iota // write the call and its return to the trace
	Stack                             // add its stack
	Lifetimes                         // refuse a handle that has been released
	DefaultPlatform                   // put a platform in the place of NULL
	Owners                            // refuse a missing function, and a handle that is NULL, unknown or another driver's
	HostRange                         // refuse host memory that is not mapped
	Timing                            // time the command on its device, or wait for it
	Capture                           // add the data that the call gives or gets to the trace
	Staging                           // do a large transfer through pinned memory
	Repair                            // replace a function that the driver lacks with older ones
	Choice                            // show the program only the chosen platform and device
	CountObjects                      // keep the table of objects that Lifetimes and Owners consult
	DescribeUsed                      // describe kernels and images when they are used, since they may be older than the trace
	// HostStep stands for work that the host does around the pipeline, such as sending calls through layers.
	HostStep
)

// Routing holds the steps that have nothing to do for a plain call. A call is plain if its function is
// [api.Direct], the platform provides that function, and all its handles are that platform's.
const Routing = DefaultPlatform | Owners | Repair

// Pipeline holds the plan of a process, and what the steps know about the process.
type Pipeline struct {
	plan [api.NumFuncs]atomic.Uint32

	Checker *check.Checker
	// Watcher is needed for the Staging step.
	Watcher *staging.Watcher
	// Defaults returns the platforms that may stand in for NULL, best first.
	Defaults func(*Thread) []*dispatch.Platform
	// Discover, unless it is nil, lets the host register the platforms and devices that a call will need.
	Discover func(*Thread, *Call)
	// Unwind, unless it is nil, writes the stack of a call to the trace, and returns its key or 0.
	Unwind func(*Thread, *Call) uint64
	// ChosenDevice is the one device that the Choice step shows, counted from 1. With 0 it shows them all.
	ChosenDevice int
	// NeverForgets keeps an object in the Checker's table until its address is reused. Retains and releases then need no step.
	NeverForgets bool
	// WildPointers says that a call with a NULL handle may also hold pointers that lead nowhere, as a C program's may.
	WildPointers bool
}

// Plan sets the steps that calls take from now on. Each entry point gets those of them that can matter to it.
func (p *Pipeline) Plan(steps Steps) {
	for id := range api.ID(api.NumFuncs) {
		own := stepsFor(id, steps)
		if p.NeverForgets && steps&Lifetimes == 0 && ChangesCount(id) {
			own &^= CountObjects
		}
		p.plan[id].Store(uint32(own))
	}
}

// ChangesCount reports whether an entry point retains or releases an object that has a dispatch table.
func ChangesCount(id api.ID) bool {
	f := &api.Funcs[id]
	return f.Traits&(api.Retains|api.Releases) != 0 && f.Params[0].Object.Dispatchable()
}

// MaySkip reports whether a shortcut that takes care of some steps by itself may send a call without the pipeline.
// Every shortcut asks this, so none can bypass a step that it does not know.
func (p *Pipeline) MaySkip(id api.ID, covered Steps) bool {
	return Steps(p.plan[id].Load())&^covered == 0
}

// Takes reports whether an entry point takes any of some steps.
func (p *Pipeline) Takes(id api.ID, steps Steps) bool { return Steps(p.plan[id].Load())&steps != 0 }

func stepsFor(id api.ID, wanted Steps) Steps {
	f := &api.Funcs[id]
	steps := Record | Lifetimes | Owners | HostStep
	if f.Route == api.None || f.Params[f.Route].Object == api.Platform {
		steps |= DefaultPlatform | Choice
	}
	if f.Traits&(api.Enqueues|api.Waits|api.Builds|api.Allocates) != 0 || f.Creates != api.NoObject || id == api.CreateKernelsInProgram || f.RecordsLaunch() {
		steps |= Stack
	}
	if f.Host != api.None {
		steps |= HostRange
	}
	if !timing.Ignores(f) {
		steps |= Timing
	}
	if capture.Wants(id) {
		steps |= Capture
	}
	if staging.Watches(id) {
		steps |= Staging
	}
	if IsRepairable(id) {
		steps |= Repair
	}
	if f.Traits&api.Tracks != 0 || wanted&Lifetimes != 0 {
		steps |= CountObjects
	}
	if kind, _ := usedObject(id); kind != api.NoObject {
		steps |= DescribeUsed
	}
	return steps & wanted
}
