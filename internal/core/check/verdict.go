package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Fault is a reason to refuse a call.
type Fault uint8

// The faults. Traces hold their numbers, so new ones go last.
const (
	NoFault          Fault = iota
	NullPlatform           // no refusal yet, since a default platform may stand in
	NullHandle             // a handle that is needed is NULL
	EmptyList              // a list that needs at least one handle has none
	UnknownHandle          // a handle belongs to no open platform
	ForeignHandle          // a handle belongs to another driver than the call
	MissingEntry           // the platform lacks the function
	ForeignFunction        // the function was fetched from another driver than the call's
	Released               // a handle's object has been released
	ReleasedArgument       // a launched kernel's argument has been released
	BadHostRange           // host memory is not mapped, or not writable
)

// Verdict says why a call is refused.
type Verdict struct {
	Fault   Fault
	Object  api.Object         // the kind of the handle at fault
	Param   int8               // the parameter at fault
	Status  api.Status         // what the program gets
	Element uintptr            // an index in an array or among a kernel's arguments, or the usable bytes of a host range
	Handle  uintptr            // the handle at fault, or the start of the host range
	Size    uintptr            // the size of the host range
	Owner   *dispatch.Platform // the platform of a foreign handle or function
}

// refuse blames a parameter. It returns false, so that a check can end with it.
func (v *Verdict) refuse(fault Fault, f *api.Func, param int, handle uintptr) bool {
	p := &f.Params[param]
	v.Fault, v.Object, v.Param, v.Status, v.Handle = fault, p.Object, int8(param), p.Invalid, handle
	return false
}

// retype follows refuse where a parameter may hold several kinds of object.
func (v *Verdict) retype(kind api.Object) {
	switch v.Object = kind; kind {
	case api.Sampler:
		v.Status = api.CL_INVALID_SAMPLER
	case api.Queue:
		v.Status = api.CL_INVALID_DEVICE_QUEUE
	}
}

// Words returns what a trace keeps of a refusal.
func (v *Verdict) Words() [5]uintptr {
	return [...]uintptr{uintptr(v.Fault), uintptr(v.Param), v.Handle, v.Element, v.Size}
}

// RefuseMissing gives the verdict on a call whose platform lacks the function.
func RefuseMissing(v *Verdict) { v.Fault, v.Status = MissingEntry, api.CL_INVALID_OPERATION }
