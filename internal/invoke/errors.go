package invoke

import (
	"errors"
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Error is a failed call.
type Error struct {
	Function string     // the C name
	Status   api.Status // what the driver returned, or what stands for a refusal
	Platform string     // the name of the platform that the call was for, if that is known
	Cause    string     // the likely cause and what to do, if that is known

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

// failure explains a status that a driver returned.
func failure(id api.ID, args *api.Args, p *dispatch.Platform, status api.Status) error {
	// A platform that shares its table has not been told apart yet. A released object cannot be asked.
	if f := &api.Funcs[id]; f.Traits&api.Releases == 0 && status != f.Params[f.Route].Invalid {
		if route := rules.Route(f, args, new(check.Verdict)); route.Platform != nil && !route.Certain {
			p = exactPlatform(route)
		}
	}
	cause := api.LikelyCause(id, status)
	if status == api.CL_DEVICE_NOT_FOUND {
		wanted := check.WantedDeviceType(id, args)
		if other := dispatch.Choose(Defaults(false), wanted); other != nil && other != p && other.DeviceTypes&wanted != 0 {
			cause = fmt.Sprintf("this platform has no such device, but %q has: pass that platform, or NULL", &other.Name)
		}
	}
	return (&Error{Status: status, Cause: cause}).in(id, p)
}

// nullResult explains NULL from a function that has no status.
func nullResult(id api.ID, args *api.Args, p *dispatch.Platform) error {
	if id == api.GetExtensionFunctionAddressForPlatform {
		name := string(bare.CString(args[1], 256))
		return Unsupported(fmt.Sprintf("the platform has no function %q", name)).in(id, p)
	}
	return (&Error{Status: api.CL_MEM_OBJECT_ALLOCATION_FAILURE, Cause: "the driver returned NULL and no reason: " +
		"check the flags, size and alignment, and that the device supports shared virtual memory"}).in(id, p)
}

// refusal explains why a call was not sent.
func refusal(id api.ID, args *api.Args, p *dispatch.Platform, v *check.Verdict) error {
	var cause bare.Line
	v.Explain(&cause, id, args, p)
	return (&Error{Status: v.Status, Cause: cause.String(), unsupported: v.Fault == check.MissingEntry}).in(id, p)
}
