package invoke

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/evidence"
	"github.com/cleat-cl/cleat/internal/trace/explain"
)

// Error is a failed call.
type Error struct {
	Function string     // the C name
	Status   api.Status // what the driver returned, or what stands for a refusal
	Platform string     // the name of the platform that the call was for, if that is known
	Cause    string     // what is wrong, with the numbers, and what to do; or else the causes that are not ruled out
	Rule     string     // the stable name of the rule that the call broke, or "" if none is shown to be broken

	unsupported bool
}

func (e *Error) Error() string {
	text := e.Function + ": " + e.Status.Error()
	if e.Platform != "" {
		text += fmt.Sprintf(" on %q", e.Platform)
	}
	if e.Cause != "" {
		text += ": " + e.Cause
	}
	return text
}

// Unwrap returns the status.
func (e *Error) Unwrap() error { return e.Status }

// Is matches errors.ErrUnsupported if the platform lacks the entry point.
func (e *Error) Is(target error) bool { return e.unsupported && target == errors.ErrUnsupported }

// Unsupported makes an error that matches errors.ErrUnsupported.
func Unsupported(cause string) *Error {
	return &Error{Status: api.CL_INVALID_OPERATION, Cause: cause, unsupported: true}
}

func (e *Error) in(id api.ID, p *dispatch.Platform) error {
	e.Function = api.Funcs[id].Name
	if p != nil {
		e.Platform = p.Name.String()
	}
	return e
}

// Failure explains a status from a call that Aim has sent.
func Failure(id api.ID, args *api.Args, status api.Status) error {
	p, _ := rules.Platforms.Owner(args[0])
	return failure(id, args, p, status)
}

var launchExplainers sync.Map // by platform

// ExplainLaunches lets a platform that is written in Go say why it refuses a kernel with CL_INVALID_OPERATION.
func ExplainLaunches(p *dispatch.Platform, why func(kernel uintptr) string) {
	launchExplainers.Store(p, why)
}

// failure explains a status that a driver returned.
func failure(id api.ID, args *api.Args, p *dispatch.Platform, status api.Status) error {
	// A platform that shares its table has not been told apart yet. A released object cannot be asked.
	if f := &api.Funcs[id]; f.Traits&api.Releases == 0 && status != f.Params[f.Route].Invalid {
		if route := rules.Route(f, args, new(check.Verdict)); route.Platform != nil && !route.Certain {
			p = exactPlatform(route)
		}
	}
	e := explained(id, args, p, status, status)
	if why, known := launchExplainers.Load(p); known && api.Funcs[id].Traits&api.Launches != 0 && status == api.CL_INVALID_OPERATION {
		if cause := why.(func(uintptr) string)(args[1]); cause != "" {
			e = explain.Explanation{Cause: cause}
		}
	}
	if status == api.CL_DEVICE_NOT_FOUND {
		wanted := check.WantedDeviceType(id, args)
		if other := dispatch.Choose(Defaults(false), wanted); other != nil && other != p && other.DeviceTypes&wanted != 0 {
			e.Cause, e.Fix = fmt.Sprintf("this platform has no such device, but %q has", &other.Name), "pass that platform, or NULL"
		}
	}
	return newError(status, e).in(id, p)
}

// explained asks the driver what it would after the status askAs, and applies the rules to a call that has failed.
func explained(id api.ID, args *api.Args, p *dispatch.Platform, status, askAs api.Status) (e explain.Explanation) {
	kept := *args // so that the frames of calls that succeed can stay on the stack
	call := explain.Live(id, &kept, status)
	if p != nil {
		call.Version = p.Version
		call.KernelSource = func(kernel uint64) string { return sourceOf(p, uintptr(kernel)) }
	}
	Ask(func(ask *dispatch.Asker) {
		call.Evidence = evidence.Gather(ask, p, id, &kept, askAs, 0)
		e = explain.Refused(call)
	})
	return e
}

// sourceOf returns the source of a kernel's program, or "". It names the arguments where the driver will not.
func sourceOf(p *dispatch.Platform, kernel uintptr) (source string) {
	Ask(func(ask *dispatch.Asker) {
		if program := ask.Word(p.Entries[api.GetKernelInfo], kernel, api.CL_KERNEL_PROGRAM); program != 0 {
			text, _ := ask.Text(p.Entries[api.GetProgramInfo], program, api.CL_PROGRAM_SOURCE) // a source above the Asker's buffer is left out
			source = string(text)
		}
	})
	return source
}

func newError(status api.Status, e explain.Explanation) *Error {
	return &Error{Status: status, Cause: e.String(), Rule: e.Rule}
}

// Explained makes the error for a call that the loader has failed itself, in [Answer].
func Explained(id api.ID, args *api.Args, status api.Status) *Error {
	return newError(status, explained(id, args, nil, status, status))
}

// CheckLocalMemory returns the error for a launch that needs more local memory than its device has, or else nil.
// Some drivers do not check, and abort the process.
func CheckLocalMemory(use explain.LocalUse, p *dispatch.Platform) error {
	if e, exceeded := use.Check(); exceeded {
		return newError(api.CL_OUT_OF_RESOURCES, e).in(api.EnqueueNDRangeKernel, p)
	}
	return nil
}

// nullResult explains NULL from a function that has no status.
func nullResult(id api.ID, args *api.Args, p *dispatch.Platform) error {
	if id == api.GetExtensionFunctionAddressForPlatform {
		name := string(bare.CString(args[1], 256))
		return Unsupported(fmt.Sprintf("the platform has no function %q", name)).in(id, p)
	}
	const status = api.CL_MEM_OBJECT_ALLOCATION_FAILURE
	e := explained(id, args, p, explain.NullResultStatus, status)
	e.Cause = "the driver returned NULL: " + e.Cause
	return newError(status, e).in(id, p)
}

// refusal explains why a call was not sent.
func refusal(id api.ID, args *api.Args, p *dispatch.Platform, v *check.Verdict) error {
	var cause bare.Line
	v.Explain(&cause, id, args, p)
	return (&Error{Status: v.Status, Cause: cause.String(), Rule: v.Fault.Rule(), unsupported: v.Fault == check.MissingEntry}).in(id, p)
}
