package pipeline

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/staging"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// Thread is what one thread brings to the pipeline. C writes into it, so it must not be on a Go stack.
type Thread struct {
	Ask      *dispatch.Asker
	Lane     *record.Lane    // nil unless the thread records
	Tracker  *timing.Tracker // nil unless it also times commands or waits for them
	Timing   timing.Thread
	Capturer *capture.Capturer // nil unless it also captures data
	Capture  capture.Thread
	Staging  staging.Thread
	// Region is the ID of the region that the call is in, or 0.
	Region uint64
	// Omit holds steps that this thread's calls leave out, whatever the plan says.
	Omit Steps
	// EntryOpen is set while the lane holds half of a call's entry. No other call can be recorded until it is whole.
	EntryOpen bool

	described  [128]uintptr     // a cache of the kernels and images that the trace describes
	properties check.Properties // a property list with the default platform, for the driver to read
}

// Call is a call on its way through the pipeline. C writes into it, so it must not be on a Go stack.
// In the shim it lives on the C stack and is not zeroed: each field is set before it is read.
type Call struct {
	// The host sets these before Before, which may change Sent, Target and Platform.
	Sent     api.Args           // the arguments that the driver gets; first, because the shim's assembly fills it
	Given    api.Args           // the arguments that the program gave
	ID       api.ID             // the function that the program called
	Target   uintptr            // the function to call, or 0 for the one that the call's platform has
	Provider *dispatch.Platform // the platform from which the program fetched Target, or nil
	Platform *dispatch.Platform // the platform that gets the call, or nil while that is unknown
	Site     uintptr            // the place in the program that made the call
	Stack    uintptr            // where its frame begins on a C stack, or 0
	Nested   bool               // the call was made from within another, as by a callback
	Recorded Progress           // how much of the entry a shortcut has written

	// Before sets these.
	Count     uintptr       // how many arguments Target takes
	Verdict   check.Verdict // why the call was refused, if it was
	Defaulted bool          // Platform stands in for NULL
	Repaired  bool          // the driver lacks the function
	StandIn   string        // the name of the function that did the work of a repaired call, if any was needed

	// The host sets these after the driver has returned. Before sets them for a call that is not sent.
	Status api.Status
	Result uintptr

	owed     Steps // the steps that After has to complete
	timed    timing.Call
	captured capture.State
}

// Before takes a call up to the driver, and reports whether the host should send it.
func (p *Pipeline) Before(t *Thread, c *Call) (send bool) {
	f := &api.Funcs[c.ID]
	steps := Steps(p.plan[c.ID].Load()) &^ t.Omit
	if t.Lane == nil {
		steps &^= Record | Stack | DescribeUsed
	}
	if t.Tracker == nil {
		steps &^= Timing
	}
	if t.Capturer == nil {
		steps &^= Capture
	}
	c.Count, c.Verdict, c.Defaulted, c.Repaired = uintptr(len(f.Params)), check.Verdict{}, false, false
	c.owed = steps & (Record | Stack | DescribeUsed)

	var stack uint64
	if steps&Stack != 0 { // first, so that its time is not the call's
		stack = p.Unwind(t, c)
	}
	if steps&Record != 0 {
		t.recordArguments(c)
	}
	// This comes before routing, which would follow a handle into freed memory.
	alive := steps&Lifetimes == 0 || p.Checker.Alive(t.Ask, f, &c.Given, &c.Verdict)
	if alive && f.Route != api.None {
		p.route(t, c, steps)
	}
	if steps&Record != 0 {
		p.recordInputs(t, c)
	}
	if stack != 0 {
		t.Lane.RemarkWord(c.ID, record.StackItem, stack, t.Lane.Now())
	}

	switch {
	case !alive:
		return c.refuse()
	case c.Platform == nil || c.Verdict.Fault != check.NoFault:
		return p.passOnUnrouted(c, steps)
	case !p.admit(t, c, steps):
		return c.refuse()
	}
	if c.Target == 0 {
		c.Target = c.Platform.Entries[c.ID]
	}

	if steps&Timing != 0 {
		c.timed.ID, c.timed.Platform, c.timed.Given = c.ID, c.Platform, &c.Given
		t.Timing.Nested = c.Nested
		if status := t.Tracker.Before(&t.Timing, &c.timed, &c.Sent); status != api.CL_SUCCESS {
			return c.answer(status)
		}
		c.owed |= Timing
	}
	if steps&Capture != 0 {
		if status := t.captureBefore(c); status != api.CL_SUCCESS {
			return c.answer(status)
		}
		c.owed |= Capture
	}
	if send = true; steps&Staging != 0 {
		c.owed |= Staging
		send = !p.stagingBefore(t, c)
	}
	if steps&Repair != 0 && c.lacksEntry() {
		if send = t.repair(c); !c.Repaired {
			check.RefuseMissing(&c.Verdict)
			return c.refuse()
		}
	}
	if steps&Choice != 0 && p.ChosenDevice != 0 {
		send = t.showOnlyDevice(c, p.ChosenDevice) && send
	}
	if steps&CountObjects != 0 {
		p.Checker.Before(f, &c.Given)
		c.owed |= CountObjects
	}
	return send
}

