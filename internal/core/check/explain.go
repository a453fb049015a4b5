package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// These are the words for the calls that cleat refuses itself. They are here, and not with the other
// rules in package explain, because the shim prints them from inside a program, without Go's runtime.

// Rule returns the stable name of the rule that a fault breaks, or "".
func (fault Fault) Rule() string {
	switch fault {
	case NullPlatform:
		return "null-platform"
	case NullHandle:
		return "null-handle"
	case EmptyList:
		return "empty-list"
	case UnknownHandle:
		return "unknown-handle"
	case ForeignHandle:
		return "mixed-platforms"
	case MissingEntry:
		return "missing-function"
	case ForeignFunction:
		return "foreign-function"
	case Released:
		return "released-handle"
	case ReleasedArgument:
		return "released-argument"
	case BadHostRange:
		return "host-range"
	}
	return ""
}

// Explain says why a call was not sent and what to do, and names the rule. The platform may be nil.
func (v *Verdict) Explain(line *bare.Line, id api.ID, args *api.Args, p *dispatch.Platform) {
	v.Cause(line, id, args, p)
	if fix := v.Fault.Fix(); fix != "" {
		line.Add(": ", fix)
	}
	line.Add(" [", v.Fault.Rule(), "]")
}

// Fix says what to do about a fault. It returns "" if the cause says that already.
func (fault Fault) Fix() string {
	switch fault {
	case NullHandle:
		return "check the error of the call that should have made it"
	case EmptyList:
		return "pass a list with at least one element, and its length"
	case UnknownHandle:
		return "pass a handle that OpenCL has returned, and that has not been released"
	case ForeignHandle:
		return "make all the objects of a call on one platform"
	case ForeignFunction:
		return "fetch it for each platform, with clGetExtensionFunctionAddressForPlatform"
	case Released:
		return "release it once, after its last use"
	case ReleasedArgument:
		return "a kernel does not retain its arguments, so release it after the last launch"
	case BadHostRange:
		return "check the size of that allocation"
	}
	return ""
}

// Cause says what is wrong with a call. The platform is needed only for faults that involve two, and for MissingEntry.
func (v *Verdict) Cause(line *bare.Line, id api.ID, args *api.Args, p *dispatch.Platform) {
	article, object := Article(v.Object), v.Object.String()
	switch v.Fault {
	case NullPlatform:
		line.Add("no platform was given, and none is installed to stand in for it")
		return
	case MissingEntry:
		ExplainMissing(line, id, p.Version, p.Listed[id])
		return
	case ForeignFunction:
		line.Add("the function was fetched for ").Quote(v.Owner.Name.Bytes()).Add(", but its arguments belong to ").Quote(p.Name.Bytes())
		return
	case ReleasedArgument:
		line.Add("the kernel's argument ").Number(v.Element).Add(" is ", article, object, " (").Address(v.Handle).Add(") that has been released")
		return
	}

	param := &api.Funcs[id].Params[v.Param]
	line.Add(param.Name)
	if param.Shape == api.Array && args[v.Param] != 0 && v.Fault != EmptyList {
		line.Add("[").Number(v.Element).Add("]")
	}
	switch v.Fault {
	case NullHandle:
		line.Add(" is NULL, and must be ", article, object)
	case EmptyList:
		line.Add(" is NULL or empty, and at least one ", object, " is needed")
	case UnknownHandle:
		line.Add(" (").Address(v.Handle).Add(") is no ", object, " of any open platform: it has been released, or its driver was not opened by cleat")
	case Released:
		line.Add(" holds ", article, object, " (").Address(v.Handle).Add(") that has been released")
	case BadHostRange:
		line.Add(" should lead to ").Number(v.Size).Add(" bytes, but only the first ").Number(v.Element).Add(" can be used")
	default:
		line.Add(" holds ", article, object, " of ").Quote(v.Owner.Name.Bytes()).Add(", but the call belongs to ").Quote(p.Name.Bytes())
		line.Add(": objects of different platforms cannot be mixed, so the call was not sent")
	}
}

// Article returns "a " or "an ", whichever goes before the name of a kind of object.
func Article(kind api.Object) string {
	if kind == api.Event || kind == api.Accelerator {
		return "an "
	}
	return "a "
}

// ExplainMissing says why a platform of some version lacks a function. listed says whether it lists the function's extension.
func ExplainMissing(line *bare.Line, id api.ID, has api.Version, listed bool) {
	switch f := &api.Funcs[id]; {
	case f.Since > has:
		addVersion(addVersion(line.Add("it needs "), f.Since).Add(", and the platform has "), has).Add(": use an older function, or a newer driver")
	case f.Since != 0:
		addVersion(addVersion(line.Add("it is part of "), f.Since).Add(" and the platform has "), has).Add(", but the driver does not provide it")
	case listed:
		addVersion(line.Add("the platform ("), has).Add(") lists ", f.Extension, ", but does not provide this function")
	default:
		addVersion(line.Add("it needs ", f.Extension, ", which neither the platform ("), has).Add(") nor its devices list")
	}
}

func addVersion(line *bare.Line, v api.Version) *bare.Line {
	return line.Add("OpenCL ").Number(uintptr(v / 100)).Add(".").Number(uintptr(v / 10 % 10))
}
