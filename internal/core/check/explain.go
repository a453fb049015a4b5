package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Explain says why a call for a platform, which may be nil, was not sent.
func (v *Verdict) Explain(line *bare.Line, id api.ID, args *api.Args, p *dispatch.Platform) {
	object := v.Object.String()
	switch v.Fault {
	case NullPlatform:
		line.Add("no platform was given, and none is installed to stand in for it")
		return
	case MissingEntry:
		ExplainMissing(line, id, p.Version, p.Listed[id])
		return
	case ForeignFunction:
		line.Add("the function was fetched for ").Quote(v.Owner.Name.Bytes()).Add(", but its arguments belong to ").Quote(p.Name.Bytes())
		line.Add(": fetch it for each platform, with clGetExtensionFunctionAddressForPlatform")
		return
	case ReleasedArgument:
		line.Add("the kernel's argument ").Number(v.Element).Add(" is ", Article(v.Object), object, " (").Address(v.Handle)
		line.Add(") that has been released: a kernel does not retain its arguments, so release it after the last launch")
		return
	}

	param := &api.Funcs[id].Params[v.Param]
	if line.Add(param.Name); param.Shape == api.Array && args[v.Param] != 0 && v.Fault != EmptyList {
		line.Add("[").Number(v.Element).Add("]")
	}
	switch v.Fault {
	case NullHandle:
		line.Add(" is NULL: check the error of the call that should have made this ", object)
	case EmptyList:
		line.Add(" is NULL or empty, and at least one ", object, " is needed")
	case UnknownHandle:
		line.Add(" (").Address(v.Handle).Add(") is no ", object, " of any open platform: it has been released, or its driver was not opened by cleat")
	case Released:
		line.Add(" holds ", Article(v.Object), object, " (").Address(v.Handle).Add(") that has been released: release it once, after its last use")
	case BadHostRange:
		line.Add(" should lead to ").Number(v.Size).Add(" bytes, but only the first ").Number(v.Element).Add(" can be used: check the size of that allocation")
	default:
		line.Add(" holds ", Article(v.Object), object, " of ").Quote(v.Owner.Name.Bytes()).Add(", but the call belongs to ").Quote(p.Name.Bytes())
		line.Add(": objects of different platforms cannot be mixed, so the call was not sent")
	}
}

// Article returns "a " or "an ".
func Article(kind api.Object) string {
	if kind == api.Event || kind == api.Accelerator {
		return "an "
	}
	return "a "
}

// ExplainMissing says why a platform of some version lacks an entry point, whose extension it may list.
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