// admit makes the checks that need the call's platform.
func (p *Pipeline) admit(t *Thread, c *Call, steps Steps) bool {
	f := &api.Funcs[c.ID]
	if steps&Owners != 0 {
		if c.lacksEntry() && steps&Repair == 0 {
			check.RefuseMissing(&c.Verdict)
			return false
		}
		if !check.Provides(c.Provider, f, c.Platform, &c.Verdict) {
			return false
		}
		if !p.Checker.Owns(f, &c.Given, c.Platform, &c.Verdict) && !p.Checker.Acquit(t.Ask, f, &c.Given, &c.Verdict) {
			return false
		}
	}
	return steps&HostRange == 0 || check.Mapped(t.Ask, f, &c.Given, c.Platform, &c.Verdict)
}

// lacksEntry reports whether the platform is known not to provide the function.
// Behind another loader, that is known only for the slots of a dispatch table.
func (c *Call) lacksEntry() bool {
	return c.Platform.Entries[c.ID] == 0 && c.Provider == nil && (c.Target == 0 || c.ID < api.NumSlots)
}

// passOnUnrouted decides about a call whose handles lead to no platform.
func (p *Pipeline) passOnUnrouted(c *Call, steps Steps) (send bool) {
	// Another loader has its own default platform.
	leftToLoader := c.Verdict.Fault == check.NullPlatform && c.Target != 0
	if steps&Owners != 0 && c.Verdict.Fault != check.NoFault && !leftToLoader {
		return c.refuse()
	}
	c.Verdict = check.Verdict{}
	c.owed |= steps & CountObjects // the loader's default platform may make a context
	return true
}

// refuse keeps a call from the driver, for the reason in its Verdict.
func (c *Call) refuse() (send bool) { return c.answer(c.Verdict.Status) }

// answer ends a call with a status, in the place of the driver.
func (c *Call) answer(status api.Status) (send bool) {
	c.Status, c.Result = status, 0
	if api.Funcs[c.ID].Returns == api.ReturnsStatus {
		c.Result = uintptr(status)
	}
	return false
}

// Refused reports whether Before has kept the call from the driver because it breaks a rule.
func (c *Call) Refused() bool { return c.Verdict.Fault != check.NoFault }

// After completes the steps that Before began. The time, which only a thread that records needs, is that of the driver's return.
func (p *Pipeline) After(t *Thread, c *Call, now uint64) {
	if c.owed&CountObjects != 0 && api.Funcs[c.ID].Yields(c.Status, c.Result) {
		p.Checker.After(c.ID, &c.Given, c.Result, c.Platform)
	}
	if c.owed&Staging != 0 {
		p.stagingAfter(t, c)
	}
	if c.owed&Capture != 0 {
		t.captureAfter(c, now)
	}
	timed := c.owed&Timing != 0 && c.Status == api.CL_SUCCESS
	if timed {
		t.Timing.Nested = c.Nested
		t.Tracker.After(&t.Timing, &c.timed, c.Result, now)
	}
	if c.owed&Record != 0 {
		p.recordReturn(t, c, now)
	}
	if timed {
		t.Tracker.AfterReturnRecorded(&t.Timing, &c.timed)
	}
}

// Resume prepares After for a call that a shortcut has recorded and sent, if its return needs more than the shortcut does.
// The host has set ID, Given, Stack, Platform, Status and Result.
func (p *Pipeline) Resume(c *Call) {
	c.Verdict, c.owed = check.Verdict{}, Record|Steps(p.plan[c.ID].Load())&DescribeUsed
}
