package invoke

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/guard"
	"github.com/cleat-cl/cleat/internal/record"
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
		if route := rules.Route(f, args, new(guard.Verdict)); route.Platform != nil && !route.Certain {
			p = exactPlatform(route)
		}
	}
	cause := api.LikelyCause(id, status)
	if status == api.CL_DEVICE_NOT_FOUND {
		wanted := wantedDeviceType(id, args)
		if other := dispatch.Choose(Defaults(false), wanted); other != nil && other != p && other.DeviceTypes&wanted != 0 {
			cause = fmt.Sprintf("this platform has no such device, but %q has: pass that platform, or NULL", &other.Name)
		}
	}
	return (&Error{Status: status, Cause: cause}).in(id, p)
}

// nullResult explains NULL from a function that has no status.
func nullResult(id api.ID, args *api.Args, p *dispatch.Platform) error {
	if id == api.GetExtensionFunctionAddressForPlatform {
		name := string(record.CString(args[1], 256))
		return Unsupported(fmt.Sprintf("the platform has no function %q", name)).in(id, p)
	}
	return (&Error{Status: api.CL_MEM_OBJECT_ALLOCATION_FAILURE, Cause: "the driver returned NULL and no reason: " +
		"check the flags, size and alignment, and that the device supports shared virtual memory"}).in(id, p)
}

// refusal explains why a call was not sent.
func refusal(id api.ID, args *api.Args, p *dispatch.Platform, v *guard.Verdict) error {
	f := &api.Funcs[id]
	if v.Fault == guard.MissingEntry {
		return Unsupported(missingEntry(id, p)).in(id, p)
	}
	param := &f.Params[v.Param]
	name := param.Name
	if param.Shape == api.Array && args[v.Param] != 0 && v.Fault != guard.EmptyList {
		name = fmt.Sprintf("%s[%d]", name, v.Element)
	}
	e := &Error{Status: v.Status}
	switch v.Fault {
	case guard.NullPlatform:
		e.Cause = "no platform was given, and none is installed to stand in for it"
	case guard.NullHandle:
		e.Cause = fmt.Sprintf("%s is NULL: check the error of the call that should have made this %s", name, v.Object)
	case guard.EmptyList:
		e.Cause = fmt.Sprintf("%s is NULL or empty, and at least one %s is needed", name, v.Object)
	case guard.UnknownHandle:
		e.Cause = fmt.Sprintf("%s (%#x) is no %s of any open platform: it has been released, or its driver was not opened by cleat", name, v.Handle, v.Object)
	default:
		e.Cause = fmt.Sprintf("%s holds %s of %q, but the call belongs to %q: objects of different platforms cannot be mixed, so the call was not sent",
			name, withArticle(v.Object.String()), &v.Owner.Name, &p.Name)
	}
	return e.in(id, p)
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "ae") {
		return "an " + noun
	}
	return "a " + noun
}

func missingEntry(id api.ID, p *dispatch.Platform) string {
	switch f := &api.Funcs[id]; {
	case f.Since > p.Version:
		return fmt.Sprintf("it needs OpenCL %s, and the platform has OpenCL %s: use an older function, or a newer driver", f.Since, p.Version)
	case f.Since != 0:
		return fmt.Sprintf("it is part of OpenCL %s and the platform has OpenCL %s, but the driver does not provide it", f.Since, p.Version)
	case p.Listed[id]:
		return fmt.Sprintf("the platform (OpenCL %s) lists %s, but does not provide this function", p.Version, f.Extension)
	default:
		return fmt.Sprintf("it needs %s, which neither the platform (OpenCL %s) nor its devices list", f.Extension, p.Version)
	}
}
