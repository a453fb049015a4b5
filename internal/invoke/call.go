// Package invoke takes an OpenCL call from Go to its driver: it routes, guards, records and calls.
package invoke

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Undisturbed reports whether calls go straight to their drivers, through no recording and no layer.
func Undisturbed() bool { return detours.Load() == 0 }

// Aim sets the target of a call whose first argument points at a table. It reports false if that takes more thought.
func Aim(id api.ID, frame *ccall.Frame, table uintptr) bool {
	p := rules.Platforms.Sole(table)
	if p == nil {
		return false
	}
	frame.Target = p.Entries[id]
	return frame.Target != 0
}

// Native reports whether eight bytes of a kernel argument are plainly no handle of another driver than the kernel's.
func Native(kernel, value uintptr) bool { return rules.Native(kernel, value) }

// Call makes a call whose arguments are in the frame. The error is nil or an *Error.
func Call(id api.ID, frame *ccall.Frame) error {
	f, detour := &api.Funcs[id], detours.Load()
	var t *thread
	var p *dispatch.Platform
	if detour&(strict|opaque) != 0 {
		return callStrictly(id, frame)
	} else if detour&recording != 0 {
		t, p = beginRecord(id, &frame.Args, &rules.Platforms)
	} else if f.Traits&api.Direct != 0 {
		p = rules.Platforms.Sole(dispatch.TableOf(frame.Args[0]))
	}
	if p == nil || detour&(layered|watched) != 0 {
		return callInFull(id, frame, t)
	}
	plain := check.SameTable(f, &frame.Args, p.Table) && check.NoLists(id, f, &frame.Args)
	if frame.Target = p.Entries[id]; frame.Target == 0 || !plain && !rules.Owns(f, &frame.Args, p, new(check.Verdict)) {
		return callInFull(id, frame, t)
	}
	var status api.Status
	if f.Returns == api.ReturnsStatus {
		status = frame.Status(len(f.Params))
	} else {
		status = frame.Value(int(f.Errcode))
	}
	if t != nil {
		t.finish(id, frame, p, status)
	}
	if status != api.CL_SUCCESS {
		return failure(id, &frame.Args, p, status)
	}
	return nil
}

// callStrictly follows no handle before it knows that none has been released, and never an opaque one.
func callStrictly(id api.ID, frame *ccall.Frame) error {
	t, _ := beginRecord(id, &frame.Args, nil)
	if verdict := new(check.Verdict); !rules.Alive(&api.Funcs[id], &frame.Args, verdict) {
		if t != nil {
			t.inputs(id, &frame.Args, nil)
		}
		return refuse(id, frame, t, nil, verdict)
	}
	return callInFull(id, frame, t)
}

func refuse(id api.ID, frame *ccall.Frame, t *thread, p *dispatch.Platform, verdict *check.Verdict) error {
	if t != nil {
		words := verdict.Words()
		t.lane.Remark(id, record.RefusedItem, record.Bytes(&words), t.lane.Now())
		t.finish(id, frame, nil, verdict.Status)
	}
	return refusal(id, &frame.Args, p, verdict)
}

// callInFull does all that any call may need.
func callInFull(id api.ID, frame *ccall.Frame, t *thread) error {
	var verdict check.Verdict
	p, supplied := admit(id, &frame.Args, t != nil, Defaults, &verdict)
	if t != nil {
		t.inputs(id, &frame.Args, p)
	}
	if verdict.Fault == check.NoFault && rules.Strict {
		verdict = checkHostRange(id, frame.Args, p)
	}
	if verdict.Fault != check.NoFault {
		return refuse(id, frame, t, p, &verdict)
	}

	var status api.Status
	switch {
	case supplied:
		status = sendWithPlatform(id, frame, p)
	case t != nil && t.holder.watcher.Active():
		status = t.sendWatched(id, frame, p)
		t = nil
	default:
		status = send(id, frame, &frame.Args, p)
	}
	if t != nil {
		t.finish(id, frame, p, status)
	}
	if status != api.CL_SUCCESS {
		return failure(id, &frame.Args, p, status)
	}
	if f := &api.Funcs[id]; f.Returns == api.ReturnsValue && f.Errcode == api.None && frame.Result == 0 {
		return nullResult(id, &frame.Args, p)
	}
	return nil
}

// admit finds a call's platform and checks the call. It reports whether the platform stands in for NULL.
// Platforms that share a table are told apart only if that changes the call, or exact is set.
func admit(id api.ID, args *api.Args, exact bool, defaults func(bool) []*dispatch.Platform, verdict *check.Verdict) (p *dispatch.Platform, supplied bool) {
	f := &api.Funcs[id]
	route := rules.Route(f, args, verdict)
	switch p = route.Platform; {
	case verdict.Fault == check.NullPlatform:
		if p = dispatch.Choose(defaults(true), check.WantedDeviceType(id, args)); p == nil {
			return nil, false
		}
		*verdict, supplied = check.Verdict{}, true
	case p == nil:
		return nil, false
	case !route.Certain && (exact || rules.Platforms.Differ(p, id)):
		p = exactPlatform(route)
	}
	rules.Admit(id, args, p, verdict)
	return p, supplied
}

func checkHostRange(id api.ID, args api.Args, p *dispatch.Platform) (verdict check.Verdict) {
	Ask(func(ask *dispatch.Asker) { rules.Mapped(ask, &api.Funcs[id], &args, p, &verdict) })
	return verdict
}

// sendWithPlatform sends a call whose platform was NULL, and leaves the caller's arguments as they were.
func sendWithPlatform(id api.ID, frame *ccall.Frame, p *dispatch.Platform) api.Status {
	changed, room := *frame, new(check.Properties)
	check.SupplyPlatform(&api.Funcs[id], &changed.Args, p.Handle, room)
	status := send(id, &changed, &frame.Args, p)
	ccall.Keep(unsafe.Pointer(room))
	frame.Result = changed.Result
	return status
}

// send calls the driver. The frame may differ from what the program has given.
func send(id api.ID, frame *ccall.Frame, given *api.Args, p *dispatch.Platform) (status api.Status) {
	f := &api.Funcs[id]
	frame.Target = p.Entries[id]
	if detours.Load()&layered != 0 && id < api.NumSlots && layers[id] != 0 {
		frame.Target = layers[id]
	}
	if rules.Tracks(f) {
		rules.Before(f, given)
	}
	if f.Traits&api.Signals != 0 {
		status = crossKeepingSignals(f, frame)
	} else {
		status = cross(f, frame)
	}
	if rules.Tracks(f) && f.Yields(status, frame.Result) {
		rules.After(id, given, frame.Result, p)
	}
	return status
}

func crossKeepingSignals(f *api.Func, frame *ccall.Frame) api.Status {
	defer ccall.SaveSignals().Repair()
	return cross(f, frame)
}

func cross(f *api.Func, frame *ccall.Frame) api.Status {
	if f.Returns == api.ReturnsStatus {
		return frame.Status(len(f.Params))
	}
	return frame.Value(int(f.Errcode))
}

// Answer records a call that the loader answers itself. The answer returns nil or an *Error.
func Answer(id api.ID, frame *ccall.Frame, answer func() *Error) error {
	StartFromEnvironment()
	t, _ := beginRecord(id, &frame.Args, nil)
	if t != nil {
		t.inputs(id, &frame.Args, nil)
	}
	err, status := answer(), api.CL_SUCCESS
	if err != nil {
		err.Function, status = api.Funcs[id].Name, err.Status
	}
	if t != nil {
		t.finish(id, frame, nil, status)
	}
	if err != nil {
		return err
	}
	return nil
}
