// Package invoke takes an OpenCL call from a Go program to its driver, through package pipeline or a shortcut past it.
package invoke

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
)

// Undisturbed reports whether a plain call of a function, as pipeline.Routing defines it, may go straight to its driver.
func Undisturbed(id api.ID) bool { return pipe.MaySkip(id, pipeline.Routing) }

// Aim sets the target of a call whose first argument points at a dispatch table.
// It returns false if the table does not identify one platform with this function. Use Call then.
func Aim(id api.ID, frame *ccall.Frame, table uintptr) bool {
	p := rules.Platforms.Sole(table)
	if p == nil {
		return false
	}
	frame.Target = p.Entries[id]
	return frame.Target != 0
}

// Native reports whether the eight bytes of a kernel argument are known not to be a handle of another driver than the kernel's.
func Native(kernel, value uintptr) bool { return rules.Native(kernel, value) }

// Call makes a call whose arguments are in the frame. The error is nil or an *Error.
// A plain call that needs at most to be recorded is dealt with here, and any other by the pipeline.
func Call(id api.ID, frame *ccall.Frame) error {
	f := &api.Funcs[id]
	var t *thread
	var p *dispatch.Platform
	switch {
	case f.Traits&api.Direct == 0 || !pipe.MaySkip(id, pipeline.Routing|recordingSteps):
		return callThroughPipeline(id, frame, nil, nil)
	case Undisturbed(id):
		p = rules.Platforms.Sole(dispatch.TableOf(frame.Args[0]))
	default:
		t, p = beginRecord(id, &frame.Args)
	}
	if p == nil || p.Entries[id] == 0 {
		return callThroughPipeline(id, frame, t, p)
	}
	plain := check.SameTable(f, &frame.Args, p.Table) && check.NoLists(id, f, &frame.Args)
	if !plain && !rules.Owns(f, &frame.Args, p, new(check.Verdict)) {
		return callThroughPipeline(id, frame, t, p)
	}
	frame.Target = p.Entries[id]
	var status api.Status
	if f.Returns == api.ReturnsStatus {
		status = frame.Status(len(f.Params))
	} else {
		status = frame.Value(int(f.Errcode))
	}
	if t != nil {
		t.endRecord(id, frame, p, status)
	}
	if status != api.CL_SUCCESS {
		return failure(id, &frame.Args, p, status)
	}
	return nil
}

// callThroughPipeline does all that a call may need. If t is not nil, beginRecord has returned it and p.
func callThroughPipeline(id api.ID, frame *ccall.Frame, t *thread, p *dispatch.Platform) error {
	c := newPassage(id, &frame.Args)
	defer c.free()
	if t != nil {
		c.continueRecord(t, p)
	} else {
		c.record(current.Load())
	}
	if c.before() {
		c.send()
	}
	return c.conclude(frame)
}

// conclude follows the driver's return.
func (c *passage) conclude(frame *ccall.Frame) error {
	c.after()
	frame.Result = c.Result
	switch id, f := c.ID, &api.Funcs[c.ID]; {
	case c.Refused():
		return refusal(id, &frame.Args, c.Platform, &c.Verdict)
	case c.Status != api.CL_SUCCESS:
		return failure(id, &frame.Args, c.Platform, c.Status)
	case f.Returns == api.ReturnsValue && f.Errcode == api.None && c.Result == 0:
		return nullResult(id, &frame.Args, c.Platform)
	}
	return nil
}

// Answer records a call that has no handle, and that the loader answers itself. The answer returns nil or an *Error.
func Answer(id api.ID, frame *ccall.Frame, answer func() *Error) error {
	StartFromEnvironment()
	c := newPassage(id, &frame.Args)
	defer c.free()
	c.record(current.Load())
	c.before()
	err := answer()
	c.Status, c.Result = api.CL_SUCCESS, frame.Result
	if err != nil {
		err.Function, c.Status = api.Funcs[id].Name, err.Status
	}
	c.after()
	if err != nil {
		return err
	}
	return nil
}
